"""Write a project's checkout as inputs for Bazel. actions/pep517/tree.py unpacks them.

One archive keeps modes and links, and hides any BUILD file from Bazel. git's objects lie beside it.
"""

import hashlib
import json
import os
import stat
import tarfile
from collections.abc import Mapping
from pathlib import Path

from gpuwheel.actions.pep517.tree import SNAPSHOT, SNAPSHOT_LAYOUT, SNAPSHOT_TREE
from gpuwheel.common.files import link_or_copy, replacing, write_text
from gpuwheel.common.tarballs import add_member
from gpuwheel.project.existing import mentions
from gpuwheel.project.existing.git_folder import Refs, git_files
from gpuwheel.project.existing.listing import Listing
from gpuwheel.project.existing.packs import write_packs

_PACKS = "packs"
#: Globs for all the files of a snapshot, in its folder.
PATTERNS = [f"{_PACKS}/pack-*", SNAPSHOT]


def write_snapshot(listing: Listing, folder: Path) -> list[str]:
    """Write the snapshot, touching no file that would stay the same. Return the warnings."""
    texts = mentions.read_build_files(listing)
    all_branches = mentions.ask_for_other_branches(texts)
    statuses = {
        name: os.stat(listing.top / name, follow_symlinks=name not in listing.links)
        for name in listing.names
    }
    sizes = {name: status.st_size for name, status in statuses.items()}
    made, packs = {}, {}
    for prefix, repository in listing.repositories.items():
        refs = Refs.read(repository, all_branches)
        packs[prefix] = write_packs(repository, refs, folder / _PACKS)
        for name, data in git_files(listing, prefix, refs, sizes).items():
            made[f"{SNAPSHOT_TREE}/{prefix}.git/{name}"] = data
    made[SNAPSHOT_LAYOUT] = json.dumps({"project": listing.prefix, "packs": packs}).encode()
    used = {name for names in packs.values() for name in names}
    for path in (folder / _PACKS).glob("*"):
        if path.stem not in used:
            path.unlink()
    _write_archive(listing.top, statuses, made, folder / SNAPSHOT)
    left_out = mentions.LeftOut.of(listing)
    left_out.write(folder)
    return listing.warnings + left_out.named_by_files(texts)


def link_snapshot(folder: Path, destination: Path) -> None:
    """Give the snapshot's files a second name, since Bazel may miss a change behind a symlink."""
    for path in (path for pattern in PATTERNS for path in folder.glob(pattern)):
        link_or_copy(path, destination / path.name)


def _write_archive(
    top: Path, statuses: Mapping[str, os.stat_result], made: Mapping[str, bytes], archive: Path
) -> None:
    facts = [(name, s.st_size, s.st_ctime_ns, s.st_ino) for name, s in statuses.items()]
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in made.items()}
    state = hashlib.sha256(ascii((facts, digests)).encode()).hexdigest()
    memo = archive.with_suffix(".id")
    if archive.exists() and memo.exists() and memo.read_text(encoding="ascii") == state:
        return
    memo.unlink(missing_ok=True)
    with replacing(archive) as scratch, tarfile.open(scratch, "w") as tar:
        for name, status in statuses.items():
            _add(tar, top / name, f"{SNAPSHOT_TREE}/{name}", status)
        for name, data in made.items():
            add_member(tar, name, data)
    write_text(memo, state)


def _add(tar: tarfile.TarFile, path: Path, name: str, status: os.stat_result) -> None:
    member = tarfile.TarInfo(name)
    member.mode = 0o755 if status.st_mode & 0o100 else 0o644
    if stat.S_ISLNK(status.st_mode):
        member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
        tar.addfile(member)
    elif stat.S_ISDIR(status.st_mode):
        member.type = tarfile.DIRTYPE
        tar.addfile(member)
    else:
        member.size = status.st_size
        with path.open("rb") as contents:
            tar.addfile(member, contents)
