"""Find where a wheel's size goes, and what would bring it under a limit."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename

from gpuwheel.actions.wheel.binaries import binary_members, open_elf
from gpuwheel.actions.wheel.device_code import device_code, section_contents
from gpuwheel.common.platforms import PLATFORMS
from gpuwheel.common.safe_archives import open_zip
from gpuwheel.common.words import file_size, listed


@dataclass(frozen=True)
class Sizes:
    """Bytes in the archive, and so after compression. Each table starts with its largest."""

    total: int
    files: dict[str, int]
    #: These two are estimates: each part is compressed alone.
    archs: dict[str, int]
    debug_information: int


def platform_to_read(wheel: Path) -> str | None:
    """Return the platform of a wheel's binaries, unless it is one that we cannot read."""
    names = [tag.platform for tag in parse_wheel_filename(wheel.name)[3]]
    # A wheel for any platform may ship programs as data, and those for this host are read.
    known = (p for p in PLATFORMS for n in names if re.fullmatch(rf"any|(many)?linux.*_{p}", n))
    return next(known, None)


def measure(wheel: Path) -> Sizes:
    with open_zip(wheel, allow_escapes=True) as archive:
        files = Counter({each.filename: each.compress_size for each in archive.infolist()})
        stored = {each.filename for each in archive.infolist() if not each.compress_type}
    archs, debug_information = Counter[str](), 0
    platform = platform_to_read(wheel)
    for name, data in binary_members(wheel, platform) if platform else ():
        elf, level = open_elf(name, data), 0 if name in stored else zlib.Z_DEFAULT_COMPRESSION
        parts: dict[str, list[bytes]] = {}
        for arch, code in device_code(elf):
            parts.setdefault(arch, []).append(code)
        archs.update({arch: _packed(codes, level) for arch, codes in parts.items()})
        sections = [each for each in elf.iter_sections() if each.name.startswith(".debug_")]
        debug_information += sum(
            each["sh_size"] if each.compressed else _packed([section_contents(elf, each)], level)
            for each in sections
        )
    total = wheel.stat().st_size
    return Sizes(total, dict(files.most_common()), dict(archs.most_common()), debug_information)


def _packed(parts: list[bytes], level: int) -> int:
    packer = zlib.compressobj(level, wbits=-zlib.MAX_WBITS)
    return sum(len(packer.compress(part)) for part in parts) + len(packer.flush())


def ways_under(sizes: Sizes, limit: int) -> list[str]:
    """Return what would each bring the wheel under the limit, or else what is largest in it."""
    excess, ways = sizes.total - limit, []
    if sizes.debug_information >= excess:
        saved = file_size(sizes.debug_information)
        ways.append(f"Build it with --debug-symbols, which takes about {saved} out.")
    dropped: list[str] = []
    for arch in list(sizes.archs)[:-1]:
        dropped.append(arch)
        if (saved_bytes := sum(sizes.archs[each] for each in dropped)) >= excess:
            rest = file_size(sizes.total - saved_bytes)
            ways.append(f"Without {', '.join(dropped)} in --arch, it would have about {rest}.")
            break
    if ways:
        return ways
    largest = [f"{name} ({file_size(size)})" for name, size in sizes.files.items()]
    return [f"No choice of architectures is enough. Its largest files are {listed(largest)}."]
