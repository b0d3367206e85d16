"""Tell a build system's configure probes from its real compiles. A wrong guess only costs time."""

import re
from pathlib import Path

from gpuwheel.actions.replay.command import Command

_SCRATCH = re.compile(
    r"/CMakeFiles/(CMakeTmp|CMakeScratch|_CMake\w+|Check\w+|Find\w+|\d+\.\d+[^/]*)/"
    r"|/meson-private/|/conftest\b|/cmTC_\w+"
)
_BUILD_FILES = ("CMakeCache.txt", "build.ninja", "Makefile")


def is_probe(command: Command, temporary_folders: list[str]) -> bool:
    """Return whether the build is asking what the compiler can do, and so needs a true answer."""
    paths = [command.absolute(path) for path in (*command.sources, command.output)]
    if any(map(_SCRATCH.search, paths)):
        return True
    # A setup.py tries a flag on a temporary file. A backend may have its whole build tree there.
    return any(
        source.is_relative_to(folder) and not _is_in_a_build_tree(source, Path(folder))
        for source in map(Path, paths[:-1])
        for folder in temporary_folders
    )


def _is_in_a_build_tree(source: Path, top: Path) -> bool:
    folders = [folder for folder in source.parents if folder.is_relative_to(top)]
    return any((folder / name).exists() for folder in folders for name in _BUILD_FILES)
