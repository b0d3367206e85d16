"""The `torch/__init__.py` of a build that needs the whole torch.

It loads the real release from a folder of its own, and lays the platform's answers over it. torch
then seems to be in this folder, which has the same headers and link stubs as the stand-in's.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import sys
from typing import Any

from .answers import ANSWERS, BACKEND, HAS_CUDA, HERE, PLATFORM, always, set_versions

_REAL = PLATFORM["whole"]
#: The modules of torch that describe the platform to a build.
_DESCRIBERS = (*ANSWERS, "torch.utils.collect_env")


def _load() -> Any:
    spec: Any = importlib.util.spec_from_file_location("torch", f"{_REAL}/__init__.py")
    # An import gives whatever is in `sys.modules` when it ends.
    torch = sys.modules["torch"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(torch)
    return torch


def _for_the_build(answer: Any, real: Any) -> Any:
    """Return a function that gives the answer, but to the parts of torch that compute.

    Those would turn to a GPU or a runtime that the sandbox lacks.
    """

    @functools.wraps(real)
    def choose(*arguments: Any, **options: Any) -> Any:
        caller = sys._getframe(1)
        computes = caller.f_code.co_filename.startswith(_REAL + os.sep)
        if computes and caller.f_globals.get("__name__") not in _DESCRIBERS:
            return real(*arguments, **options)
        return answer(*arguments, **options)

    return choose


def _lay_over(name: str, members: dict[str, Any]) -> None:
    """Replace those members that the release has."""
    module = sys.modules.get(name)
    for member, answer in members.items():
        if module and hasattr(module, member):
            real = getattr(module, member)
            setattr(module, member, _for_the_build(answer, real) if callable(answer) else answer)


def _accelerator_members(torch: Any) -> dict[str, Any]:
    kind = "cuda" if HAS_CUDA else "xpu"
    return {
        "current_accelerator": always(None if BACKEND == "cpu" else torch.device(kind)),
        "device_count": ANSWERS[f"torch.{kind}"]["device_count"],
        "is_available": always(BACKEND != "cpu"),
    }


def _with_platform_settings(text: str) -> str:
    """Correct the build settings in the text of `torch.__config__.show()`."""
    is_on = dict.fromkeys(["CUDA", "CUDNN", "CUSPARSELT"], BACKEND == "cuda")
    is_on.update(NCCL=HAS_CUDA, ROCM=BACKEND == "hip", XPU=BACKEND == "xpu")
    for name, value in is_on.items():
        others = "OFF|0" if value else "ON|1"
        text = re.sub(f" USE_{name}=({others}),", f" USE_{name}={'ON' if value else 'OFF'},", text)
    if BACKEND == "cuda":
        return re.sub(r"(?<= CUDA_VERSION=)[^,]*", PLATFORM["version"]["cuda"], text)
    return re.sub(r" (CUDA_FLAGS|CUDA_VERSION|CUDNN_VERSION)=.*?,(?= \w+=)", "", text)


def _move_here(torch: Any) -> None:
    """Make the paths from which builds find headers and libraries lead to this folder."""
    torch.__file__, torch.__spec__ = __file__, __spec__
    torch._C.__file__ = os.path.join(HERE, os.path.basename(torch._C.__file__))
    torch.__path__.insert(0, HERE)
    # cpp_extension takes its folders from its own path.
    torch.utils.__path__.insert(0, os.path.join(HERE, "utils"))


def _set_up() -> None:
    torch = _load()
    set_versions()
    for name, members in ANSWERS.items():
        _lay_over(name, members)
    _lay_over("torch.accelerator", _accelerator_members(torch))
    show = torch.__config__.show
    _lay_over("torch.__config__", {"show": lambda: _with_platform_settings(show())})
    _move_here(torch)


_set_up()
