"""Walk the folders of a project, past those that hold none of its own files."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from gpuwheel.common.files import read_user_text
from gpuwheel.common.paths import cache_dir

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def ignored_paths(workspace: Path) -> set[Path]:
    """Return the cache, which may lie in the project, and all that .bazelignore names."""
    path = workspace / ".bazelignore"
    lines = read_user_text(path).splitlines() if path.exists() else []
    return {cache_dir(), *(workspace / line.strip() for line in lines)}


def walk_project(
    top: Path, is_skipped: Callable[[Path], bool], marks: Collection[str] = (), strict: bool = False
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with the names of its files.

    Below `top`, this also skips an environment, and a folder that has an entry named in `marks`.
    With `strict`, a folder that cannot be read is an error.
    """
    for name, subfolders, files in os.walk(top, onerror=_raise if strict else None):
        folder = Path(name)
        if folder != top and {*_ENVIRONMENT_MARKS, *marks} & {*files, *subfolders}:
            subfolders.clear()
        else:
            subfolders[:] = sorted(each for each in subfolders if not is_skipped(folder / each))
            yield folder, files


def _raise(error: OSError) -> None:
    raise error
