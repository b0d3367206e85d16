"""Find a project's wheels, without asking Bazel again while no file has changed.

Each Bazel command checks every file of the SDKs, so a query costs as much as a build with no work.
"""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gpuwheel.bazel.launch import Bazel
from gpuwheel.bazel.project_files import label_path
from gpuwheel.bazel.query import WheelTarget, query_wheels, read_files, read_wheels
from gpuwheel.common.files import write_text
from gpuwheel.common.paths import cache_dir, module_root
from gpuwheel.project.workspace import own_folders

# Beyond this, looking at the files takes longer than the query.
_MOST_FILES = 20_000
# gpuwheel, whose files are watched too, and the modules that it pins.
_KNOWN_REPOSITORY = re.compile(
    r"@@?(gpuwheel|gpuwheel_catalog|bazel_skylib|bazel_tools|platforms|rules_(cc|python|shell))"
    r"([~+]|//)"
)

#: Path -> size, time of the last change, and inode.
Files = dict[str, tuple[int, ...]]


def find_wheels(
    bazel: Bazel, patterns: Sequence[str], out: Path, with_dependencies: bool = False
) -> list[WheelTarget]:
    """Return the wheel targets that absolute labels or wildcards match.

    `out` is where the wheels go, and new wheels there do not count as a change.
    """
    answer = _cached_query(bazel, patterns, out)
    return read_wheels(answer, patterns, bazel.workspace, with_dependencies)


def _cached_query(bazel: Bazel, patterns: Sequence[str], out: Path) -> str:
    # Bazel's `...` also enters folders that are not watched.
    files = None if any("..." in pattern for pattern in patterns) else _watch(bazel.workspace, out)
    state = _digest(files, bazel.command, bazel.environment["GPUWHEEL_CATALOG"]) + "\n"
    memo = cache_dir() / "queries" / _digest(bazel.workspace, patterns)
    with suppress(OSError, ValueError):
        if files and (text := memo.read_text(encoding="utf-8")).startswith(state):
            return text.removeprefix(state)
    answer = query_wheels(bazel, patterns)
    if files and all(_is_watched(label, files, bazel.workspace) for label in read_files(answer)):
        write_text(memo, state + answer)
    return answer


def _watch(workspace: Path, out: Path) -> Files | None:
    files: Files = {}
    out = out.resolve()
    for root in dict.fromkeys((workspace, module_root())):
        for folder, names in own_folders(root, root):
            if folder.name == "__pycache__":
                continue
            for name in sorted(names):
                if folder != out or not name.endswith(".whl"):
                    path = os.path.join(folder, name)
                    with suppress(OSError):
                        status = os.stat(path)
                        files[path] = (status.st_size, status.st_ctime_ns, status.st_ino)
            if len(files) > _MOST_FILES:
                return None
    return files


def _is_watched(label: str, files: Files, workspace: Path) -> bool:
    if label.startswith("//"):
        return str(label_path(workspace, label)) in files
    return bool(_KNOWN_REPOSITORY.match(label))


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()
