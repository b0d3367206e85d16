"""Read the ELF binaries of a wheel."""

import fnmatch
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection

from gpuwheel.actions.wheel import linking
from gpuwheel.actions.wheel.device_code import architectures, compiled_by
from gpuwheel.actions.wheel.vendor_use import vendors_used
from gpuwheel.actions.wheel.vendors import drivers
from gpuwheel.common.errors import VerificationError

TORCH_LIBRARIES = ["libc10*.so", "libtorch*.so"]
#: The end of the name of an extension module.
ABI_SUFFIX = r"\.(?:cpython-[^/]*|abi3)\.so"
_VERSION_ENTRY_SIZE = 16


@dataclass(frozen=True)
class Binary:
    """What the checks need to know of one member."""

    name: str
    platform: str | None
    soname: str
    needed: list[str]
    needs_only_versioned: bool
    runpath: list[str]
    symbols: linking.Symbols
    archs: set[str]
    #: The SDKs that compiled it, and the vendors whose runtime it uses.
    sdks: set[str]
    vendors: set[str]

    @classmethod
    def read(cls, name: str, data: bytes) -> "Binary":
        elf = open_elf(name, data)
        try:
            symbols = linking.read_symbols(elf)
        except Exception as error:  # pyelftools lets many kinds through
            raise _damaged(name, error) from error
        return cls(
            name=name,
            platform=linking.platform_of(data),
            soname=linking.soname(elf),
            needed=linking.needed_libraries(elf),
            needs_only_versioned=linking.needs_only_versioned_libraries(elf),
            runpath=linking.runpath(elf),
            symbols=symbols,
            archs=architectures(elf),
            sdks=compiled_by(elf),
            vendors=vendors_used(elf, symbols),
        )

    @property
    def foreign_runpaths(self) -> list[str]:
        """The entries that do not move with the wheel."""
        return [folder for folder in self.runpath if not folder.startswith(linking.ORIGIN)]

    @property
    def is_driver(self) -> bool:
        return matches(self.soname, drivers()) or matches(PurePosixPath(self.name).name, drivers())

    @property
    def suffix(self) -> str:
        """The file's name from its first dot on."""
        return "".join(PurePosixPath(self.name).name.partition(".")[1:])

    @property
    def has_abi_suffix(self) -> bool:
        return bool(re.fullmatch(ABI_SUFFIX, self.suffix))

    @property
    def entry_points(self) -> list[str]:
        return [name for name in self.symbols.defined if name.startswith("PyInit_")]

    @property
    def own_entry_point(self) -> str:
        """The function that Python calls to import a module with this path."""
        path = self.name.removesuffix(self.suffix).removesuffix("/__init__")
        return "PyInit_" + path.rpartition("/")[2]

    @property
    def is_module(self) -> bool:
        is_named_so = self.has_abi_suffix or self.suffix == ".so"
        return is_named_so and self.own_entry_point in self.symbols.defined


def binary_members(wheel: Path, platform: str) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                header = member.read(linking.HEADER_SIZE)
            if linking.platform_of(header) == platform:
                yield name, archive.read(name)


def open_elf(name: str, data: bytes) -> ELFFile:
    try:
        elf = ELFFile(io.BytesIO(data))
        for section in elf.iter_sections():
            if isinstance(section, GNUVerNeedSection):
                _check_version_counts(section, len(data))
        linking.runpath(elf)  # reads the dynamic section
    except Exception as error:  # pyelftools lets many kinds through
        raise _damaged(name, error) from error
    return elf


def _damaged(name: str, error: Exception) -> VerificationError:
    return VerificationError(f"{name} is a damaged ELF file ({error}). Replace or drop it.")


def _check_version_counts(section: GNUVerNeedSection, file_size: int) -> None:
    """Refuse counts that would make pyelftools read one entry billions of times."""
    room = min(section["sh_size"], file_size) // _VERSION_ENTRY_SIZE
    for library, _ in section.iter_versions():
        room -= 1 + library["vn_cnt"]
        if room < 0:
            raise ValueError(f"{section.name} counts more versions than it holds")


def matches(library: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatch(library, glob) for glob in globs)
