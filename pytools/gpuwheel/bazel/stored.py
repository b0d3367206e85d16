"""Generated files for Bazel, named after their contents so that builds may run side by side."""

import hashlib
import json
from pathlib import Path

from gpuwheel.common.files import replacing, write_text
from gpuwheel.common.paths import cache_dir


def stored_file(contents: str | bytes, suffix: str) -> Path:
    """Store a file and return its path. One that starts with `#!` is made executable."""
    data = contents.encode() if isinstance(contents, str) else contents
    path = cache_dir() / "settings" / (hashlib.sha256(data).hexdigest()[:16] + suffix)
    if not path.exists():
        with replacing(path) as scratch:
            # An address may hold a password.
            scratch.touch(mode=0o700 if data.startswith(b"#!") else 0o600)
            scratch.write_bytes(data)
    return path


def stored_folder(files: dict[str, str]) -> Path:
    """Store a folder that has these texts under these paths, and return it."""
    folder = stored_file(json.dumps(files), ".json").with_suffix("")
    for name, text in files.items():
        if not (folder / name).exists():
            write_text(folder / name, text)
    return folder
