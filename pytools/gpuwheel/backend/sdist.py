"""Write a source distribution whose bytes depend only on the project's files."""

import gzip
import os
import tarfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from gpuwheel.actions.replay.unit import EPOCH
from gpuwheel.actions.wheel.core_metadata import wheel_name
from gpuwheel.actions.wheel.project_table import read_project
from gpuwheel.backend import versions
from gpuwheel.backend.options import Options
from gpuwheel.backend.targets import Target
from gpuwheel.bazel.modules import other_modules
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import replacing
from gpuwheel.common.git import GitError, run_git
from gpuwheel.common.project_folders import ignored_paths, walk_project
from gpuwheel.common.tarballs import add_member

_JUNK = ("__pycache__", "*.egg-info", "*.pyc", "*.o", "*.so", "*.whl", "*~", "MODULE.bazel.lock")


def write(folder: Path, target: Target, options: Options) -> str:
    """Write the sdist into `folder`, and return its file name."""
    root = options.folder
    if root != options.workspace:
        raise UsageError(
            f"an sdist of {root} would lack {options.workspace / 'MODULE.bazel'}.\n"
            "  Make it in that folder, or build only the wheel: `python -m build --wheel`."
        )
    pyproject = target.pyproject or root / "pyproject.toml"
    project = read_project(pyproject, target.version, target.version_file, pyproject.parent)
    assert project.version is not None
    project.version = versions.for_sdist(project.version, options)
    # A wheel adds its torch and its config's runtime, and finds licences by their names.
    project.dynamic_metadata = ["Requires-Dist", "License-File"]

    outputs = {root / "dist", root / "build", root / options.settings.out, folder.resolve()}
    left_out = outputs | ignored_paths(root)
    files = set(_walk(root, left_out | _git_ignores(root), f"{wheel_name(project.name)}-*.tar.gz"))
    # What the build reads is never junk, whatever its name and whoever ignores it.
    named = ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "pyproject.toml", "pytools.lock"]
    named += ["MODULE.bazel.lock"] if other_modules(root) else []
    files |= {root / name for name in named if (root / name).exists()}
    for source in target.sources:
        files |= set(_walk(source, set())) if source.is_dir() else {source}
    files.discard(root / "PKG-INFO")

    stem = f"{wheel_name(project.name)}-{project.version}"
    with (
        replacing(folder / f"{stem}.tar.gz") as scratch,
        scratch.open("wb") as stream,
        gzip.GzipFile("", "wb", fileobj=stream, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        add_member(archive, f"{stem}/PKG-INFO", bytes(project.as_rfc822()), time=EPOCH)
        for path in sorted(files):
            mode = 0o755 if path.stat().st_mode & 0o100 else 0o644
            add_member(archive, f"{stem}/{path.relative_to(root)}", path.read_bytes(), mode, EPOCH)
    return f"{stem}.tar.gz"


def _walk(top: Path, left_out: set[Path], *junk: str) -> Iterator[Path]:
    """Yield the files to ship, also those of nested projects, which may be vendored modules."""

    def is_skipped(path: Path) -> bool:
        is_hidden = path.name.startswith(".") and not path.name.startswith(".bazel")
        is_junk = any(fnmatch(path.name, pattern) for pattern in (*_JUNK, *junk))
        return is_hidden or is_junk or path in left_out

    for folder, names in walk_project(top, is_skipped, strict=True):
        paths = (folder / name for name in names)
        yield from (path for path in paths if path.is_file() and not is_skipped(path))


def _git_ignores(root: Path) -> set[Path]:
    """Return the paths that git ignores, or none without git or if it ignores all of `root`."""
    options = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    try:
        listing = run_git(root, "ls-files", *options)
    except GitError:
        return set()
    ignored = {root / name for name in os.fsdecode(listing).split("\0") if name}
    return set() if root in ignored else ignored
