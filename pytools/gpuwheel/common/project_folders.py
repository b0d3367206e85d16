"""Walk the folders of a project, past those that hold none of its own files."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from gpuwheel.common.paths import cache_dir
from gpuwheel.common.user_text import read_user_text

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def ignored_paths(workspace: Path) -> set[Path]:
    """Return the cache, which may lie in the project, and all that .bazelignore names."""
    path = workspace / ".bazelignore"
    lines = read_user_text(path).splitlines() if path.exists() else []
    return {cache_dir(), *(workspace / line.strip() for line in lines)}


def walk_project(
    top: Path, ignored: Collection[Path], marks: Collection[str] = ()
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with the names of its files.

    Below `top`, this skips a folder that is ignored, hidden or an environment, or that has an
    entry named in `marks`.
    """
    for name, subfolders, files in os.walk(top):
        folder = Path(name)
        is_hidden = folder.name.startswith(".") and not folder.name.startswith(".bazel")
        is_marked = {*_ENVIRONMENT_MARKS, *marks} & {*files, *subfolders}
        if folder != top and (folder in ignored or is_hidden or is_marked):
            subfolders.clear()
        else:
            yield folder, files
        subfolders.sort()
