"""Generated files for Bazel, named after their contents so that builds may run side by side."""

import hashlib
from pathlib import Path

from gpuwheel.common.files import replacing
from gpuwheel.common.paths import cache_dir


def stored_file(text: str, suffix: str) -> Path:
    """Store a text and return its path. A text that starts with `#!` is made executable."""
    data = text.encode()
    path = cache_dir() / "settings" / (hashlib.sha256(data).hexdigest()[:16] + suffix)
    if not path.exists():
        with replacing(path) as scratch:
            # An address may hold a password.
            scratch.touch(mode=0o700 if text.startswith("#!") else 0o600)
            scratch.write_bytes(data)
    return path
