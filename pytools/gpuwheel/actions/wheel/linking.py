"""Read what an ELF file asks of the dynamic loader."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerDefSection, GNUVerNeedSection, GNUVerSymSection
from elftools.elf.sections import Symbol, SymbolTableSection

from gpuwheel.common.platforms import AARCH64, HOST

HEADER_SIZE = 20
#: How a RUNPATH entry starts that is relative to its binary.
ORIGIN = ("$ORIGIN", "${ORIGIN}")

_MACHINES = {62: HOST, 183: AARCH64}
_UNVERSIONED = ("VER_NDX_LOCAL", "VER_NDX_GLOBAL")
#: The bit of a version's index that marks one which a new link does not take.
_NOT_DEFAULT = 0x8000
_FROM_PYTHON = ("Py", "_Py")


@dataclass(frozen=True)
class Symbols:
    """The names in a binary's dynamic symbol table."""

    defined: frozenset[str]
    imported: frozenset[str]
    #: The imports that must be found, have no version, and are not Python's. They are sorted.
    unversioned: list[str]

    @property
    def calls_python(self) -> bool:
        return any(name.startswith(_FROM_PYTHON) for name in self.defined | self.imported)


def platform_of(header: bytes) -> str | None:
    """Return the platform of an ELF file. One for no platform, such as a cubin, is just data."""
    machine = int.from_bytes(header[18:HEADER_SIZE], "little")
    return _MACHINES.get(machine) if header.startswith(b"\x7fELF") else None


def runpath(elf: ELFFile) -> list[str]:
    paths = _dynamic_strings(elf, "runpath") + _dynamic_strings(elf, "rpath")
    return [folder for path in paths for folder in path.split(":")]


def has_rpath(elf: ELFFile) -> bool:
    return bool(_dynamic_strings(elf, "rpath"))


def needed_libraries(elf: ELFFile) -> list[str]:
    return _dynamic_strings(elf, "needed")


def soname(elf: ELFFile) -> str:
    return "".join(_dynamic_strings(elf, "soname"))


def read_symbols(elf: ELFFile) -> Symbols:
    versions = elf.get_section_by_name(".gnu.version")
    defined, imported, unversioned = set(), set(), set()
    for index, symbol in enumerate(_symbols(elf)):
        if symbol["st_shndx"] != "SHN_UNDEF":
            defined.add(symbol.name)
            continue
        imported.add(symbol.name)
        has_version = (
            isinstance(versions, GNUVerSymSection)
            and versions.get_symbol(index)["ndx"] not in _UNVERSIONED
        )
        is_required = symbol["st_info"]["bind"] == "STB_GLOBAL"
        if is_required and not has_version and not symbol.name.startswith(_FROM_PYTHON):
            unversioned.add(symbol.name)
    return Symbols(frozenset(defined), frozenset(imported), sorted(unversioned))


def versioned_definitions(elf: ELFFile) -> Iterator[tuple[str, str]]:
    """Yield each versioned symbol that a library defines, with its version, like GLIBC_2.2.5."""
    indexes = elf.get_section_by_name(".gnu.version")
    definitions = elf.get_section_by_name(".gnu.version_d")
    if isinstance(indexes, GNUVerSymSection) and isinstance(definitions, GNUVerDefSection):
        versions = {each["vd_ndx"]: next(names).name for each, names in definitions.iter_versions()}
        for symbol in indexes.iter_symbols():
            if isinstance(symbol["ndx"], int) and symbol["ndx"] & ~_NOT_DEFAULT in versions:
                yield symbol.name, versions[symbol["ndx"] & ~_NOT_DEFAULT]


def needs_only_versioned_libraries(elf: ELFFile) -> bool:
    """Return whether an import with no version is sure to be in none of the needed libraries.

    The linker gives a version to each symbol that it finds in a versioned library, such as glibc.
    """
    needs = elf.get_section_by_name(".gnu.version_r")
    versions = needs.iter_versions() if isinstance(needs, GNUVerNeedSection) else ()
    return set(needed_libraries(elf)) <= {library.name for library, _ in versions}


def _symbols(elf: ELFFile) -> Iterable[Symbol]:
    table = elf.get_section_by_name(".dynsym")
    return table.iter_symbols() if isinstance(table, SymbolTableSection) else ()


def _dynamic_strings(elf: ELFFile, kind: str) -> list[str]:
    dynamic = elf.get_section_by_name(".dynamic")
    tags = dynamic.iter_tags(f"DT_{kind.upper()}") if isinstance(dynamic, DynamicSection) else ()
    return [getattr(tag, kind) for tag in tags]
