"""Where the Bazel module and the cache are."""

import os
from pathlib import Path


def module_root() -> Path:
    """The Bazel module: a copy inside an installed package, or else the checkout."""
    package = Path(__file__).resolve().parent
    installed = package / "_module"
    return installed if installed.is_dir() else package.parents[1]


def cache_dir() -> Path:
    if chosen := os.environ.get("PYTOOLS_CACHE_DIR"):
        return Path(os.path.expanduser(chosen)).resolve()
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base, "gpuwheel").resolve()
