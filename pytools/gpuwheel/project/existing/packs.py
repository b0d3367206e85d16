"""Pack the objects that git's answers need: all commits, tags and trees, and the current files.

Each pack is named after what it holds, and is made once. An edit makes none, and a commit leaves
that of the older history as it is.
"""

import hashlib
import os
from pathlib import Path

from gpuwheel.common.files import replacing
from gpuwheel.project.existing.git_folder import SUBMODULE_MODE, Refs
from gpuwheel.project.existing.repository import Repository

#: The pack of the older history grows by this many commits at a time.
_STEP = 500
# With these, the bytes do not depend on how the clone stores its objects.
_REPRODUCIBLE = ["--no-reuse-object", "--threads=1", "--compression=1", "--depth=50"]


def write_packs(repository: Repository, refs: Refs, folder: Path) -> list[str]:
    """Write a `.pack` and an `.idx` file for each pack, and return the packs' names."""
    tips = {*refs.objects.values()}
    staged = {entry.object for entry in repository.tracked if entry.mode != SUBMODULE_MODE}
    histories, files = [], []
    if refs.commit:
        tips.add(refs.commit)
        commits = repository.run("rev-list", "--first-parent", refs.commit).split()
        if len(commits) >= _STEP:
            base = commits[len(commits) % _STEP]
            histories.append([base])
            tips.add(f"^{base}")
        files.append([repository.answer("rev-parse", f"{refs.commit}^{{tree}}")])
        staged -= {record.split()[2] for record in repository.records("ls-tree", "-r", refs.commit)}
    wanted = [(each, True) for each in [*histories, sorted(tips)]]
    wanted += [(each, False) for each in [*files, sorted(staged)]]
    names = []
    for revisions, is_history in wanted:
        if revisions:
            identity = repr((revisions, refs.shallow if is_history else None))
            names.append(f"pack-{hashlib.sha256(identity.encode()).hexdigest()[:40]}")
            _write_once(repository, revisions, is_history, folder / f"{names[-1]}.pack")
    return names


def _write_once(repository: Repository, revisions: list[str], is_history: bool, pack: Path) -> None:
    if pack.exists() and pack.with_suffix(".idx").exists():
        return
    # A partial clone lacks some objects.
    listing = ["rev-list", "--objects", "--missing=allow-any", "--stdin"]
    if is_history:
        listing.append("--filter=blob:none")
    found = repository.run(*listing, input="".join(f"{r}\n" for r in revisions).encode())
    # The trees of a history differ little, whereas a search among the files would gain little.
    write_pack(repository, found, pack, window=10 if is_history else 0)


def write_pack(repository: Repository, objects: str, pack: Path, window: int = 0) -> None:
    """Write the objects that `git rev-list --objects` has listed, and their index."""
    packing = ["pack-objects", "--stdout", "-q", *_REPRODUCIBLE, "--delta-base-offset"]
    packing.append(f"--window={window}")
    with replacing(pack) as scratch, scratch.open("wb") as output:
        repository.run(*packing, input=os.fsencode(objects), stdout=output)
    with replacing(pack.with_suffix(".idx")) as scratch:
        indexing = ["-c", "pack.writeReverseIndex=false", "index-pack", "--index-version=2"]
        repository.run(*indexing, "-o", str(scratch), str(pack))
