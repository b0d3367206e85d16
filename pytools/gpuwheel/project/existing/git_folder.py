"""Write the small files of a `.git` that answers as a checkout's own does.

A copy of the real one would hold credentials and hooks, differ from clone to clone, and change at
each `git status`. In a linked worktree or a submodule it is not even a folder.
"""

import hashlib
import os
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass

from gpuwheel.actions.replay.unit import EPOCH
from gpuwheel.common.addresses import public_address
from gpuwheel.project.existing.listing import Listing
from gpuwheel.project.existing.repository import Repository

SUBMODULE_MODE = 0o160000

#: Those that change what git says of a file or a commit.
_SETTINGS = re.compile(
    r"core\.(abbrev|autocrlf|eol|filemode|ignorecase|symlinks)|diff\.ignoresubmodules"
    r"|status\.showuntrackedfiles|submodule\..+\.ignore"
)
_BRANCH_SETTINGS = re.compile(r"branch\..+\.(merge|remote)|remote\..+\.(fetch|url)")
_ASSUME_UNCHANGED = 0x8000
_LONGEST_NAME = 0xFFF


@dataclass(frozen=True)
class Refs:
    #: Empty before the first commit.
    commit: str
    #: Empty if HEAD is detached.
    branch: str
    objects: dict[str, str]
    #: The commits whose parents a shallow clone lacks.
    shallow: list[str]
    all_branches: bool

    @classmethod
    def read(cls, repository: Repository, all_branches: bool) -> "Refs":
        """Read the refs. Other branches are read only if wanted, as each fetch moves them."""
        patterns = ["refs/tags", "refs/replace"]
        if all_branches:
            patterns += ["refs/heads", "refs/remotes"]
        lines = repository.run("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
        shallow = repository.top / repository.answer("rev-parse", "--git-path", "shallow")
        return cls(
            commit=repository.answer("rev-parse", "--quiet", "--verify", "HEAD"),
            branch=repository.answer("symbolic-ref", "--quiet", "HEAD"),
            objects=dict(line.split(" ") for line in lines.split("\n")[:-1]),
            shallow=sorted(shallow.read_text("ascii").split()) if shallow.exists() else [],
            all_branches=all_branches,
        )


def git_files(
    listing: Listing, prefix: str, refs: Refs, sizes: Mapping[str, int]
) -> dict[str, bytes]:
    """Return the files by their names in `.git`. `sizes` has those of the listing's names."""
    repository = listing.repositories[prefix]
    an_object = refs.commit or next((entry.object for entry in repository.tracked), "")
    algorithm = "sha256" if len(an_object) == 64 else "sha1"
    texts = {
        "HEAD": f"ref: {refs.branch}\n" if refs.branch else f"{refs.commit}\n",
        "config": _config(listing, prefix, refs, algorithm),
        "info/exclude": _excludes(listing, prefix),
        "packed-refs": "".join(f"{each} {name}\n" for name, each in refs.objects.items()),
    }
    if refs.branch and refs.commit:
        texts[refs.branch] = f"{refs.commit}\n"
    if refs.shallow:
        texts["shallow"] = "".join(f"{commit}\n" for commit in refs.shallow)
    index = _index(listing, prefix, sizes)
    files = {name: os.fsencode(text) for name, text in texts.items()}
    return files | {"index": index + hashlib.new(algorithm, index).digest()}


def _config(listing: Listing, prefix: str, refs: Refs, algorithm: str) -> str:
    repository = listing.repositories[prefix]
    # git then knows an unchanged file by its size and time alone, which a copy keeps.
    settings = [("core.checkstat", "minimal"), ("core.trustctime", "false")]
    if algorithm != "sha1":
        settings += [("core.repositoryformatversion", "1"), ("extensions.objectformat", algorithm)]
    for key, value in sorted(repository.settings().items()):
        if _SETTINGS.fullmatch(key):
            settings.append((key, value))
        elif refs.all_branches and _BRANCH_SETTINGS.fullmatch(key):
            is_address = key.endswith(".url") or (key.endswith(".remote") and ":" in value)
            settings.append((key, public_address(value) if is_address else value))
    for entry in repository.tracked:
        if entry.mode == SUBMODULE_MODE and f"{prefix}{entry.name}/" in listing.repositories:
            settings.append(("submodule.active", f":(literal){entry.name}"))
    lines = []
    for key, value in settings:
        section, *middle, name = key.split(".")
        header = f"{section} {_quoted('.'.join(middle))}" if middle else section
        lines.append(f"[{header}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", r"\n") + '"'


def _excludes(listing: Listing, prefix: str) -> str:
    """Name each ignored file of the copy, since the rule for it may be in the user's settings."""
    ignored = set()
    for name in listing.names if listing.ignored else []:
        while len(name) > len(prefix) and name.startswith(prefix):
            if name in listing.ignored and "\n" not in name:
                ignored.add(name.removeprefix(prefix))
            name = name.rpartition("/")[0]
    return "".join("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name) + "\n" for name in sorted(ignored))


def _index(listing: Listing, prefix: str, sizes: Mapping[str, int]) -> bytes:
    """Write version 2 of git's index, less its checksum.

    A file that the host's git finds unchanged gets the size and time of its copy. So it is clean
    for `git diff-index` too, and with no need for a filter such as that of Git LFS.
    """
    repository = listing.repositories[prefix]
    changed = set(repository.records("ls-files", "--modified"))
    parts = [struct.pack(">4sII", b"DIRC", 2, len(repository.tracked))]
    for entry in repository.tracked:
        name, encoded = prefix + entry.name, os.fsencode(entry.name)
        flags = entry.stage << 12 | min(len(encoded), _LONGEST_NAME)
        time = size = 0
        if entry.name not in changed:
            time, size = EPOCH, sizes.get(name, 0) & 0xFFFFFFFF
            # The copy has no link that leads out of it.
            is_replaced = name not in listing.links and os.path.islink(listing.top / name)
            if entry.assumed or is_replaced:
                flags |= _ASSUME_UNCHANGED
        status = struct.pack(">10I", time, 0, time, 0, 0, 0, entry.mode, 0, 0, size)
        record = status + bytes.fromhex(entry.object) + struct.pack(">H", flags) + encoded
        parts.append(record + bytes(8 - len(record) % 8))
    return b"".join(parts)
