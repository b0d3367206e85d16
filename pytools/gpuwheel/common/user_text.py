"""Read a small file that people edit, however their editor or shell saved it."""

import json
from pathlib import Path


def read_user_text(path: Path) -> str:
    """Read text with any line ends and byte-order mark. PowerShell's `>` writes UTF-16."""
    encoding = json.detect_encoding(path.read_bytes())
    return path.read_text(encoding=encoding, errors="replace")
