"""Read and write an object's verdict: a file beside it that says which Pythons it serves."""

import os
from pathlib import Path

EVERY_PYTHON = "every Python"
#: Only the Python whose headers it was compiled against.
SHARED_PYTHON = "the shared Python"
#: The object is an empty file.
NO_PYTHON = "no Python"


def write_verdict(object_path: str, serves: str, reason: str = "") -> None:
    if serves == NO_PYTHON:
        Path(object_path).write_bytes(b"")
    Path(object_path + ".verdict").write_bytes(os.fsencode(f"{serves}\n{reason}"))


def read_verdict(path: str) -> tuple[str, str]:
    """Return the Pythons that the object serves, and the reason if that is not every one."""
    serves, _, reason = os.fsdecode(Path(path).read_bytes()).partition("\n")
    return serves, reason


def reasons_against_sharing(paths: list[str]) -> list[str]:
    return [reason for serves, reason in map(read_verdict, paths) if serves != EVERY_PYTHON]
