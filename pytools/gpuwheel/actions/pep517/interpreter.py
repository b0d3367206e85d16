"""The build sandbox's Python: a virtual environment with the locked requirements, and torch."""

import importlib.metadata
import re
import runpy
import shlex
from pathlib import Path

from gpuwheel.actions.pep517.overlay import open_folder, overlay, write
from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.pep517.torch_package import add_torch
from gpuwheel.common.extract import extract_wheel

#: What stands in a conda package for the folder that it will be installed into.
CONDA_PREFIX = re.compile(r"/[\w./+-]*/_?h(ost)?_env_placehold\w*|/opt/anaconda1anaconda2anaconda3")
#: Below the root. It holds Python's own .pc files, and not those of the libraries that Python uses.
PKG_CONFIG_FOLDER = "venv/lib/pkgconfig"

# PYTHONDONTWRITEBYTECODE keeps Python's start from writing into its SDK, but would also make
# setuptools skip the byte-compiling that a project asks for. So from here on only imports heed it.
_NO_IMPORT_CACHE = (
    "import sys, importlib.machinery as m; "
    "m.SourceFileLoader.set_data = lambda *_, **__: None; sys.dont_write_bytecode = False\n"
)


def site_packages(folder: Path) -> Path:
    return next(folder.glob("venv/lib/python3*/site-packages"))


def set_up(sandbox: Sandbox, request: BuildRequest) -> None:
    base, venv = sandbox.folder / "inputs/python", sandbox.folder / "venv"
    # There is also a link named python3.1.
    library = max((p.parent for p in base.glob("lib/python3*/os.py")), key=lambda p: len(p.name))
    site = venv / "lib" / library.name / "site-packages"
    open_folder(site)
    write(venv / "pyvenv.cfg", f"home = {sandbox.root}/inputs/python/bin\n")
    for name in ("python", "python3", library.name):
        overlay(base / "bin/python3", venv / "bin" / name)
    _fix_sysconfig(sandbox, library, site)
    _add_config_files(sandbox, base)
    write(site / "bytecode.pth", _NO_IMPORT_CACHE)
    for number, folder in enumerate(request.wheels):
        unpacked = sandbox.folder / f"wheels/{number}"
        extract_wheel(next(Path(folder).glob("*.whl")), unpacked)
        install(sandbox, unpacked, site)
    if request.torch:
        add_torch(sandbox, request.torch, request.archs, site)


def _fix_sysconfig(sandbox: Sandbox, library: Path, site: Path) -> None:
    """Override sysconfig's values with the sandbox's compilers, flags and folders."""
    # conda's flags name the folder that Python was built in, and put it into every RUNPATH.
    original = next(library.glob("_sysconfigdata_*_linux_*-linux-gnu.py"))
    values = {
        name: CONDA_PREFIX.sub(f"{sandbox.root}/inputs/python", v) if isinstance(v, str) else v
        for name, v in runpy.run_path(str(original))["build_time_vars"].items()
    }
    values |= {"CC": "gcc", "CXX": "g++", "AR": "ar", "CPPFLAGS": "", "LDFLAGS": ""}
    values |= {"LDSHARED": "gcc -shared", "LDCXXSHARED": "g++ -shared"}
    # conda says no, and setuptools then turns a project's RUNPATH into an RPATH.
    values["GNULD"] = "yes"
    # Meson asks pkg-config about Python, in this folder.
    values["LIBPC"] = f"{sandbox.root}/{PKG_CONFIG_FOLDER}"
    values |= dict.fromkeys(["CFLAGS", "OPT"], "-DNDEBUG -O2 -fwrapv")
    write(sandbox.folder / "venv/sysconfig" / original.name, f"build_time_vars = {values!r}\n")
    folder = f"{sandbox.root}/venv/sysconfig"
    write(site / "sysconfig.pth", f"import sys; sys.path.insert(0, {folder!r})\n")


def _add_config_files(sandbox: Sandbox, base: Path) -> None:
    """Offer Python's .pc files and python3-config, with the folder that Python is in."""
    prefix = f"{sandbox.root}/inputs/python"
    for path in base.glob("lib/pkgconfig/python*.pc"):
        text = CONDA_PREFIX.sub(prefix, path.read_text(encoding="utf-8"))
        write(sandbox.folder / PKG_CONFIG_FOLDER / path.name, text)
    for path in base.glob("bin/python*-config"):
        # It takes the prefix from where it is started, so a link would not do.
        script = f'#!/bin/sh\nexec {shlex.quote(f"{prefix}/bin/{path.name}")} "$@"\n'
        write(sandbox.folder / "venv/bin" / path.name, script)


def install(sandbox: Sandbox, unpacked: Path, site: Path) -> None:
    venv = sandbox.folder / "venv"
    places = {"purelib": site, "platlib": site, "data": venv, "headers": venv / "include"}
    shebang = f"#!{sandbox.root}/venv/bin/python"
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
