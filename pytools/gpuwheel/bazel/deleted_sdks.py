"""Make Bazel forget the SDKs that someone has deleted from the store.

Bazel would see that the folder is missing, have it fetched, and still take it to be missing until
its next command.
"""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.store import store_dir


def stale_markers(workspace: Path) -> list[Path]:
    """Return Bazel's records of those repositories whose folder in the store is gone."""
    base = hashlib.md5(os.fsencode(workspace.resolve()), usedforsecurity=False).hexdigest()
    watched = re.compile(rf"^FILE:.*/{store_dir().name}/([\w.+-]+) DIR$".encode(), re.MULTILINE)
    stale = []
    for marker in (cache_dir() / "bazel" / base / "external").glob("@*.marker"):
        with suppress(FileNotFoundError):  # Another command is fetching that repository.
            names = map(os.fsdecode, watched.findall(marker.read_bytes()))
            stale += [marker for name in names if not (store_dir() / name).exists()]
    return stale
