"""Locate the Bazel module and the cache."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def module_root() -> Path:
    """Return the Bazel module's folder: a copy in an installed package, or else the checkout."""
    # In an action each file is a link, and only declared files lie beside it.
    package = Path(__file__).parents[1].resolve()
    installed = package / "_module"
    return installed if installed.is_dir() else package.parents[1]


def cache_dir() -> Path:
    if chosen := os.environ.get("PYTOOLS_CACHE_DIR"):
        return Path(os.path.expanduser(chosen)).resolve()
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base, "gpuwheel").resolve()


@contextmanager
def scratch_dir(needs_ascii: bool = False) -> Iterator[Path]:
    """Yield a scratch folder in the cache, or the system's if only that meets `needs_ascii`."""
    parent = cache_dir() / "scratch"
    if needs_ascii and not str(parent).isascii():
        parent = Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)
