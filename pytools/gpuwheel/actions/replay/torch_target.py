"""Read from a build's flags whether it keeps to torch's stable ABI, and to that of which release.

Under TORCH_TARGET_VERSION, torch's headers refuse all that is not stable, or is newer.
"""

import re
from collections.abc import Iterable

_TARGET = re.compile(
    r"TORCH_TARGET_VERSION=(?:0[xX]0?([\da-fA-F])([\da-fA-F]{2})00[\da-fA-F]{10}[uUlL]*"
    r"|TORCH_VERSION_(\d+)_(\d+)_0)(?!\w)"
)


def target_in(text: str) -> str:
    """Return the release for which a text last sets the macro, like 2.10, or else nothing."""
    releases = [
        f"{major}.{minor}" if major else f"{int(high, 16)}.{int(low, 16)}"
        for high, low, major, minor in _TARGET.findall(text)
    ]
    return releases[-1] if releases else ""


def oldest_served(targets: Iterable[str]) -> str | None:
    """Return the oldest torch that has all those targets, or None if any compile had none."""
    releases = set(targets)
    if not releases or "" in releases:
        return None
    return max(releases, key=lambda release: list(map(int, release.split("."))))
