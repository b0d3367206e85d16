"""Tell when a compile with lean headers must run again with the full ones."""

import re

# Compilers only warn of an inline function with no definition, but its library would not load.
_UNDEFINED = re.compile(r"used but never defined|referenced but not defined|-Wundefined-in")


def needs_full_headers(code: int, messages: str) -> bool:
    """A compile that a signal has ended is not run again."""
    return 0 < code <= 128 or bool(_UNDEFINED.search(messages))
