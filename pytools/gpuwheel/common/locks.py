"""Lock files and folders between processes. A lock ends with its process, however that ends."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def acquire(path: Path, shared: bool = False, on_wait: Callable[[], None] | None = None) -> int:
    """Lock a folder, or a file that is made if need be. Closing the returned descriptor unlocks it.

    `on_wait` is called if another process has the lock, and may raise in order not to wait.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o666)
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            if on_wait:
                on_wait()
            fcntl.flock(descriptor, kind)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    descriptor = acquire(path, on_wait=on_wait)
    try:
        yield
    finally:
        os.close(descriptor)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Make and lock a folder of the user's, and leave no lock file in it."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with suppress(OSError):  # NFS cannot lock a folder.
            stack.enter_context(locked(folder))
        yield


@contextmanager
def locked_output_dir(folder: Path) -> Iterator[None]:
    """Lock a folder to write wheels into, and remove what killed writers have left there."""
    with locked_folder(folder):
        for scratch in folder.glob(".*.whl.[0-9]*.partial"):
            scratch.unlink(missing_ok=True)
        yield
