"""Run git."""

import subprocess
from pathlib import Path
from typing import Any

from gpuwheel.common.errors import UsageError


class GitError(UsageError):
    """git has failed, or is missing."""


def run_git(
    folder: Path, *arguments: str, git: str = "git", codes: tuple[int, ...] = (0,), **options: Any
) -> bytes:
    """Return its output, unless the exit code is not among `codes`. `options` are subprocess's."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    try:
        done = subprocess.run([git, *arguments], cwd=folder, check=False, **options)
    except FileNotFoundError:
        raise GitError("git is not on PATH. Install it.") from None
    if done.returncode not in codes:
        raise GitError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
    return done.stdout or b""
