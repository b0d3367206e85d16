"""Check a wheel's binaries against its label, and find the platform tags that they earn."""

from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.tags import parse_tag

from gpuwheel.actions.wheel import manylinux, own_symbols
from gpuwheel.actions.wheel.binaries import TORCH_LIBRARIES, Binary, binary_members, open_elf
from gpuwheel.actions.wheel.checks import ADD_SOURCES, binary_faults
from gpuwheel.actions.wheel.request import FinishRequest
from gpuwheel.actions.wheel.stable_torch import check_stable_torch
from gpuwheel.common.errors import VerificationError
from gpuwheel.common.platforms import HOST


def check_binaries(
    wheel: Path, request: FinishRequest, python_tag: str, abi_tag: str, pythons: SpecifierSet
) -> tuple[list[str], list[str]]:
    """Return the names of the members that are host binaries, and their architectures."""
    binaries = [Binary.read(name, data) for name, data in binary_members(wheel, request.platform)]
    for binary in binaries:
        if binary.name in request.extensions:
            _check_entry_point(binary, request)
    tags = parse_tag(f"{python_tag}-{abi_tag}-any")
    for fault in binary_faults(binaries, tags, pythons, request.vendor == "rocm"):
        raise VerificationError(f"{fault.message}.\n  {fault.hint}")
    _check_symbols(binaries, request)
    if request.stable_torch:
        check_stable_torch(binaries, **request.stable_torch)
    stable = {name: oldest for name, oldest in request.extensions.items() if oldest}
    if request.from_source and abi_tag == "abi3":
        minor = min(int(tag.interpreter[3:] or 2) for tag in tags)
        stable |= {binary.name: f"3.{minor}" for binary in binaries if _claims_abi3(binary)}
    _check_stable_abi(wheel, request.platform, stable)
    return [binary.name for binary in binaries], _check_label(binaries, request)


def check_platform(wheel: Path, platform: str) -> None:
    """Refuse a cross-compiled wheel that has some binary only for this host."""
    if platform == HOST:
        return
    own = {Path(name).name for name, _ in binary_members(wheel, platform)}
    if foreign := [name for name, _ in binary_members(wheel, HOST) if Path(name).name not in own]:
        raise VerificationError(
            f"the wheel for {platform} holds {_listed(foreign)}, built for {HOST}.\n"
            f"  Give the project a build of that for {platform}, or leave the platform out."
        )


def platform_tags(wheel: Path, request: FinishRequest) -> list[str]:
    """Return the manylinux tag of the oldest glibc that auditwheel allows, and its aliases."""
    provided = request.runtime_libraries + request.provided_libraries
    provided += TORCH_LIBRARIES if request.torch_version else []
    earned = manylinux.ManylinuxAudit(wheel, request.platform, provided)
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
    policy = min(earned.policy, manylinux.policy_for(request.glibc, request.platform))
    limit = manylinux.policy_for("2.17", request.platform)
    if request.manylinux == "2014" and policy < limit:
        newer = earned.beyond(limit)
        cause = f"needs {_listed(newer)}" if newer else f"has a runtime for glibc {request.glibc}"
        raise VerificationError(
            f"the wheel earns {policy.name}, and not manylinux2014: it {cause}.\n"
            "  Replace the prebuilt library that needs this, or leave out --manylinux."
        )
    return sorted([policy.name, *policy.aliases])


def _check_entry_point(binary: Binary, request: FinishRequest) -> None:
    """Refuse one of our extensions whose module has another name than its file."""
    # A library of torch operators that never calls Python is loaded, and not imported.
    # setuptools gives the suffix also to libraries for ctypes.
    is_imported = binary.symbols.calls_python or not (request.torch_version or request.from_source)
    if binary.has_abi_suffix and is_imported and not binary.is_module:
        raise VerificationError(
            f"{binary.name} could not be imported: it does not define {binary.own_entry_point}.\n"
            "  The end of `module` must be the name in PYBIND11_MODULE, whose source belongs in "
            "the extension's `srcs`. For a library that is not a module, set `abi_suffix = False`."
        )


def _check_symbols(binaries: list[Binary], request: FinishRequest) -> None:
    """Catch a source file or library that was left out of a link."""
    # torch loads libraries globally, so a torch extension may take symbols from any.
    if request.torch_version:
        return
    for binary in (each for each in binaries if each.needs_only_versioned):
        missing = []
        if request.sysroot and (binary.is_module or binary.name in request.extensions):
            # The package may load another of its libraries globally first.
            outside = own_symbols.undefined_in_wheel(binary, binaries)
            loaded = manylinux.loaded_by_python(request.sysroot, request.platform)
            missing = sorted(set(outside) - loaded)
        elif binary.name in request.extensions:
            missing = binary.symbols.unversioned
        if missing:
            fault = own_symbols.nothing_defines(binary, missing)
            raise VerificationError(f"{fault}.\n  {ADD_SOURCES}")


def _claims_abi3(binary: Binary) -> bool:
    """Return whether every Python of an abi3 tag would load it."""
    return binary.suffix == ".abi3.so" or (binary.suffix == ".so" and binary.is_module)


def _check_stable_abi(wheel: Path, platform: str, oldest_pythons: dict[str, str]) -> None:
    if not oldest_pythons:
        return
    from gpuwheel.actions.wheel.abi3 import check_abi3  # slow to import

    for name, data in binary_members(wheel, platform):
        if name in oldest_pythons:
            check_abi3(name, open_elf(name, data), oldest_pythons[name])


def _check_label(binaries: list[Binary], request: FinishRequest) -> list[str]:
    """Refuse a wheel that does not earn its config's label. Return its architectures."""
    archs = {arch for binary in binaries for arch in binary.archs}
    sdks = {sdk for binary in binaries for sdk in binary.sdks}
    known = [arch for arch in request.known_archs if arch in archs]
    uses_runtime = any(request.vendor in binary.vendors for binary in binaries)
    # A project that compiles its kernels at run time, or has none, has no use for --arch.
    expected = set() if request.from_source and uses_runtime and not known else set(request.archs)
    # A repacked wheel, or a project's own, may hold prebuilt device code beside ours.
    if expected != (archs if request.pyproject else archs & expected):
        raise VerificationError(
            f"the {request.config} wheel should hold device code for {_listed(expected)}, "
            f"and holds it for {_listed(archs)}.\n"
            "  Its device sources must define a kernel, and architectures belong in --arch or a "
            "library's `archs`, not in copts."
        )
    if request.sdk and (sdks or expected) and sdks != {request.sdk}:
        raise VerificationError(
            f"the wheel would be labelled {request.config}, but {_listed(sdks)} compiled it, not "
            f"{request.sdk}.\n  Lock that config again: `pytools lock --refresh={request.config}`."
        )
    if sdks and request.runtime_conflict:
        raise VerificationError(f"{request.runtime_conflict}.\n  Choose another with --torch.")
    if request.known_archs and not (known or uses_runtime):
        raise VerificationError(
            f"the wheel would be labelled {request.config}, and has neither device code for it nor "
            "a use of its runtime.\n  Leave that config out of the wheel's `configs`."
        )
    return known + sorted(archs - set(known))


def _listed(names: set[str] | list[str]) -> str:
    return ", ".join(sorted(names)) or "none"
