"""Make the writable copy of a project."""

import json
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from gpuwheel.actions.replay.unit import EPOCH
from gpuwheel.common.errors import UsageError
from gpuwheel.common.extract import extract_project

PROJECT_FILES = ("pyproject.toml", "setup.py")
ARCHIVES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")

#: What project/existing/snapshot.py writes: an archive, with a tree and a JSON file in it.
SNAPSHOT = "project.tar"
SNAPSHOT_TREE = "project"
SNAPSHOT_LAYOUT = "gpuwheel-snapshot.json"
_PACK = re.compile(r"/pack-[0-9a-f]{40}\.(idx|pack)$")


def copy_project(
    srcs: list[str], destination: Path, change: Callable[[Path], None] | None = None
) -> Path:
    """Copy the project with all that lies beside it, and return the project's folder.

    `change` gets that folder before the files get their fixed time.
    """
    staging = destination.with_name("unpacked")
    packs = {os.path.basename(path): path for path in srcs if _PACK.search(path)}
    others = [path for path in srcs if not _PACK.search(path)]
    if len(srcs) == 1 and os.path.isdir(srcs[0]):
        shutil.copytree(srcs[0], staging, ignore_dangling_symlinks=True, copy_function=_copy)
    elif len(others) == 1 and others[0].endswith(ARCHIVES):
        extract_project(Path(others[0]), staging, drops_outside_links=others[0].endswith(".zip"))
    else:
        for source in srcs:
            (staging / source).parent.mkdir(parents=True, exist_ok=True)
            _copy(source, str(staging / source))
    if (staging / SNAPSHOT_LAYOUT).is_file() and os.path.basename(others[0]) == SNAPSHOT:
        top, project = staging / SNAPSHOT_TREE, _finish_snapshot(staging, packs)
    else:
        top, project = staging, project_in(staging)
        while top != project and len(entries := list(top.iterdir())) == 1:
            top = entries[0]
    if change:
        change(project)
    top.rename(destination)
    shutil.rmtree(staging, ignore_errors=True)
    for path in [destination, *destination.rglob("*")]:
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.stat().st_mode & 0o100 else 0o644)
        # git does not trust an index that is no newer than the files.
        time = EPOCH + 1 if path.parts[-2:] == (".git", "index") else EPOCH
        os.utime(path, (time, time), follow_symlinks=False)
    return destination / project.relative_to(top)


def _finish_snapshot(staging: Path, packs: dict[str, str]) -> Path:
    """Give each repository its objects, and return the project's folder."""
    layout = json.loads((staging / SNAPSHOT_LAYOUT).read_bytes())
    for prefix, names in layout["packs"].items():
        git = staging / SNAPSHOT_TREE / prefix / ".git"
        for folder in ("objects/pack", "refs/heads", "refs/tags"):
            (git / folder).mkdir(parents=True, exist_ok=True)
        for file in (name + suffix for name in names for suffix in (".idx", ".pack")):
            shutil.copyfile(packs[file], git / "objects/pack" / file)
    return staging / SNAPSHOT_TREE / str(layout["project"])


def is_sdist(project: Path) -> bool:
    return (project / "PKG-INFO").is_file()


def project_in(folder: Path) -> Path:
    """Return the shallowest folder, at or below this one, that is a project."""
    level = [folder]
    while level:
        found = [f for f in level if any((f / name).is_file() for name in PROJECT_FILES)]
        if len(found) > 1:
            names = " and ".join(str(each.relative_to(folder)) for each in found[:2])
            raise UsageError(f"the source holds several projects, {names}. Give just one.")
        if found:
            return found[0]
        level = sorted(p for f in level for p in f.glob("*") if p.is_dir() and not p.is_symlink())
    raise UsageError("the source has no pyproject.toml or setup.py, so it is not a project.")


def _copy(source: str, destination: str) -> None:
    shutil.copyfile(source, destination)
    # Bazel and its caches keep no modes, so the contents decide what is a program.
    with open(destination, "rb") as stream:
        if stream.read(4).startswith((b"#!", b"\x7fELF")):
            os.chmod(destination, 0o755)
