"""Refuse a wheel that was built for an accelerator's config and has no device code."""

import re
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.wheel.binaries import Binary, binary_members
from gpuwheel.common.safe_archives import open_zip
from gpuwheel.common.words import listed

_DEVICE_SOURCES = (".cu", ".hip")
_COMMENT = re.compile(r"(^|\s)#.*")
# A list that is written out as empty declares nothing.
_DECLARES_EXTENSIONS = re.compile(r"""ext_modules(?!["']?\s*[=:]\s*\[\s*\]\s*[,)}])""")
_LOOKS_FOR_GPU = re.compile(
    r"is_available|device_count|get_device_|getDeviceCount|torch\.version\.(cuda|hip)"
    r"|nvidia-smi|nvml|libcuda|/dev/(nvidia|kfd)|/proc/driver/nvidia|lspci"
    r"|(rocm|amd)-smi|rocminfo|rocm_agent_enumerator"
    r"|(CUDA|ROCM|HIP)_(HOME|PATH|ROOT)|/usr/local/cuda|/opt/rocm"
    r"""|[(\[]\s*["'](nvcc|hipcc)\b(?!["']\s*\]\s*(\+?=|\.))"""
)
_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*|.*)", re.MULTILINE)


@dataclass
class NoDeviceCode(Exception):
    """The wheel does not earn the label of its config."""

    hint: str


def check_built(project: Path, wheel: Path, request: BuildRequest) -> list[str]:
    """Return warnings, or raise NoDeviceCode if the build has fallen back to the CPU."""
    # A project that is known to be pure is built under cpu, whichever config was asked for.
    if not (request.archs or request.pure):
        return []
    if binaries := [
        Binary.read(name, data) for name, data in binary_members(wheel, request.platform)
    ]:
        if request.archs and not any(b.archs or request.vendor in b.vendors for b in binaries):
            raise NoDeviceCode(
                f"A wheel labelled {request.config} must have some, or use that vendor's runtime. "
                "If the project has a switch for it, set that with --env NAME=VALUE. "
                "Otherwise build for cpu."
            )
        return []
    unbuilt = _unbuilt_kernels(project, wheel)
    if not unbuilt:
        return []
    names = listed(unbuilt, most=1)
    if request.archs and (probe := _gpu_probe(project)):
        raise NoDeviceCode(
            f"Its setup.py can declare extensions and looks for a GPU or an SDK ({probe}), but did "
            f"not build {names}. If the project has a switch for that, set it with "
            "--env NAME=VALUE. Otherwise build for cpu."
        )
    return [
        f"the project did not build {names}, so its wheel is pure and has no config's label. "
        "If it has a switch for its kernels, set that with --env NAME=VALUE."
    ]


def _unbuilt_kernels(project: Path, wheel: Path) -> list[str]:
    """Return the device sources of a pure wheel's project, unless the wheel ships some."""
    # Sources that are shipped are compiled on use.
    with open_zip(wheel) as archive:
        if any(name.endswith(_DEVICE_SOURCES) for name in archive.namelist()):
            return []
    sources = (path for path in project.rglob("*") if path.suffix in _DEVICE_SOURCES)
    return sorted(str(path.relative_to(project)) for path in sources)


def _gpu_probe(project: Path) -> str | None:
    """Return the words by which a setup.py that can declare extensions looks for a GPU or SDK.

    Without them, the project is pure on every host, and so by design.
    """
    setup = project / "setup.py"
    if not setup.is_file() or not _DECLARES_EXTENSIONS.search(_code(setup)):
        return None
    scripts = [setup]
    for script in scripts:  # It grows by the project's modules that each imports.
        code = _code(script)
        if probe := _LOOKS_FOR_GPU.search(code):
            return probe[0].lstrip("([\"' \n")
        scripts += [path for path in _imported(code, project, script) if path not in scripts]
    return None


def _code(script: Path) -> str:
    return _COMMENT.sub("", script.read_text(encoding="utf-8", errors="replace"))


def _imported(code: str, project: Path, script: Path) -> list[Path]:
    """Return the project's own files that the script's import statements may name."""
    modules = []
    for package, names in _IMPORT.findall(code):
        modules += [package, *(f"{package}.{name}" for name in re.findall(r"[\w.]+", names))]
    paths = [module.strip(".").replace(".", "/") for module in modules if module.strip(".")]
    files = [
        folder / f"{path}{ending}"
        for folder in (project, script.parent)
        for path in paths
        for ending in (".py", "/__init__.py")
    ]
    return [file for file in dict.fromkeys(files) if file.is_file()]
