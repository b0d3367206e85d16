"""Find the CUDA, HIP and SYCL code inside an ELF file, with no SDK."""

import re
import struct
from collections.abc import Callable, Iterator

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section

from gpuwheel.common.errors import VerificationError

_FATBIN_MAGIC = struct.pack("<I", 0xBA55ED50)
_FATBIN_HEADER = struct.Struct("<6xHQ")  # its own size, and that of the entries
_FATBIN_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, code size, arch, flags
_FATBIN_KINDS = {1: "compute", 2: "sm"}
_FATBIN_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}

_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_BUNDLE_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the id

# The ELF note that names the chip of an Intel device binary, and the chips by (major, minor).
_INTEL_CHIP_NOTE = re.compile(
    re.escape(struct.pack("<III", 8, 4, 6) + b"IntelGT\0") + b"(....)", re.S
)
_INTEL_CHIPS = {(12, 60): "pvc"}


def _check_holds(data: bytes, end: int) -> None:
    if end > len(data):
        raise EOFError


def _cuda(data: bytes) -> Iterator[str]:
    start = data.find(_FATBIN_MAGIC)
    while start >= 0:
        header_size, size = _FATBIN_HEADER.unpack_from(data, start)
        entry, end = start + header_size, start + header_size + size
        _check_holds(data, end)
        while entry < end:
            kind, entry_size, code_size, arch, flags = _FATBIN_ENTRY.unpack_from(data, entry)
            if kind in _FATBIN_KINDS:
                suffix = "".join(text for bit, text in _FATBIN_SUFFIXES.items() if flags & bit)
                yield f"{_FATBIN_KINDS[kind]}_{arch}{suffix}"
            entry += max(entry_size, _FATBIN_ENTRY.size) + code_size
        start = data.find(_FATBIN_MAGIC, max(end, start + 1))


def _relocatable_ptx(data: bytes) -> Iterator[str]:
    """A device link takes in only machine code. The driver links the PTX that is left here."""
    return (arch for arch in _cuda(data) if arch.startswith("compute_"))


def _hip(data: bytes) -> Iterator[str]:
    start = data.find(_BUNDLE_MAGIC)
    while start >= 0:
        entry = start + len(_BUNDLE_MAGIC) + 8
        end = entry
        for _ in range(int.from_bytes(data[entry - 8 : entry], "little")):
            offset, size, id_length = _BUNDLE_ENTRY.unpack_from(data, entry)
            entry += _BUNDLE_ENTRY.size + id_length
            end = max(end, entry, start + offset + size if size else 0)
            _check_holds(data, end)
            if target := re.search(rb"-amdhsa--(.+)", data[entry - id_length : entry]):
                yield target[1].decode(errors="replace")
        start = data.find(_BUNDLE_MAGIC, end)


def _spirv(data: bytes) -> Iterator[str]:
    if data:
        yield "spir64"


def _intel_binaries(data: bytes) -> Iterator[str]:
    for note in _INTEL_CHIP_NOTE.finditer(data):
        chip = int.from_bytes(note[1], "little")
        major, minor = chip >> 22, (chip >> 14) & 0xFF
        yield _INTEL_CHIPS.get((major, minor), f"intel_gpu_{major}_{minor}")


_READERS: dict[str, Callable[[bytes], Iterator[str]]] = {
    ".nv_fatbin": _cuda,
    "__nv_relfatbin": _relocatable_ptx,
    ".hip_fatbin": _hip,
    "__CLANG_OFFLOAD_BUNDLE__sycl-spir64": _spirv,
    "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen": _intel_binaries,
}


def section_contents(elf: ELFFile, section: Section) -> bytes:
    """pyelftools would make up, or decompress, as many bytes as the header states."""
    if section["sh_type"] == "SHT_NOBITS":  # as in a file of debug information
        return b""
    if section.compressed or section["sh_offset"] + section["sh_size"] > elf.stream_len:
        raise VerificationError(f"the section {section.name} is damaged")
    return section.data()


def architectures(elf: ELFFile) -> set[str]:
    """Named as in the config table: sm_90, compute_90, gfx90a:xnack-, pvc, spir64."""
    found: set[str] = set()
    for section in elf.iter_sections():
        if reader := _READERS.get(section.name):
            try:
                found.update(reader(section_contents(elf, section)))
            except (struct.error, EOFError) as error:
                raise VerificationError(f"the device code in {section.name} is damaged") from error
    return found


def compiled_by(elf: ELFFile) -> set[str]:
    """The SDKs that our toolchains stamped into the file, each like "cuda 12.4"."""
    comment = elf.get_section_by_name(".comment")
    text = section_contents(elf, comment).decode(errors="replace") if comment else ""
    # icpx's version reads 20250302, for 2025.3.2.
    stamps = re.findall(r"gpuwheel-sdk (\w+) (?:(\d+)\.(\d+)|(\d{4})0?(\d+?)\d\d\b)", text)
    return {f"{vendor} {'.'.join(filter(None, numbers))}" for vendor, *numbers in stamps}
