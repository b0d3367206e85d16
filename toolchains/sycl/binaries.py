"""Recognise SYCL's device code and libraries in a binary, with no SDK."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from gpuwheel.actions.wheel.vendors import Vendor, in_equal_shares, zstd_unpacker

# The ELF note that names the chip of an Intel device binary, and the chips by (major, minor).
_INTEL_CHIP_NOTE = re.compile(
    re.escape(struct.pack("<III", 8, 4, 6) + b"IntelGT\0") + b"(....)", re.S
)
_INTEL_CHIPS = {(12, 60): "pvc"}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LARGEST_IMAGE = 1 << 30
_RUNTIME = ["libsycl.so.*", "libimf.so", "libintlc.so*", "libirng.so", "libsvml.so"]
_PACKAGES = {
    "intel-opencl-rt": ["libOpenCL.so.*"],
    "intel-sycl-rt": _RUNTIME,
    "mkl": ["libmkl_*.so.*"],
}


def _spirv(data: bytes) -> Iterator[tuple[str, bytes]]:
    if data:
        yield "spir64", data


def _images(data: bytes) -> Iterator[bytes]:
    """Yield the section as it is, and then each image that `--offload-compress` has packed."""
    yield data
    for frame in re.finditer(re.escape(_ZSTD_MAGIC), data) if data.startswith(_ZSTD_MAGIC) else ():
        unpacker, damage = zstd_unpacker()
        # Those four bytes may also stand inside a frame.
        with suppress(damage):
            yield unpacker.decompress(memoryview(data)[frame.start() :], _LARGEST_IMAGE)


def _intel_binaries(data: bytes) -> Iterator[tuple[str, bytes]]:
    chips = set()
    for note in chain.from_iterable(map(_INTEL_CHIP_NOTE.finditer, _images(data))):
        chip = int.from_bytes(note[1], "little")
        major, minor = chip >> 22, (chip >> 14) & 0xFF
        chips.add(_INTEL_CHIPS.get((major, minor), f"intel_gpu_{major}_{minor}"))
    return in_equal_shares(sorted(chips), data)


def _installed_by(requirement: str) -> list[str]:
    if requirement.startswith("onemkl-sycl-"):
        return [f"libmkl_sycl_{requirement.removeprefix('onemkl-sycl-')}.so.*"]
    return _PACKAGES.get(requirement, [])


VENDOR = Vendor(
    readers={
        "__CLANG_OFFLOAD_BUNDLE__sycl-spir64": _spirv,
        "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen": _intel_binaries,
    },
    arch_families=("spir", "pvc", "intel"),
    runtimes="sycl|ze_loader",
    libraries=r"mkl_sycl\w*",
    functions=r"_ZNK?(4sycl|6oneapi)|ze[A-Z]",
    installed_by=_installed_by,
)
