"""Becomes `torch/__init__.py` on the build machine, beside torch's own cpp_extension and headers.

It answers what builds ask of torch, as the target platform's torch would on a machine with its
GPUs. The real one takes gigabytes for each Python, and would report the wrong platform.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from types import ModuleType, SimpleNamespace
from typing import Any

_HERE = os.path.dirname(__file__)
with open(os.path.join(_HERE, "platform.json"), encoding="utf-8") as _stream:
    _PLATFORM = json.load(_stream)


def _lack(name: str) -> AttributeError:
    return AttributeError(f"{name} is not in the torch that gpuwheel gives to builds")


def __getattr__(name: str) -> Any:
    raise _lack(f"torch.{name}")


def _module(name: str, **members: Any) -> ModuleType:
    def missing(member: str) -> Any:
        raise _lack(f"torch.{name}.{member}")

    module = sys.modules[f"torch.{name}"] = ModuleType(f"torch.{name}")
    vars(module).update(members, __getattr__=missing)
    return module


def _always(value: object) -> Any:
    return lambda *_, **__: value


def _device(index: Any = None, device: Any = None) -> SimpleNamespace:
    """The machine has one GPU of each architecture."""
    if not _DEVICES:
        raise AssertionError("Torch not compiled with CUDA enabled")
    return _DEVICES[next((n for n in (index, device) if isinstance(n, int)), 0)]


def _capability(*arguments: Any, **options: Any) -> tuple[int, int]:
    found = _device(*arguments, **options)
    return found.major, found.minor


_DEVICES = [SimpleNamespace(**device) for device in _PLATFORM["devices"]]
_ARCHS = _PLATFORM["archs"]
_HAS_GPU = _always(bool(_DEVICES))
_NO = _always(False)

version = importlib.import_module("torch.version")
vars(version).update(_PLATFORM["version"])
__version__ = importlib.import_module("torch.torch_version").__version__
compiled_with_cxx11_abi = _always(_PLATFORM["_C"]["_GLIBCXX_USE_CXX11_ABI"])

_C = _module("_C", _cuda_getArchFlags=_always(" ".join(_ARCHS)), **_PLATFORM["_C"])
__config__ = _module(
    "__config__",
    # Every build of torch for Linux uses OpenMP.
    parallel_info=_always("ATen parallel backend: OpenMP\n"),
    show=_always(f"PyTorch {__version__}\n"),
)
cuda = _module(
    "cuda",
    _is_compiled=_HAS_GPU,
    current_device=_always(0),
    device_count=_always(len(_DEVICES)),
    get_arch_list=_always(_ARCHS),
    get_device_capability=_capability,
    get_device_name=lambda *arguments, **options: _device(*arguments, **options).name,
    get_device_properties=_device,
    is_available=_HAS_GPU,
)
xpu = _module("xpu", _is_compiled=_NO, get_arch_list=_always([]), is_available=_NO)
distributed = _module("distributed", is_available=_NO)
backends = _module(
    "backends",
    __path__=[],
    cuda=_module("backends.cuda", is_built=_HAS_GPU),
    cudnn=_module("backends.cudnn", is_available=_NO, version=_always(None)),
    mps=_module("backends.mps", is_available=_NO, is_built=_NO),
    openmp=_module("backends.openmp", is_available=_always(True)),
)
utils = _module(
    "utils",
    __path__=[os.path.join(_HERE, "utils")],
    cmake_prefix_path=os.path.join(_HERE, "share/cmake"),
)
