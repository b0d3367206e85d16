"""Check a wheel's binaries against its label, and find the platform tags that they earn."""

import re
from pathlib import Path

from elftools.elf.elffile import ELFFile

from gpuwheel.errors import VerificationError
from gpuwheel.wheel import manylinux
from gpuwheel.wheel.binaries import (
    ABI_SUFFIX,
    TORCH_LIBRARIES,
    backs_label,
    binary_members,
    foreign_runpaths,
    is_driver,
    open_elf,
)
from gpuwheel.wheel.device_code import architectures, compiled_by
from gpuwheel.wheel.linking import (
    calls_python,
    defines,
    needed_libraries,
    soname,
    unresolvable_symbols,
)
from gpuwheel.wheel.request import Request


def check_binaries(
    wheel: Path, request: Request, python_tag: str, abi_tag: str
) -> tuple[list[str], list[str]]:
    """Return the names of the members that are host binaries, and their architectures."""
    names = []
    archs: set[str] = set()
    sdks: set[str] = set()
    libraries: set[str] = set()
    for name, data in binary_members(wheel):
        elf = open_elf(name, data)
        names.append(name)
        _check_runpath(name, elf)
        if is_driver(name, soname(elf)):
            raise VerificationError(
                f"{name} is a driver or its stub, and only the machine's own can work.\n"
                "  Leave it out of the wheel. To link it, depend on @gpuwheel//:cuda_driver."
            )
        if name in request.extensions:
            _check_import(name, elf, request)
        oldest = request.extensions.get(name)
        if request.from_source and abi_tag == "abi3" and name.endswith(".abi3.so"):
            oldest = "3." + python_tag.removeprefix("cp3").partition(".")[0]
        if oldest:
            from gpuwheel.wheel.abi3 import check_abi3  # slow to import

            check_abi3(name, elf, oldest)
        archs |= architectures(elf)
        sdks |= compiled_by(elf)
        libraries |= {soname(elf), *needed_libraries(elf)}
    # A repacked wheel, or a project's own, may hold prebuilt device code beside ours.
    if set(request.archs) != (archs if request.pyproject else archs & set(request.archs)):
        raise VerificationError(
            f"the {request.config} wheel should hold device code for {_listed(request.archs)}, "
            f"and holds it for {_listed(archs)}.\n"
            "  Its device sources must define a kernel, and architectures belong in --arch or a "
            "library's `archs`, not in copts."
        )
    if request.sdk and (sdks or request.archs) and sdks != {request.sdk}:
        raise VerificationError(
            f"the wheel would be labelled {request.config}, but {_listed(sdks)} compiled it, not "
            f"{request.sdk}.\n  Lock that config again: `pytools lock --refresh={request.config}`."
        )
    known = [arch for arch in request.known_archs if arch in archs]
    if request.known_archs and not backs_label(known, libraries, request.runtime_libraries):
        raise VerificationError(
            f"the wheel would be labelled {request.config}, and has neither device code for it nor "
            "a use of its runtime.\n  Leave that config out of the wheel's `configs`."
        )
    return names, known + sorted(archs - set(known))


def platform_tags(wheel: Path, request: Request) -> list[str]:
    """The manylinux tag of the oldest glibc that auditwheel allows, and its older spellings."""
    provided = request.runtime_libraries + request.provided_libraries
    earned = manylinux.Earned(wheel, provided + (TORCH_LIBRARIES if request.torch else []))
    if not earned.policy:
        raise VerificationError(
            f"the wheel needs {_listed(earned.missing)}, which its users may not have.\n"
            "  Add the library to gpu_wheel's deps and give the extension an $ORIGIN RUNPATH to "
            "it, or link a static build of it.\n"
            "  For a repacked_wheel, list it in `bundle`, or in `provided_libraries`.\n"
            "  For a project's own build, add its package to `conda`, from which it is bundled."
            if earned.missing
            else "the wheel earns no manylinux tag: it needs symbols or processor instructions "
            "that manylinux does not promise. Check copts and linkopts."
        )
    policy = min(earned.policy, manylinux.policy_for(request.glibc))
    if request.manylinux == "2014" and policy < (limit := manylinux.policy_for("2.17")):
        newer = earned.beyond(limit)
        cause = f"needs {_listed(newer)}" if newer else f"has a runtime for glibc {request.glibc}"
        raise VerificationError(
            f"the wheel earns {policy.name}, and not manylinux2014: it {cause}.\n"
            "  Replace the prebuilt library that needs this, or leave out --manylinux."
        )
    return sorted([policy.name, *policy.aliases])


def _check_runpath(name: str, elf: ELFFile) -> None:
    if folders := foreign_runpaths(elf):
        raise VerificationError(
            f"{name} looks for libraries in '{folders[0]}', which its users will not have.\n"
            "  A RUNPATH must start with $ORIGIN. Check linkopts."
        )


def _check_import(name: str, elf: ELFFile, request: Request) -> None:
    """Catch a wrong module name, and a source file or library that was left out of the link."""
    with_torch = bool(request.torch)
    path, has_abi_suffix = re.subn(ABI_SUFFIX + "$", "", name)
    entry = "PyInit_" + path.removesuffix("/__init__").rpartition("/")[2]
    # A library of torch operators that never calls Python is loaded, and not imported.
    # setuptools gives the suffix also to libraries for ctypes.
    is_module = calls_python(elf) or not (with_torch or request.from_source)
    if has_abi_suffix and is_module and not defines(elf, entry):
        raise VerificationError(
            f"{name} could not be imported: it does not define {entry}.\n"
            "  The end of `module` must be the name in PYBIND11_MODULE, whose source belongs in "
            "the extension's `srcs`. For a library that is not a module, set `abi_suffix = False`."
        )
    # torch loads libraries globally, so a torch extension may take symbols from any.
    if not with_torch and (missing := unresolvable_symbols(elf)):
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise VerificationError(
            f"{name} could not be imported: nothing defines {_listed(missing[:5])}{more}.\n"
            "  Add the missing sources or deps to the extension, for this config too."
        )


def _listed(names: set[str] | list[str]) -> str:
    return ", ".join(sorted(names)) or "none"
