"""The stand-in `torch/__init__.py` of the build sandbox, beside torch's cpp_extension and headers.

It answers what builds ask of torch, as the target platform's torch would on a host with its
GPUs. The real one takes gigabytes for each Python, and would report the wrong platform.
"""

from __future__ import annotations

import importlib
import os
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

from .stand_in import HERE, PLATFORM, PlaceholderFinder, StandIn

_BACKEND = PLATFORM["backend"]
# torch.cuda serves AMD's GPUs too.
_HAS_CUDA = _BACKEND in ("cuda", "hip")


def _module(name: str, **members: Any) -> ModuleType:
    module = sys.modules[f"torch.{name}"] = StandIn(f"torch.{name}")
    # With a path, `from module import name` reaches the finder of placeholders.
    vars(module).update({"__path__": [], **members})
    return module


def _always(value: object) -> Any:
    return lambda *_, **__: value


def _gpu_members(name: str, is_present: bool) -> dict[str, Any]:
    """Return what torch.cuda and torch.xpu have in common."""
    devices = [SimpleNamespace(**device) for device in PLATFORM["devices"] if is_present]

    def properties(device: Any = None) -> SimpleNamespace:
        if not devices:
            raise AssertionError(f"Torch not compiled with {name} enabled")
        return devices[device if isinstance(device, int) else 0]

    return {
        "_is_compiled": _always(is_present),
        "current_device": _always(0),
        "device_count": _always(len(devices)),
        "get_arch_list": _always(PLATFORM["archs"] if is_present else []),
        "get_device_name": lambda device=None: properties(device).name,
        "get_device_properties": properties,
        "init": _always(None),
        "is_available": _always(is_present),
        "is_initialized": _NO,
    }


def _capability(device: Any = None) -> tuple[int, int]:
    found = cuda.get_device_properties(device)
    return found.major, found.minor


def _is_bf16_supported(including_emulation: bool = True) -> bool:
    return _HAS_CUDA and (_BACKEND == "hip" or including_emulation or _capability() >= (8, 0))


def _nccl_members() -> dict[str, Any]:
    if _BACKEND != "cuda" or "nccl" not in PLATFORM["pins"]:
        return {}
    return {"version": _always(tuple(PLATFORM["pins"]["nccl"][:3]))}


def _cudnn_members() -> dict[str, Any]:
    if not _HAS_CUDA:
        return {"version": _always(None)}
    if _BACKEND != "cuda" or "cudnn" not in PLATFORM["pins"]:
        return {}
    major, minor, patch = PLATFORM["pins"]["cudnn"][:3]
    return {"version": _always(major * (10000 if major >= 9 else 1000) + minor * 100 + patch)}


_NO, _YES = _always(False), _always(True)

version = importlib.import_module("torch.version")
# Older releases lack some of these names, and builds tell releases apart by that.
vars(version).update({k: v for k, v in PLATFORM["version"].items() if hasattr(version, k)})
__version__ = importlib.import_module("torch.torch_version").__version__
compiled_with_cxx11_abi = _always(PLATFORM["_C"]["_GLIBCXX_USE_CXX11_ABI"])

_C = _module("_C", _cuda_getArchFlags=_always(" ".join(PLATFORM["archs"])), **PLATFORM["_C"])
__config__ = _module(
    "__config__",
    # Every build of torch for Linux uses OpenMP.
    parallel_info=_always("ATen parallel backend: OpenMP\n"),
    show=_always(f"PyTorch {__version__}\n"),
)
_utils_internal = _module(
    "_utils_internal", get_file_path=lambda *parts: os.path.join(os.path.dirname(HERE), *parts)
)
cuda = _module(
    "cuda",
    get_device_capability=_capability,
    is_bf16_supported=_is_bf16_supported,
    nccl=_module("cuda.nccl", **_nccl_members()),
    **_gpu_members("CUDA", _HAS_CUDA),
)
xpu = _module("xpu", **_gpu_members("XPU", _BACKEND == "xpu"))
mps = _module("mps", is_available=_NO)
distributed = _module(
    "distributed",
    is_available=_YES,
    is_gloo_available=_YES,
    is_initialized=_NO,
    is_mpi_available=_NO,
    is_nccl_available=_always(_HAS_CUDA),
)
backends = _module(
    "backends",
    cuda=_module("backends.cuda", is_built=_always(_HAS_CUDA)),
    cudnn=_module("backends.cudnn", is_available=_always(_HAS_CUDA), **_cudnn_members()),
    mkl=_module("backends.mkl", is_available=_YES),
    mkldnn=_module("backends.mkldnn", is_available=_YES),
    mps=_module("backends.mps", is_available=_NO, is_built=_NO),
    openmp=_module("backends.openmp", is_available=_YES),
)
utils = _module(
    "utils",
    __path__=[os.path.join(HERE, "utils")],
    cmake_prefix_path=os.path.join(HERE, "share/cmake"),
)

sys.modules[__name__].__class__ = StandIn
sys.meta_path.append(PlaceholderFinder())
