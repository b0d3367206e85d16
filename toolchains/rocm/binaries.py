"""Recognise HIP's device code and libraries in a binary, with no SDK."""

import re
import struct
import zlib
from collections.abc import Iterator

from gpuwheel.actions.wheel.vendors import Vendor, check_holds, in_equal_shares, zstd_unpacker
from gpuwheel.common.errors import VerificationError

_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_BUNDLE_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the id
_COMPRESSED_MAGIC = b"CCOB"
_EITHER_MAGIC = re.compile(_BUNDLE_MAGIC + b"|" + _COMPRESSED_MAGIC)
#: By the version of the format. The fields are the method, and from 2 on the size with the header.
_COMPRESSED_HEADERS = {
    1: struct.Struct("<6xH12x"),
    2: struct.Struct("<6xHI12x"),
    3: struct.Struct("<6xHQ16x"),
}
#: Far more than any list of entries takes. The code after it is never unpacked.
_LIST_SIZE = 1 << 16


def _bundle_archs(data: bytes) -> Iterator[tuple[str, bytes]]:
    end = 0
    while magic := _EITHER_MAGIC.search(data, end):
        if magic[0] == _COMPRESSED_MAGIC:
            head, end = _unpacked_head(data, magic.start())
            check_holds(data, end)
            yield from in_equal_shares(list(_entries(head, 0)[0]), data[magic.start() : end])
        else:
            places, end = _entries(data, magic.start())
            check_holds(data, end)
            yield from ((arch, data[place]) for arch, place in places.items())


def _entries(data: bytes, start: int) -> tuple[dict[str, slice], int]:
    """Return where a bundle has the code of each architecture, and where the bundle ends."""
    (count,) = struct.unpack_from("<Q", data, start + len(_BUNDLE_MAGIC))
    entry = end = start + len(_BUNDLE_MAGIC) + 8
    places = {}
    for _ in range(count):
        offset, size, id_length = _BUNDLE_ENTRY.unpack_from(data, entry)
        entry += _BUNDLE_ENTRY.size + id_length
        check_holds(data, entry)
        if target := re.search(rb"-amdhsa--(.+)", data[entry - id_length : entry]):
            places[target[1].decode(errors="replace")] = slice(
                start + offset, start + offset + size
            )
        end = max(end, entry, start + offset + size if size else 0)
    return places, end


def _unpacked_head(data: bytes, start: int) -> tuple[bytes, int]:
    """Return the first bytes of a compressed bundle, and where to look for the next bundle."""
    (version,) = struct.unpack_from("<4xH", data, start)
    if version not in _COMPRESSED_HEADERS:
        raise VerificationError(f"its device code is compressed in the unknown format {version}")
    header = _COMPRESSED_HEADERS[version]
    is_zstd, *size = header.unpack_from(data, start)
    end = start + max([header.size, *size])
    packed = memoryview(data)[start + header.size : end if size else None]
    unpacker, damage = zstd_unpacker() if is_zstd else (zlib.decompressobj(), zlib.error)
    try:
        return unpacker.decompress(packed, _LIST_SIZE), end
    except damage as error:
        raise EOFError from error


VENDOR = Vendor(
    readers={".hip_fatbin": _bundle_archs},
    arch_families=("gfx",),
    runtimes="amdhip64|hsa-runtime64|hiprtc",
    libraries="(hip|roc)(blas|blaslt|fft|rand|solver|sparse)|MIOpen|rccl",
    functions=r"miopen|nccl|hip(rtc)?[A-Z]|hsa_|(hip|roc)(blas|fft|rand|solver|sparse)|_ZNK?(2at|3c10)3hip",
)
