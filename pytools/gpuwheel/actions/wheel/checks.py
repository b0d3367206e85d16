"""The checks of a wheel's binaries that need no knowledge of its build.

The audit refuses a wheel for its first fault, and `pytools verify` lists them all.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag

from gpuwheel.actions.wheel.binaries import Binary
from gpuwheel.actions.wheel.modules import module_faults
from gpuwheel.actions.wheel.own_symbols import undefined_symbol_faults

ADD_SOURCES = "Add the missing sources or deps to the extension, for this config too."
_FIX_RUNPATH = "Its users will not have that. A RUNPATH must start with $ORIGIN. Check linkopts."
_LEAVE_DRIVER_OUT = "Leave it out of the wheel. To link it, depend on @gpuwheel//:cuda_driver."
_RENAME_MODULE = (
    "A module's file must be named for its PyInit_ function and for the wheel's tag. In setup.py, "
    "an abi3 tag needs `py_limited_api=True` on each Extension."
)


@dataclass(frozen=True)
class Fault:
    #: One of archive, name, record, tag, runpath, library, driver and label.
    kind: str
    message: str
    #: What the wheel's builder should do about it.
    hint: str = ""


def binary_faults(
    binaries: Sequence[Binary], tags: Iterable[Tag], requires_python: SpecifierSet, is_rocm: bool
) -> Iterator[Fault]:
    for binary in binaries:
        if folders := ", ".join(f"'{folder}'" for folder in binary.foreign_runpaths):
            yield Fault("runpath", f"{binary.name} looks for libraries in {folders}", _FIX_RUNPATH)
        if binary.is_driver:
            message = f"{binary.name} is a driver or its stub, and only the host's own can work"
            yield Fault("driver", message, _LEAVE_DRIVER_OUT)
    for message in module_faults(binaries, tags, requires_python):
        yield Fault("tag", message, _RENAME_MODULE)
    for message in undefined_symbol_faults(binaries) if is_rocm else ():
        yield Fault("library", message, ADD_SOURCES)
