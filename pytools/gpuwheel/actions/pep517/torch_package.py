"""Install a build's torch, with the facts that it reports and its CMake package."""

import json
import re
from pathlib import Path
from typing import Any

from gpuwheel.actions.pep517.overlay import open_folder, overlay, write
from gpuwheel.actions.pep517.sandbox import Sandbox

_INJECTED = Path(__file__).with_name("injected")
_PYBIND11_TAGS = ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI")
_UNANSWERED = "unanswered"


def add_torch(sandbox: Sandbox, torch: dict[str, Any], archs: list[str], site: Path) -> None:
    """Install the stand-in, or the whole torch if that is among the sandbox's inputs."""
    package = site / "torch"
    # The layout has put together its headers and libraries.
    overlay(sandbox.folder / "torch", package)
    whole = _add_whole_torch(sandbox, site) if has_whole_torch(sandbox) else None
    write(package / "__init__.py", _injected_file("whole.py" if whole else "torch.py"))
    for name in ("answers.py", "callers.py", "stand_in.py"):
        write(package / name, _injected_file(name))
    release, _, own_label = torch["version"].partition("+")
    version = f"{release}+{torch['label']}"
    platform = {
        "archs": archs,
        "backend": _backend(torch),
        "devices": _devices(archs),
        "is_derived": not own_label,
        "pins": _nvidia_pins(package / "METADATA"),
        "pins_cuda": torch["cuda"],
        "release": [int(number) for number in re.findall(r"\d+", release)[:2]],
        "unanswered": f"{sandbox.root}/{_UNANSWERED}",
        "version": {"__version__": version, "cuda": None, "hip": None} | torch["reports"],
        "warnings": f"{sandbox.root}/warnings",
        "whole": whole,
        "_C": {"_GLIBCXX_USE_CXX11_ABI": torch["cxx11_abi"]} | _pybind11_tags(package, torch),
    }
    write(package / "platform.json", json.dumps(platform))
    metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
    write(site / f"torch-{version}.dist-info/METADATA", metadata)
    _add_cmake_package(package / "share/cmake/Torch", torch)


def has_whole_torch(sandbox: Sandbox) -> bool:
    return (sandbox.folder / "inputs/whole-torch").exists()


def unanswered_question(sandbox: Sandbox) -> str | None:
    """Return the first thing that the build has asked of the stand-in in vain, if any."""
    path = sandbox.folder / _UNANSWERED
    return path.read_text(encoding="utf-8").partition("\n")[0] if path.exists() else None


def _add_whole_torch(sandbox: Sandbox, site: Path) -> str:
    """Install the real release and its requirements apart, and return the package's folder."""
    prefix = sandbox.folder / "whole-torch"
    # Its libraries find their requirements' by relative paths, some of them in the prefix's lib.
    packages = prefix / "lib" / site.parent.name / "site-packages"
    for entry in sorted((sandbox.folder / "inputs/whole-torch/pypi").iterdir()):
        if entry.suffix == ".data":
            for part in entry.iterdir():
                if part.name in ("data", "platlib", "purelib"):
                    overlay(part, prefix if part.name == "data" else packages)
        elif not entry.match("torch-*.dist-info"):
            overlay(entry, packages / entry.name)
    open_folder(packages / "torch/lib")
    # It comes last on the path, so the project's own requirements win over torch's.
    folder = f"{sandbox.root}/{packages.relative_to(sandbox.folder)}"
    write(site / "whole-torch.pth", f"{folder}\n")
    return f"{folder}/torch"


def _pybind11_tags(package: Path, torch: dict[str, Any]) -> dict[str, str | None]:
    """Return the tags that torch._C has. They left it when cpp_extension stopped reading them."""
    if "_PYBIND11_" not in (package / "utils/cpp_extension.py").read_text(encoding="utf-8"):
        return {}
    tags = dict(define.split("=") for define in torch["pybind11_defines"])
    return {f"_{name}": tags.get(name, "").strip('"') or None for name in _PYBIND11_TAGS}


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
    if not match:
        return {"name": arch}
    return {
        "name": arch,
        "gcnArchName": arch,
        "major": int(match[1]),
        "minor": int(match[2], 16),
        "warp_size": 64 if arch.startswith("gfx9") else 32,
    }


def _add_cmake_package(folder: Path, torch: dict[str, Any]) -> None:
    text = _injected_file("TorchConfig.cmake")
    if torch["libraries"]:
        text += "\n" + _injected_file(f"torch-{_backend(torch)}.cmake")
    for name, value in {
        "CXX_STANDARD": torch["cxx_standard"],
        "DEFINES": " ".join(torch["defines"]),
        "LIBRARIES": " ".join(["c10", "torch_cpu", *torch["libraries"]]),
        "STRING_ABI": int(torch["cxx11_abi"]),
        "XPU_VERSION": torch["reports"].get("xpu"),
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
