"""List what the cache holds, and free it while no command uses it."""

import functools
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from gpuwheel.bazel.servers import running_bazels
from gpuwheel.common.errors import UsageError
from gpuwheel.common.locks import acquire, locked
from gpuwheel.common.paths import cache_dir

_LOCK = ".gpuwheel.lock"
_HEX = "[0-9a-f]"
#: Each folder, what it holds, and the names that we give its entries. PYTOOLS_CACHE_DIR may well
#: be a folder that holds other things too.
FOLDERS = {
    "downloads": ("verified archives", rf"{_HEX}{{64}}"),
    "sdks": ("unpacked SDKs", rf".+-{_HEX}{{16}}(\.lock|\.partial)?"),
    "actions": ("Bazel's disk cache", r"ac|cas|gc|tmp"),
    "bazel": ("Bazel's output bases", rf"{_HEX}{{32}}|cache|install"),
    "projects": ("projects' copies, recordings and logs", rf".+-{_HEX}{{8}}"),
    "uv": ("packages for tests and locking", r"[a-z-]+-v\d+|CACHEDIR\.TAG|\.gitignore|\.lock"),
    "environments": ("the Pythons of tools/", rf"{_HEX}{{16}}(\.lock)?"),
    "indexes": ("package indexes", r"apt|conda"),
    "queries": ("projects' wheel targets", rf"{_HEX}{{64}}(\.lock)?"),
    "settings": ("files for Bazel", rf"\.?{_HEX}{{16}}(\..+)?"),
    "locales": ("a locale for Bazel", r"glibc-[\d.]+"),
    "scratch": ("work in progress", r"tmp\w{8}"),
}


@dataclass(frozen=True)
class CacheFolder:
    folder: Path
    holds: str
    entries: list[Path]
    size: int


@functools.cache
def use_cache(folder: Path) -> None:
    """Keep `pytools clean` away until this process ends."""
    try:
        acquire(folder / _LOCK, shared=True)
    except OSError as error:
        raise UsageError(
            f"cannot write to the cache, {folder}: {error.strerror}.\n"
            "  Set PYTOOLS_CACHE_DIR to a folder that you can write, and that has room."
        ) from error


@contextmanager
def alone_in_cache() -> Iterator[None]:
    """Lock the cache, or refuse if another command is using it."""

    def refuse() -> None:
        raise UsageError(f"a command is using {cache_dir()}. Let it end, and try again.")

    with locked(cache_dir() / _LOCK, on_wait=refuse):
        # `pytools bazel` holds no lock, since its server would inherit it.
        if not all(process.is_server for process in running_bazels()):
            refuse()
        yield


def read_cache() -> list[CacheFolder]:
    """Return all that can be freed, which leaves out the Python that runs this."""
    parts = []
    counted: set[int] = set()
    running = Path(sys.prefix).resolve()
    for name, (holds, pattern) in FOLDERS.items():
        folder = cache_dir() / name
        entries = [
            path
            for path in sorted(folder.iterdir() if folder.is_dir() else [])
            if re.fullmatch(pattern, path.name) and not running.is_relative_to(path)
        ]
        if entries:
            parts.append(CacheFolder(folder, holds, entries, _size(entries, counted)))
    return parts


def remove(part: CacheFolder) -> None:
    for path in part.entries:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            continue
        # Bazel makes its output folders read-only.
        for folder in _folders(path):
            os.chmod(folder, 0o700)
        # An SDK counts as whole for as long as it has its name.
        if part.folder.name == "sdks" and not path.name.startswith("."):
            renamed = path.with_name(f".{path.name}.partial")
            shutil.rmtree(renamed, ignore_errors=True)
            path = path.rename(renamed)
        shutil.rmtree(path)


def _folders(top: Path) -> Iterator[str]:
    """Yield each folder before entering it, and follow no link."""
    yield str(top)
    for parent, names, _ in os.walk(top):
        paths = (os.path.join(parent, name) for name in names)
        yield from (path for path in paths if not os.path.islink(path))


def _size(entries: Sequence[Path], counted: set[int]) -> int:
    """Return the bytes on disk, counting a file with several hard links once."""
    total = 0
    folders = [path for path in entries if not path.is_symlink()]
    below = (Path(top, n) for path in folders for top, d, f in os.walk(path) for n in (*d, *f))
    for path in chain(entries, below):
        with suppress(OSError):  # A running build has removed it.
            status = path.lstat()
            total += 0 if status.st_ino in counted else status.st_blocks * 512
            counted.add(status.st_ino)
    return total
