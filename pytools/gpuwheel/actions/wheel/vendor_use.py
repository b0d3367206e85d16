"""Find the vendors whose runtime, driver or run-time compiler a binary uses."""

import re
from collections.abc import Collection

from elftools.elf.elffile import ELFFile

from gpuwheel.actions.wheel.device_code import section_contents
from gpuwheel.actions.wheel.linking import Symbols, needed_libraries, soname
from gpuwheel.actions.wheel.vendors import Vendor, vendors

_OPENERS = ("dlopen", "dlmopen")
_STRING_SECTIONS = (".rodata", ".data")


def vendors_used(elf: ELFFile, symbols: Symbols) -> set[str]:
    """Return the vendors whose libraries the binary calls, opens or is.

    To need a library is not enough: torch's CUDAExtension links the runtime into CPU-only code too.
    """
    can_open = any(name in symbols.imported for name in _OPENERS)
    return {
        name
        for name, vendor in vendors().items()
        if _is_library(soname(elf), vendor.runtimes)
        or _calls(elf, symbols.imported, vendor)
        or _calls_through_torch(elf, symbols.unversioned, vendor)
        or (can_open and _names_runtime(elf, vendor))
    }


def _is_library(file_name: str, names: str) -> bool:
    # auditwheel adds a hash to the name of a library that it bundles.
    return bool(re.fullmatch(rf"lib({names})(-[0-9a-f]{{8}})?\.so[.\d]*", file_name))


def _calls(elf: ELFFile, imported: Collection[str], vendor: Vendor) -> bool:
    names = f"{vendor.runtimes}|{vendor.libraries}"
    is_linked = any(_is_library(library, names) for library in needed_libraries(elf))
    return is_linked and any(re.match(vendor.functions, symbol) for symbol in imported)


def _calls_through_torch(elf: ELFFile, unlinked: Collection[str], vendor: Vendor) -> bool:
    """Return whether a torch extension calls the runtime, and leaves it to torch to load that."""
    others = [other for other in vendors().values() if other is not vendor]
    return any(library.startswith("libtorch") for library in needed_libraries(elf)) and any(
        re.match(vendor.functions, name) and not any(re.match(o.functions, name) for o in others)
        for name in unlinked
    )


def _names_runtime(elf: ELFFile, vendor: Vendor) -> bool:
    """Return whether a string ends in a runtime's name, perhaps with a version placeholder."""
    # Only the end can be told, since the linker stores a string as the tail of a longer one.
    name = re.compile(rf"lib({vendor.runtimes})\.so[\w.%{{}}]*\0".encode())
    sections = (each for each in elf.iter_sections() if each.name.startswith(_STRING_SECTIONS))
    return any(name.search(section_contents(elf, section)) for section in sections)
