"""Share an object where the proof holds, and compile it for each Python where it does not.

An attempt compiles against the shared Python's headers, and never fails for their sake. Its verdict
says whom the object serves: every Python, just that one, or none.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

_EVERY_PYTHON = "every Python"


def attempt(
    options: dict[str, str],
    command: list[str],
    environment: dict[str, str],
    prove: Callable[[], str | None],
) -> int:
    target, verdict = Path(options["object"]), Path(options["object"] + ".verdict")
    done = subprocess.run(command, env=environment, stderr=subprocess.PIPE, check=False)
    # The machine's fault, such as too little memory, must not be cached as the source's.
    if done.returncode and (b"error" not in done.stderr or _is_accident(done.stderr)):
        _show(options, done.stderr)
        return 1
    if done.returncode:
        target.write_bytes(b"")
        verdict.write_text("", encoding="utf-8")
        return 0
    _show(options, done.stderr)
    whole = target.read_bytes()
    problem = prove()
    if problem:
        target.write_bytes(whole)
    verdict.write_text(options["python"] if problem else _EVERY_PYTHON, encoding="utf-8")
    return 0


def reuse(options: dict[str, str]) -> bool:
    """Take the attempt's object if it serves this Python. `pytools` counts the other cases."""
    verdict = Path(options["attempt"] + ".verdict").read_text(encoding="utf-8")
    serves = verdict in (_EVERY_PYTHON, options["python"])
    Path(options["object"] + ".compiled").write_text("" if serves else "yes", encoding="utf-8")
    if serves:
        shutil.copyfile(options["attempt"], options["object"])
    return serves


def compile_copy(options: dict[str, str], command: list[str], environment: dict[str, str]) -> int:
    done = subprocess.run(command, env=environment, stderr=subprocess.PIPE, check=False)
    _show(options, done.stderr)
    return done.returncode


def _show(options: dict[str, str], messages: bytes) -> None:
    """With the paths that the files have in the user's project."""
    sys.stderr.buffer.write(messages.replace(options["copy"].encode(), b""))


def _is_accident(errors: bytes) -> bool:
    signs = (b"Killed", b"due to signal", b"internal compiler error", b"out of memory", b"No space")
    return any(sign in errors for sign in signs)
