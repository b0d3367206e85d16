"""The build machine's Python: a virtual environment with the locked requirements, and torch."""

import importlib.metadata
import json
import re
import runpy
from pathlib import Path
from typing import Any

from gpuwheel.safe_archives import open_zip
from gpuwheel.source.jail import Jail
from gpuwheel.source.overlay import open_folder, overlay, write
from gpuwheel.source.request import Request

#: What stands in a conda package for the folder that it will be installed into.
CONDA_PREFIX = re.compile(r"/[\w./+-]*/_?h(ost)?_env_placehold\w*|/opt/anaconda1anaconda2anaconda3")

_GUEST = Path(__file__).with_name("guest")


def site_packages(folder: Path) -> Path:
    return next(folder.glob("venv/lib/python3*/site-packages"))


def set_up(jail: Jail, request: Request) -> None:
    base, venv = jail.folder / "inputs/python", jail.folder / "venv"
    # There is also a link named python3.1.
    library = max((p.parent for p in base.glob("lib/python3*/os.py")), key=lambda p: len(p.name))
    site = venv / "lib" / library.name / "site-packages"
    open_folder(site)
    write(venv / "pyvenv.cfg", f"home = {jail.root}/inputs/python/bin\n")
    for name in ("python", "python3", library.name):
        overlay(base / "bin/python3", venv / "bin" / name)
    _mend_sysconfig(jail, library, site)
    for number, folder in enumerate(request.wheels):
        unpacked = jail.folder / f"wheels/{number}"
        with open_zip(next(Path(folder).glob("*.whl"))) as wheel:
            for member in wheel.infolist():
                Path(wheel.extract(member, unpacked)).chmod(member.external_attr >> 16 & 0o777)
        install(jail, unpacked, site)
    if request.torch:
        _add_torch(jail, request.torch, request.archs, site)


def _mend_sysconfig(jail: Jail, library: Path, site: Path) -> None:
    """conda's flags name the folder that Python was built in, and put it into every RUNPATH."""
    original = next(library.glob("_sysconfigdata_*_linux_x86_64-linux-gnu.py"))
    values = {
        name: CONDA_PREFIX.sub(f"{jail.root}/inputs/python", v) if isinstance(v, str) else v
        for name, v in runpy.run_path(str(original))["build_time_vars"].items()
    }
    values |= {"CC": "gcc", "CXX": "g++", "AR": "ar", "CPPFLAGS": "", "LDFLAGS": ""}
    values |= {"LDSHARED": "gcc -shared", "LDCXXSHARED": "g++ -shared"}
    values |= dict.fromkeys(["CFLAGS", "OPT"], "-DNDEBUG -O2 -fwrapv")
    write(jail.folder / "venv/sysconfig" / original.name, f"build_time_vars = {values!r}\n")
    write(
        site / "sysconfig.pth",
        f"import sys; sys.path.insert(0, {jail.root + '/venv/sysconfig'!r})\n",
    )


def install(jail: Jail, unpacked: Path, site: Path) -> None:
    venv = jail.folder / "venv"
    places = {"purelib": site, "platlib": site, "data": venv, "headers": venv / "include"}
    shebang = f"#!{jail.root}/venv/bin/python"
    for entry in sorted(unpacked.glob("*")):
        if entry.suffix != ".data":
            overlay(entry, site / entry.name)
            continue
        for part in sorted(entry.iterdir()):
            if part.name in places:
                overlay(part, places[part.name])
        for script in entry.glob("scripts/*"):
            overlay(script, venv / "bin" / script.name)
            if (data := script.read_bytes()).startswith(b"#!python"):
                write(venv / "bin" / script.name, f"{shebang}\n" + data.decode().partition("\n")[2])
    for distribution in importlib.metadata.distributions(path=[str(unpacked)]):
        for point in distribution.entry_points.select(group="console_scripts"):
            call = f"import sys\nimport {point.module} as m\nsys.exit(m.{point.attr}())"
            write(venv / "bin" / point.name, f"{shebang}\n{call}\n")


def _add_torch(jail: Jail, torch: dict[str, Any], archs: list[str], site: Path) -> None:
    package = site / "torch"
    # The layout has put together its headers and libraries.
    overlay(jail.folder / "torch", package)
    write(package / "__init__.py", (_GUEST / "torch.py").read_text(encoding="utf-8"))
    tags = dict(define.split("=") for define in torch["pybind11_defines"])
    version = f"{torch['version'].partition('+')[0]}+{torch['label']}"
    platform = {
        "archs": archs,
        "devices": [_device(arch) for arch in reversed(archs) if not arch.startswith("compute_")],
        "version": {"__version__": version, "cuda": None, "hip": None} | torch["reports"],
        "_C": {"_GLIBCXX_USE_CXX11_ABI": torch["cxx11_abi"]}
        | {
            f"_{name}": tags.get(name, "").strip('"') or None
            for name in ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI")
        },
    }
    write(package / "platform.json", json.dumps(platform))
    metadata = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
    write(site / f"torch-{version}.dist-info/METADATA", metadata)
    _add_cmake_package(package, torch)


def _add_cmake_package(package: Path, torch: dict[str, Any]) -> None:
    names = ["c10", "torch_cpu", *torch["libraries"]]
    text = (_GUEST / "TorchConfig.cmake").read_text(encoding="utf-8")
    for name, value in {
        "CXX_STANDARD": torch["cxx_standard"],
        "LIBRARIES": " ".join(names),
        "STRING_ABI": int(torch["cxx11_abi"]),
    }.items():
        text = text.replace(f"@{name}@", str(value))
    folder = package / "share/cmake/Torch"
    write(folder / "TorchConfig.cmake", text)
    write(
        folder / "TorchConfigVersion.cmake",
        f"set(PACKAGE_VERSION {torch['version'].partition('+')[0]})\n"
        "if(NOT PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION)\n"
        "  set(PACKAGE_VERSION_COMPATIBLE TRUE)\n"
        "endif()\n",
    )


def _device(arch: str) -> dict[str, object]:
    """sm_90a is 9.0, and gfx90a is 9.0 too."""
    cuda = re.fullmatch(r"sm_(\d+)(\d)\w?", arch)
    match = cuda or re.match(r"gfx(\d+)([0-9a-f])[0-9a-f]", arch)
    major, minor = (int(match[1]), int(match[2], 16)) if match else (0, 0)
    return {"name": arch, "gcnArchName": arch, "major": major, "minor": minor}
