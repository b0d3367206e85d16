"""The stand-in `torch/__init__.py` of the build sandbox, beside torch's cpp_extension and headers.

It has only the platform's answers, which are all that most builds ask for. The whole torch takes
gigabytes for each Python.
"""

from __future__ import annotations

import os
import sys
from typing import Any

from .answers import ANSWERS, HERE, PLATFORM, always, set_versions
from .stand_in import PartialText, PlaceholderFinder, StandIn

#: The first release that is known to have each name that older ones lack.
_SINCE = {
    "torch._C._has_xpu": [2, 4],
    "torch.backends.cusparselt": [2, 5],
    "torch.distributed.is_xccl_available": [2, 8],
    "torch.mps.is_available": [2, 5],
    "torch.xpu": [2, 4],
    "torch.xpu.get_arch_list": [2, 6],
}

# Every build of torch for Linux uses OpenMP.
_PARALLEL_INFO = PartialText(
    "torch.__config__.parallel_info()",
    known="ATen parallel backend: OpenMP\n",
    absent=["OpenMP not found", "TBB", "native thread pool"],
)


def _is_known(name: str) -> bool:
    return bool(PLATFORM["release"] >= _SINCE.get(name, []))


def _add_module(name: str, members: dict[str, Any]) -> None:
    if name not in sys.modules:
        parent, _, child = name.rpartition(".")
        sys.modules[name] = StandIn(name)
        setattr(sys.modules[parent], child, sys.modules[name])
        # With a path, `from module import name` reaches the finder of placeholders.
        sys.modules[name].__path__ = [os.path.join(HERE, "utils")] if child == "utils" else []
    for member, value in members.items():
        if _is_known(f"{name}.{member}"):
            setattr(sys.modules[name], member, value)


set_versions()
for _name in filter(_is_known, ANSWERS):
    _add_module(_name, ANSWERS[_name])
_add_module("torch.__config__", {"parallel_info": always(_PARALLEL_INFO)})

sys.modules[__name__].__class__ = StandIn
sys.meta_path.append(PlaceholderFinder())
