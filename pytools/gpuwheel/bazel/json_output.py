"""Read what Bazel writes as one JSON object a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

_MAYBE_BYTES = re.compile("[\x80-\xff]+")


def json_lines(text: str) -> Iterator[Any]:
    # `splitlines` would also break at characters that JSON leaves unescaped, like U+0085.
    return (json.loads(line) for line in _MAYBE_BYTES.sub(_as_text, text).split("\n") if line)


def _as_text(run: re.Match[str]) -> str:
    """Decode a run of Latin-1 characters as UTF-8 bytes, if it is valid as such.

    Bazel writes some names as text, and others with a Latin-1 character for each byte, depending on
    the field and the release. Real text is hardly ever valid as UTF-8 bytes.
    """
    try:
        return run[0].encode("latin-1").decode()
    except UnicodeDecodeError:
        return run[0]
