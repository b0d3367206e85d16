"""Load what each vendor's folder says of its binaries, from `toolchains/<vendor>/binaries.py`."""

import runpy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from gpuwheel.common.errors import VerificationError
from gpuwheel.common.paths import module_root


@dataclass(frozen=True)
class Vendor:
    #: An ELF section's name -> a function from its bytes to each architecture, with its code.
    #: That raises EOFError or struct.error if the bytes are cut short.
    readers: Mapping[str, Callable[[bytes], Iterable[tuple[str, bytes]]]]
    #: The letters with which the names of those architectures start.
    arch_families: tuple[str, ...]
    #: Regular expressions for what stands between `lib` and `.so`: first in its runtime, driver
    #: and run-time compiler, and then in its libraries that compute on the device.
    runtimes: str
    libraries: str
    #: A regular expression for the start of their functions' names, and of torch's over them.
    functions: str
    #: Globs for the libraries that must match the kernel's driver, which no wheel may hold.
    drivers: tuple[str, ...] = ()
    #: Gives globs for the libraries that a requirement installs, from its canonical name.
    installed_by: Callable[[str], list[str]] = lambda _: []


@cache
def vendors() -> dict[str, Vendor]:
    paths = sorted(module_root().glob("toolchains/*/binaries.py"))
    # With none, every wheel would seem to have no device code.
    assert paths, f"{module_root()} lacks the vendors' folders"
    return {path.parent.name: runpy.run_path(str(path))["VENDOR"] for path in paths}


def drivers() -> list[str]:
    return [glob for vendor in vendors().values() for glob in vendor.drivers]


def check_holds(data: bytes, end: int) -> None:
    if end > len(data):
        raise EOFError


def in_equal_shares(archs: list[str], code: bytes) -> Iterator[tuple[str, bytes]]:
    """Divide code that cannot be told apart, as when it is compressed as a whole."""
    for number, arch in enumerate(archs):
        yield arch, code[len(code) * number // len(archs) : len(code) * (number + 1) // len(archs)]


def zstd_unpacker() -> tuple[Any, type[Exception]]:
    """Return a decompressor for one frame, and the error that it raises for a damaged one."""
    try:
        import pyzstd
    except ImportError as error:  # Only the actions of cells that usually compress have it.
        raise VerificationError(
            "its device code is compressed, which gpuwheel reads only from rocm6.4 on, and in a "
            "torch extension for xpu. Build it without --offload-compress."
        ) from error
    return pyzstd.ZstdDecompressor(), pyzstd.ZstdError
