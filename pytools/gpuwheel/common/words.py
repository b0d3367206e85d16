"""Format numbers and names for messages."""

import re


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def file_size(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.1f} MB" if size >= 1e5 else f"{size / 1e3:.0f} kB"


def listed(names: list[str], most: int = 3) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def naturally(text: str) -> list[object]:
    """Return a key that sorts sm_90 before sm_100."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", text)]
