"""What the target platform's torch answers on a host with its GPUs.

The stand-in has these answers alone, and the whole torch has them in place of its own.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from typing import Any, NoReturn

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "platform.json"), encoding="utf-8") as _stream:
    PLATFORM = json.load(_stream)

BACKEND = PLATFORM["backend"]
# torch.cuda serves AMD's GPUs too.
HAS_CUDA = BACKEND in ("cuda", "hip")


def always(value: object) -> Any:
    return lambda *_, **__: value


_NO, _YES = always(False), always(True)


def _warn(text: str) -> None:
    with open(PLATFORM["warnings"], "a", encoding="utf-8") as stream:
        stream.write(f"{text}\n")


def _unknown(what: str) -> NoReturn:
    """Refuse a question that the whole torch cannot answer either."""
    text = f"the build asked torch for {what}"
    # The user sees this only if the build goes on, and so has caught the error.
    _warn(f"{text}, got an error, and went on.")
    raise AttributeError(text)


class _Device:
    """The properties of a GPU that follow from its architecture."""

    def __init__(self, properties: dict[str, Any]) -> None:
        vars(self).update(properties)

    def __repr__(self) -> str:
        return f"DeviceProperties({vars(self)})"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        _unknown(f"a GPU's {name}, which only a real GPU has")


def _gpu_members(name: str, is_present: bool) -> dict[str, Any]:
    """Return what torch.cuda and torch.xpu have in common."""
    devices = [_Device(device) for device in PLATFORM["devices"] if is_present]

    def init() -> None:
        if not devices:
            raise AssertionError(f"Torch not compiled with {name} enabled")

    def current_device() -> int:
        init()
        return 0

    def properties(device: Any = None) -> _Device:
        init()
        # It is a number, or a string or torch.device like cuda:1.
        index = device if isinstance(device, int) else int(str(device).partition(":")[2] or 0)
        if index >= len(devices):
            raise AssertionError("Invalid device id")
        return devices[max(index, 0)]

    return {
        "_is_compiled": always(is_present),
        "current_device": current_device,
        "device_count": always(len(devices)),
        "get_arch_list": always(PLATFORM["archs"] if is_present else []),
        "get_device_name": lambda device=None: properties(device).name,
        "get_device_properties": properties,
        "init": init,
        "is_available": always(is_present),
        "is_initialized": _NO,
    }


_CUDA = _gpu_members("CUDA", HAS_CUDA)


def _capability(device: Any = None) -> tuple[int, int]:
    found = _CUDA["get_device_properties"](device)
    return found.major, found.minor


def _is_bf16_supported(including_emulation: bool = True) -> bool:
    return HAS_CUDA and (BACKEND == "hip" or including_emulation or _capability() >= (8, 0))


def _library_version(name: str, of_pin: Any) -> dict[str, Any]:
    """Return the `version` of NCCL or cuDNN, or nothing if the whole torch has to be asked."""

    def pinned() -> Any:
        version = of_pin(*PLATFORM["pins"][name][:3])
        if PLATFORM["pins_cuda"] != PLATFORM["version"]["cuda"]:
            _warn(
                f"the build asked torch for the version of {name}, and got {version}, that of its "
                f"CUDA {PLATFORM['pins_cuda']} build. A `torch-index` gives the config's own."
            )
        return version

    if BACKEND == "cuda" and name in PLATFORM["pins"]:
        return {"version": pinned}
    if BACKEND == "hip" and PLATFORM["is_derived"]:
        what = f"the version of ROCm's {name}, which only a torch from a `torch-index` has"
        return {"version": lambda: _unknown(what)}
    return {}


def _no_nccl() -> NoReturn:
    raise AttributeError("module 'torch._C' has no attribute '_nccl_version'")


def _cudnn_number(major: int, minor: int, patch: int) -> int:
    return major * (10000 if major >= 9 else 1000) + minor * 100 + patch


_NCCL = _library_version("nccl", lambda *parts: parts) if HAS_CUDA else {"version": _no_nccl}
_CUDNN = _library_version("cudnn", _cudnn_number) if HAS_CUDA else {"version": always(None)}

#: A module -> its members. Each comes after its parent.
ANSWERS: dict[str, dict[str, Any]] = {
    "torch": {"compiled_with_cxx11_abi": always(PLATFORM["_C"]["_GLIBCXX_USE_CXX11_ABI"])},
    "torch._C": {
        "_cuda_getArchFlags": always(" ".join(PLATFORM["archs"])),
        "_has_cuda": HAS_CUDA,
        "_has_cudnn": HAS_CUDA,
        "_has_xpu": BACKEND == "xpu",
        **PLATFORM["_C"],
    },
    "torch._utils_internal": {
        "get_file_path": lambda *parts: os.path.join(os.path.dirname(HERE), *parts)
    },
    "torch.backends": {},
    "torch.backends.cuda": {"is_built": always(HAS_CUDA)},
    "torch.backends.cudnn": {"is_available": always(HAS_CUDA), **_CUDNN},
    "torch.backends.cusparselt": {} if BACKEND == "cuda" else {"is_available": _NO},
    "torch.backends.mkl": {"is_available": _YES},
    "torch.backends.mkldnn": {"is_available": _YES},
    "torch.backends.mps": {"is_available": _NO, "is_built": _NO},
    "torch.backends.openmp": {"is_available": _YES},
    "torch.cuda": {
        "get_device_capability": _capability,
        "is_bf16_supported": _is_bf16_supported,
        **_CUDA,
    },
    "torch.cuda.nccl": _NCCL,
    "torch.distributed": {
        "is_available": _YES,
        "is_gloo_available": _YES,
        "is_initialized": _NO,
        "is_mpi_available": _NO,
        "is_nccl_available": always(HAS_CUDA),
        "is_xccl_available": always(BACKEND == "xpu"),
    },
    "torch.mps": {"is_available": _NO},
    "torch.utils": {"cmake_prefix_path": os.path.join(HERE, "share/cmake")},
    "torch.xpu": _gpu_members("XPU", BACKEND == "xpu"),
}


def set_versions() -> None:
    """Give torch and its own version modules the platform's versions."""
    version = importlib.import_module("torch.version")
    # Older releases lack some of these names, and builds tell releases apart by that.
    vars(version).update({k: v for k, v in PLATFORM["version"].items() if hasattr(version, k)})
    comparable = importlib.import_module("torch.torch_version")
    for module in (comparable, sys.modules["torch"]):
        vars(module)["__version__"] = comparable.TorchVersion(version.__version__)
