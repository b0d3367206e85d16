"""A wheel's binaries, and the checks of them that the build's audit and `pytools verify` share."""

import fnmatch
import io
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from gpuwheel.errors import VerificationError
from gpuwheel.wheel.linking import HEADER_SIZE, ORIGIN, is_host_binary, runpath

TORCH_LIBRARIES = ["libc10*.so", "libtorch*.so"]
#: Each must match the kernel's driver, so it can only be the machine's own.
DRIVERS = ["libcuda.so*", "libcuda-*.so*", "libnvidia-ml*.so*", "libnvidia-ptxjitcompiler*.so*"]
#: The end of the name of an extension module.
ABI_SUFFIX = r"\.(?:cpython-[^/]*|abi3)\.so"
_VERSION_ENTRY_SIZE = 16


def binary_members(wheel: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                header = member.read(HEADER_SIZE)
            if is_host_binary(header):
                yield name, archive.read(name)


def has_binaries(wheel: Path) -> bool:
    return any(binary_members(wheel))


def open_elf(name: str, data: bytes) -> ELFFile:
    try:
        elf = ELFFile(io.BytesIO(data))
        for section in elf.iter_sections():
            if isinstance(section, GNUVerNeedSection):
                _check_version_counts(section, len(data))
        runpath(elf)  # reads the dynamic section
    except Exception as error:  # pyelftools lets many kinds through
        raise VerificationError(
            f"{name} is a damaged ELF file ({error}). Replace or drop it."
        ) from error
    return elf


def _check_version_counts(section: GNUVerNeedSection, file_size: int) -> None:
    """pyelftools believes them, and would read one entry billions of times."""
    room = min(section["sh_size"], file_size) // _VERSION_ENTRY_SIZE
    for library, _ in section.iter_versions():
        room -= 1 + library["vn_cnt"]
        if room < 0:
            raise ValueError(f"{section.name} counts more versions than it holds")


def foreign_runpaths(elf: ELFFile) -> list[str]:
    """Those that do not move with the wheel."""
    return [folder for folder in runpath(elf) if not folder.startswith(ORIGIN)]


def is_driver(name: str, soname: str) -> bool:
    return matches(soname, DRIVERS) or matches(Path(name).name, DRIVERS)


def backs_label(own_archs: Collection[str], libraries: Iterable[str], runtimes: list[str]) -> bool:
    """A wheel for a vendor has its device code, or at least uses or holds its runtime."""
    return bool(own_archs) or any(matches(library, runtimes) for library in libraries)


def matches(library: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatch(library, glob) for glob in globs)
