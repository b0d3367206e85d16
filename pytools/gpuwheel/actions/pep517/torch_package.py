"""Install the stand-in torch, with the facts that it reports and its CMake package."""

import json
import re
from pathlib import Path
from typing import Any

from gpuwheel.actions.pep517.overlay import overlay, write
from gpuwheel.actions.pep517.sandbox import Sandbox

_INJECTED = Path(__file__).with_name("injected")
_PYBIND11_TAGS = ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI")


def add_torch(sandbox: Sandbox, torch: dict[str, Any], archs: list[str], site: Path) -> None:
    package = site / "torch"
    # The layout has put together its headers and libraries.
    overlay(sandbox.folder / "torch", package)
    write(package / "__init__.py", _injected_file("torch.py"))
    write(package / "stand_in.py", _injected_file("stand_in.py"))
    tags = dict(define.split("=") for define in torch["pybind11_defines"])
    version = f"{torch['version'].partition('+')[0]}+{torch['label']}"
    platform = {
        "archs": archs,
        "backend": _backend(torch),
        "devices": _devices(archs),
        "pins": _nvidia_pins(package / "METADATA"),
        "version": {"__version__": version, "cuda": None, "hip": None} | torch["reports"],
        "warnings": f"{sandbox.root}/warnings",
        "_C": {"_GLIBCXX_USE_CXX11_ABI": torch["cxx11_abi"]}
        | {f"_{name}": tags.get(name, "").strip('"') or None for name in _PYBIND11_TAGS},
    }
    write(package / "platform.json", json.dumps(platform))
    metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
    write(site / f"torch-{version}.dist-info/METADATA", metadata)
    _add_cmake_package(package / "share/cmake/Torch", torch)


def _injected_file(name: str) -> str:
    return (_INJECTED / name).read_text(encoding="utf-8")


def _backend(torch: dict[str, Any]) -> str:
    """Return torch's word for the platform: cpu, cuda, hip or xpu."""
    return next((name.partition("_")[2] for name in torch["libraries"]), "cpu")


def _nvidia_pins(metadata: Path) -> dict[str, list[int]]:
    """Return the versions of NVIDIA's libraries that the release requires, by names like `nccl`."""
    pin = r"^Requires-Dist: nvidia-([\w-]+?)(?:-cu\d+)? *\(?==(\d+(?:\.\d+)*)"
    found = re.findall(pin, metadata.read_text(encoding="utf-8"), re.MULTILINE)
    return {name: [int(part) for part in version.split(".")] for name, version in found}


def _devices(archs: list[str]) -> list[dict[str, object]]:
    """Return a GPU for each architecture, the newest first."""
    names = dict.fromkeys(arch.replace("compute_", "sm_") for arch in archs)
    return [_device(name) for name in reversed(names)]


def _device(arch: str) -> dict[str, object]:
    """Describe a GPU. sm_90a has the capability 9.0, and so has gfx90a."""
    cuda = re.fullmatch(r"sm_(\d+)(\d)\w?", arch)
    match = cuda or re.match(r"gfx(\d+)([0-9a-f])[0-9a-f]", arch)
    major, minor = (int(match[1]), int(match[2], 16)) if match else (0, 0)
    return {"name": arch, "gcnArchName": arch, "major": major, "minor": minor}


def _add_cmake_package(folder: Path, torch: dict[str, Any]) -> None:
    text = _injected_file("TorchConfig.cmake")
    for name, value in {
        "BACKEND": _backend(torch),
        "CXX_STANDARD": torch["cxx_standard"],
        "LIBRARIES": " ".join(["c10", "torch_cpu", *torch["libraries"]]),
        "STRING_ABI": int(torch["cxx11_abi"]),
    }.items():
        text = text.replace(f"@{name}@", str(value))
    write(folder / "TorchConfig.cmake", text)
    write(
        folder / "TorchConfigVersion.cmake",
        f"set(PACKAGE_VERSION {torch['version'].partition('+')[0]})\n"
        "if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)\n"
        "  set(PACKAGE_VERSION_COMPATIBLE TRUE)\n"
        "endif()\n",
    )
