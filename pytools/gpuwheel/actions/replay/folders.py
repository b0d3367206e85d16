"""Remember what folders hold, so that a build's compiles share the lookups of their headers."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

#: A folder's time is too coarse to show a change that follows another within this.
_NANOSECONDS_TO_SETTLE = 2_000_000_000


class _Listing(NamedTuple):
    inode: int
    names: frozenset[str]
    #: When the folder last changed, or -1 if that was just now.
    changed: int


class Folders:
    """Its answers are as of the last `refresh`. A path that it gives need not be a file."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}
        self.path = cache(self._path)
        self._searchers = cache(self._searcher)

    def refresh(self) -> None:
        for folder, known in self._listings.items():
            if _state(folder) != (known.inode, known.changed):
                self._listings[folder] = now = _listing(folder)
                if (now.inode, now.names) != (known.inode, known.names):
                    self.path.cache_clear()
                    self._searchers.cache_clear()

    def searcher(self, folders: Sequence[str]) -> Callable[[str], list[tuple[str, str]]]:
        """Return a function that gives each of these folders that has a name, with the path."""
        return self._searchers(tuple(folders))

    def _searcher(self, folders: tuple[str, ...]) -> Callable[[str], list[tuple[str, str]]]:
        return cache(lambda name: [(f, path) for f in folders if (path := self.path(f, name))])

    def _path(self, folder: str, name: str) -> str:
        """Return the path to which a name leads from a folder, or nothing."""
        if os.path.isabs(name):
            return _tidy(name)
        for part in name.split("/"):
            if folder not in self._listings:
                self._listings[folder] = _listing(folder)
            if part not in self._listings[folder].names:
                return ""
            folder = os.path.join(folder, part)
        return _tidy(folder)


def _state(folder: str) -> tuple[int, int]:
    try:
        status = os.stat(folder)
    except OSError:
        return 0, 0
    return status.st_ino, status.st_ctime_ns


def _listing(folder: str) -> _Listing:
    inode, changed = _state(folder)
    try:
        names = frozenset(["", ".", "..", *os.listdir(folder)])
    except OSError:
        names = frozenset()
    is_settled = time.time_ns() - changed > _NANOSECONDS_TO_SETTLE
    return _Listing(inode, names, changed if is_settled else -1)


def _tidy(path: str) -> str:
    """Remove `..` unless it follows a link, so that headers which include each other end."""
    tidy = os.path.normpath(path)
    if ".." not in path or os.path.realpath(tidy) == os.path.realpath(path):
        return tidy
    return path
