"""Recognise CUDA's device code and libraries in a binary, with no SDK."""

import re
import struct
from collections.abc import Iterator

from gpuwheel.actions.wheel.vendors import Vendor, check_holds

_FATBIN_MAGIC = struct.pack("<I", 0xBA55ED50)
_FATBIN_HEADER = struct.Struct("<6xHQ")  # its own size, and that of the entries
_FATBIN_ENTRY = struct.Struct("<H2xIQ12xI8xQ")  # kind, header size, code size, arch, flags
_FATBIN_KINDS = {1: "compute", 2: "sm"}
_FATBIN_SUFFIXES = {1 << 20: "a", 1 << 21: "f"}
_TORCHS_LIBRARIES = "blas dart dnn fft file pti rand solver sparse"


def _fatbin_archs(data: bytes) -> Iterator[tuple[str, bytes]]:
    start = data.find(_FATBIN_MAGIC)
    while start >= 0:
        header_size, size = _FATBIN_HEADER.unpack_from(data, start)
        entry, end = start + header_size, start + header_size + size
        check_holds(data, end)
        while entry < end:
            kind, entry_size, code_size, arch, flags = _FATBIN_ENTRY.unpack_from(data, entry)
            following = entry + max(entry_size, _FATBIN_ENTRY.size) + code_size
            if kind in _FATBIN_KINDS:
                suffix = "".join(text for bit, text in _FATBIN_SUFFIXES.items() if flags & bit)
                yield f"{_FATBIN_KINDS[kind]}_{arch}{suffix}", data[entry:following]
            entry = following
        start = data.find(_FATBIN_MAGIC, max(end, start + 1))


def _relocatable_ptx(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield only the PTX, which the driver links. A device link has taken the machine code."""
    return ((arch, code) for arch, code in _fatbin_archs(data) if arch.startswith("compute_"))


def _installed_by(requirement: str) -> list[str]:
    name = re.sub(r"-cu\d+$", "", requirement)
    # PyPI's torch requires CUDA's libraries, and has loaded them before any extension.
    if name == "torch":
        return [*(f"libcu{each}*" for each in _TORCHS_LIBRARIES.split()), "libnv*", "libnccl*"]
    if not name.startswith("nvidia-"):
        return []
    # nvidia-cublas-cu12 is taken to give libcublas*, and so libcublasLt.so.12.
    globs = ["lib" + "".join(f"[{c}{c.upper()}]" for c in name.rpartition("-")[2]) + "*"]
    if name == "nvidia-cuda-runtime":
        globs.append(f"libcudart.so.{requirement.removeprefix(name).removeprefix('-cu')}*")
    return globs


VENDOR = Vendor(
    readers={".nv_fatbin": _fatbin_archs, "__nv_relfatbin": _relocatable_ptx},
    arch_families=("sm", "compute"),
    runtimes="cudart|cuda|nvrtc",
    libraries="cublas|cublasLt|cudnn|cufft|curand|cusolver|cusparse|nccl",
    functions=r"(cu(da|blas|dnn|fft|rand|solver|sparse)?|nccl|nvrtc)[A-Z]|_ZNK?(2at|3c10)4cuda",
    drivers=("libcuda.so*", "libcuda-*.so*", "libnvidia-ml*.so*", "libnvidia-ptxjitcompiler*.so*"),
    installed_by=_installed_by,
)
