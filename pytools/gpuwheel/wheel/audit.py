"""Check a wheel's binaries against its label, and find the platform tags that they earn."""

import fnmatch
import io
import logging
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.wheel_abi import analyze_wheel_abi
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from gpuwheel.errors import VerificationError
from gpuwheel.wheel.device_code import architectures, compiled_by
from gpuwheel.wheel.linking import (
    HEADER_SIZE,
    ORIGIN,
    calls_python,
    defines,
    is_host_binary,
    needed_libraries,
    runpath,
    soname,
    unresolvable_symbols,
)
from gpuwheel.wheel.request import Request

_2014 = "manylinux_2_17_x86_64"
_TORCH_LIBRARIES = ["libc10*.so", "libtorch*.so"]

# It warns of each library that it cannot find. `platform_tags` reports those that matter.
logging.getLogger("auditwheel").setLevel(logging.ERROR)


def has_binaries(wheel: Path) -> bool:
    return any(_binaries(wheel))


def check_binaries(
    wheel: Path, request: Request, python_tag: str, abi_tag: str
) -> tuple[list[str], list[str]]:
    """Return the names of the members that are host binaries, and their architectures."""
    names = []
    archs: set[str] = set()
    sdks: set[str] = set()
    libraries: set[str] = set()
    for name, elf in _binaries(wheel):
        names.append(name)
        _check_runpath(name, elf)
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
    runtime = any(fnmatch.filter(libraries, glob) for glob in request.runtime_libraries)
    if request.known_archs and not (known or runtime):
        raise VerificationError(
            f"the wheel would be labelled {request.config}, and has neither device code for it nor "
            "a use of its runtime.\n  Leave that config out of the wheel's `configs`."
        )
    return names, known + sorted(archs - set(known))


def platform_tags(wheel: Path, request: Request) -> list[str]:
    """The manylinux tag of the oldest glibc that auditwheel allows, and its older spellings."""
    provided = request.runtime_libraries + request.provided_libraries
    provided += _TORCH_LIBRARIES if request.torch else []
    result = analyze_wheel_abi(
        Libc.GLIBC,
        Architecture.x86_64,
        wheel.resolve(),
        frozenset(provided),
        disable_isa_ext_check=False,
        allow_graft=False,
        # The build machine's libraries must not count.
        args_ldpaths="",
    )
    policies = result.policies
    if result.overall_policy == policies.linux:
        missing = set.intersection(
            *(set(refs.libs) for refs in result.external_refs.values() if refs.policy.priority)
        )
        raise VerificationError(
            f"the wheel needs {_listed(missing)}, which its users may not have.\n"
            "  Add the library to gpu_wheel's deps and give the extension an $ORIGIN RUNPATH to "
            "it, or link a static build of it.\n"
            "  For a repacked_wheel, list it in `bundle`, or in `provided_libraries`.\n"
            "  For a project's own build, add its package to `conda`, from which it is bundled."
            if missing
            else "the wheel earns no manylinux tag: it needs symbols or processor instructions "
            "that manylinux does not promise. Check copts and linkopts."
        )
    runtime = policies.get_policy_by_name(f"manylinux_{request.glibc.replace('.', '_')}_x86_64")
    policy = min(result.overall_policy, runtime)
    if request.manylinux == "2014" and policy < (limit := policies.get_policy_by_name(_2014)):
        needed = {version for versions in result.versioned_symbols.values() for version in versions}
        known = {f"{k}_{v}" for k, vs in limit.symbol_versions.items() for v in vs}
        newer = {v for v in needed - known if v.partition("_")[0] in limit.symbol_versions}
        cause = f"needs {_listed(newer)}" if newer else f"has a runtime for glibc {request.glibc}"
        raise VerificationError(
            f"the wheel earns {policy.name}, and not manylinux2014: it {cause}.\n"
            "  Replace the prebuilt library that needs this, or leave out --manylinux."
        )
    return sorted([policy.name, *policy.aliases])


def _binaries(wheel: Path) -> Iterator[tuple[str, ELFFile]]:
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                header = member.read(HEADER_SIZE)
            if is_host_binary(header):
                yield name, _open_elf(name, archive.read(name))


def _open_elf(name: str, data: bytes) -> ELFFile:
    try:
        elf = ELFFile(io.BytesIO(data))
        list(elf.iter_sections())
    except ELFError as error:
        raise VerificationError(
            f"{name} is a damaged ELF file ({error}). Replace or drop it."
        ) from error
    return elf


def _check_runpath(name: str, elf: ELFFile) -> None:
    for folder in runpath(elf):
        if not folder.startswith(ORIGIN):
            raise VerificationError(
                f"{name} looks for libraries in '{folder}', which its users will not have.\n"
                "  A RUNPATH must start with $ORIGIN. Check linkopts."
            )


def _check_import(name: str, elf: ELFFile, request: Request) -> None:
    """Catch a wrong module name, and a source file or library that was left out of the link."""
    with_torch = bool(request.torch)
    path, has_abi_suffix = re.subn(r"\.(cpython-[^/]*|abi3)\.so$", "", name)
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
