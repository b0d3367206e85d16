"""Read and write an object's verdict: a file beside it that says which Pythons it serves."""

import os

EVERY_PYTHON = "every Python"
#: Only the Python whose headers it was compiled against.
SHARED_PYTHON = "the shared Python"
#: The object is an empty file.
NO_PYTHON = "no Python"


def write_verdict(object_path: str, serves: str, reason: str = "") -> None:
    if serves == NO_PYTHON:
        with open(object_path, "wb"):
            pass
    with open(object_path + ".verdict", "wb") as verdict:
        verdict.write(os.fsencode(f"{serves}\n{reason}"))


def read_verdict(path: str) -> tuple[str, str]:
    """Return the Pythons that the object serves, and the reason if that is not every one."""
    with open(path, "rb") as verdict:
        serves, _, reason = os.fsdecode(verdict.read()).partition("\n")
    return serves, reason


def reasons_against_sharing(paths: list[str]) -> list[str]:
    return [reason for serves, reason in map(read_verdict, paths) if serves != EVERY_PYTHON]
