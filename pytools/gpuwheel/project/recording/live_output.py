"""Show what projects' builds print while they run. Bazel would hold it back until each ends."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def live_output(pipe: Path) -> Iterator[None]:
    """Copy to stderr all that is written to a named pipe. Even a sandbox may write to one."""
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    copier = threading.Thread(target=_copy, args=[pipe], daemon=True)
    copier.start()
    try:
        # The reader would otherwise see an end between one build and the next.
        with pipe.open("wb"):
            yield
    finally:
        copier.join(timeout=5)
        pipe.unlink()


def _copy(pipe: Path) -> None:
    with (
        pipe.open("rb", buffering=0) as reader,
        open(sys.stderr.fileno(), "wb", 0, closefd=False) as stderr,
    ):
        shutil.copyfileobj(reader, stderr)
