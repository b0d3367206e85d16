"""Find the device code inside an ELF file, and the SDK that compiled it."""

import re
import struct
from collections.abc import Iterator

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section

from gpuwheel.actions.wheel.vendors import vendors
from gpuwheel.common.errors import VerificationError


def section_contents(elf: ELFFile, section: Section) -> bytes:
    """Read a section, and refuse a size that pyelftools would make up or decompress."""
    if section["sh_type"] == "SHT_NOBITS":  # as in a file of debug information
        return b""
    if section.compressed or section["sh_offset"] + section["sh_size"] > elf.stream_len:
        raise VerificationError(f"the section {section.name} is damaged")
    return section.data()


def architectures(elf: ELFFile) -> set[str]:
    """Return the architectures of the file's device code, such as sm_90 or gfx90a:xnack-."""
    return {arch for arch, _ in device_code(elf)}


def device_code(elf: ELFFile) -> Iterator[tuple[str, bytes]]:
    """Yield each piece of device code, after its architecture."""
    readers = {name: read for each in vendors().values() for name, read in each.readers.items()}
    for section in elf.iter_sections():
        if reader := readers.get(section.name):
            try:
                yield from reader(section_contents(elf, section))
            except (struct.error, EOFError) as error:
                raise VerificationError(f"the device code in {section.name} is damaged") from error


def compiled_by(elf: ELFFile) -> set[str]:
    """Return the SDKs that our toolchains stamped into the file, each like "cuda 12.4"."""
    comment = elf.get_section_by_name(".comment")
    text = section_contents(elf, comment).decode(errors="replace") if comment else ""
    # icpx's version reads 20250302, for 2025.3.2.
    stamps = re.findall(r"gpuwheel-sdk (\w+) (?:(\d+)\.(\d+)|(\d{4})0?(\d+?)\d\d\b)", text)
    return {f"{vendor} {'.'.join(filter(None, numbers))}" for vendor, *numbers in stamps}
