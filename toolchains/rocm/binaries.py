"""Recognise HIP's device code and libraries in a binary, with no SDK."""

import re
import struct
from collections.abc import Iterator

from gpuwheel.actions.wheel.vendors import Vendor, check_holds

_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
_BUNDLE_ENTRY = struct.Struct("<QQQ")  # offset, size, length of the id


def _bundle_archs(data: bytes) -> Iterator[str]:
    start = data.find(_BUNDLE_MAGIC)
    while start >= 0:
        entry = start + len(_BUNDLE_MAGIC) + 8
        end = entry
        for _ in range(int.from_bytes(data[entry - 8 : entry], "little")):
            offset, size, id_length = _BUNDLE_ENTRY.unpack_from(data, entry)
            entry += _BUNDLE_ENTRY.size + id_length
            end = max(end, entry, start + offset + size if size else 0)
            check_holds(data, end)
            if target := re.search(rb"-amdhsa--(.+)", data[entry - id_length : entry]):
                yield target[1].decode(errors="replace")
        start = data.find(_BUNDLE_MAGIC, end)


VENDOR = Vendor(
    readers={".hip_fatbin": _bundle_archs},
    arch_families=("gfx",),
    runtimes="amdhip64|hsa-runtime64|hiprtc",
    libraries="(hip|roc)(blas|blaslt|fft|rand|solver|sparse)",
    functions=r"hip(rtc)?[A-Z]|hsa_|(hip|roc)(blas|fft|rand|solver|sparse)|_ZNK?(2at|3c10)3hip",
)
