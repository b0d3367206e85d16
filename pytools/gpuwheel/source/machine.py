"""Lay out the machine that a project's build sees: programs, compilers, an SDK and variables."""

import json
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuwheel.source import interpreter
from gpuwheel.source.jail import Jail
from gpuwheel.source.overlay import open_folder, overlay, write
from gpuwheel.source.request import Request
from gpuwheel.source.tree import EPOCH

_BYTES_FOR_A_JOB = 3 << 30
_BINUTILS = "ar as c++filt ld nm objcopy objdump ranlib readelf size strings strip"
_ALIASES = {"gcc": "cc", "g++": "c++"}
_TEXTS_WITH_A_PREFIX = ("bin/*", "lib/pkgconfig/*", "share/pkgconfig/*", "lib/cmake/*/*.cmake")
_CMAKE_DEFINE = re.compile(r"-D([\w.+-]+)(?::(\w+))?=(.*)", re.DOTALL)


@dataclass(frozen=True)
class Machine:
    jail: Jail
    variables: dict[str, str]

    @classmethod
    def set_up(cls, folder: Path, request: Request) -> "Machine":
        _add_inputs(folder, request)
        _add_system(folder)
        jail = Jail.probe(folder, request.host_folders, request.needs_full_sandbox)
        for destination, source in request.layout:
            if (folder / "inputs" / source).exists():
                overlay(folder / "inputs" / source, folder / destination)
        for link, target in request.links.items():
            overlay(folder / target, folder / link)
        _add_compilers(jail, request)
        _add_conda(jail)
        interpreter.set_up(jail, request)
        return cls(jail, _variables(jail, request))

    @property
    def folder(self) -> Path:
        return self.jail.folder

    @property
    def warnings(self) -> list[str]:
        path = self.folder / "warnings"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return sorted(set(lines))

    def run_guest(self, module: str, *arguments: str) -> tuple[int, str]:
        """Call the `main` of a guest module with the project's Python, in the project."""
        python = f"{self.jail.root}/venv/bin/python"
        write(self.folder / "guest/start.py", _guest_code(self.jail, module))
        command = [python, f"{self.jail.root}/guest/start.py", *arguments]
        return self.jail.run(command, self.variables, "project")


def _guest_code(jail: Jail, module: str) -> str:
    guest = f"{jail.root}/guest"
    return (
        f"import sys; sys.path = [{guest!r}, *(p for p in sys.path if p != {guest!r})]; "
        f"from gpuwheel.source.guest.{module} import main; del sys.path[0]; main(*sys.argv[1:])"
    )


def _add_inputs(folder: Path, request: Request) -> None:
    inputs = folder / "inputs"
    inputs.mkdir()
    for name, path in request.mounted.items():
        (inputs / name).symlink_to(os.path.realpath(path))
    # In Bazel's sandbox, a generated folder holds links that would lead nowhere.
    for name, path in request.copied.items():
        (shutil.copytree if os.path.isdir(path) else shutil.copyfile)(path, inputs / name)
    guest = Path(__file__).with_name("guest")
    shutil.copytree(guest, folder / "guest/gpuwheel/source/guest")


def _add_system(folder: Path) -> None:
    programs = folder / "inputs/machine/bin"
    overlay(programs, folder / "system/bin")
    overlay(programs / "bash", folder / "system/bin/sh")
    (folder / "system/bin/pkg-config").unlink()  # conda's script, which looks for conda
    overlay(programs / "pkg-config.bin", folder / "system/bin/pkg-config")
    user = f"builder:x:{os.getuid()}:{os.getgid()}::/tmp:/bin/sh\n"
    write(folder / "system/etc/passwd", user)
    write(folder / "system/etc/hosts", "127.0.0.1 localhost gpuwheel\n")
    for name in ("home", "out", "tmp"):
        (folder / name).mkdir()


def _add_compilers(jail: Jail, request: Request) -> None:
    python = f"{jail.root}/inputs/tools/bin/python"
    for name, settings in _filled(request.compilers, jail).items():
        file = f"compilers/{name}.json"
        write(jail.folder / file, json.dumps(settings | {"warnings": f"{jail.root}/warnings"}))
        command = [python, "-ISB", "-c", _guest_code(jail, "compiler"), f"{jail.root}/{file}"]
        script = f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'
        write(jail.folder / settings["folder"] / name, script)
    for alias, name in _ALIASES.items():
        shutil.copy(jail.folder / "bin" / name, jail.folder / "bin" / alias)
    for name in _BINUTILS.split():
        (program,) = (jail.folder / "inputs/gcc/bin").glob(f"*-gnu-{name}")
        overlay(program, jail.folder / "bin" / name)


def _add_conda(jail: Jail) -> None:
    """Its scripts and .pc files name the folder that they were built in, until conda mends them."""
    packages, prefix = jail.folder / "inputs/conda", jail.folder / "conda"
    if not packages.exists():
        return
    overlay(packages, prefix)
    open_folder(prefix / "lib")
    # A link would take this C++ runtime for the compiler's, and the wheel would lose its tag.
    (prefix / "lib/libstdc++.so").unlink(missing_ok=True)
    for path in (path for glob in _TEXTS_WITH_A_PREFIX for path in packages.glob(glob)):
        if path.is_file() and path.stat().st_size < 1 << 20:
            text = path.read_text(encoding="utf-8", errors="surrogateescape")
            mended = interpreter.CONDA_PREFIX.sub(f"{jail.root}/conda", text)
            if mended != text and "\0" not in text:
                write(prefix / path.relative_to(packages), mended)


def _variables(jail: Jail, request: Request) -> dict[str, str]:
    root = jail.root
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    jobs = str(max(1, min(len(os.sched_getaffinity(0)), memory // _BYTES_FOR_A_JOB)))
    folders = ["venv", "", "toolkit", "conda", "system"]
    variables = {
        "CC": f"{root}/bin/gcc",
        "CXX": f"{root}/bin/g++",
        "CMAKE_BUILD_PARALLEL_LEVEL": jobs,
        "MAX_JOBS": jobs,
        "GIT_EXEC_PATH": f"{root}/inputs/machine/libexec/git-core",
        "HOME": f"{root}/home",
        "TMPDIR": f"{root}/tmp",
        "PATH": ":".join(os.path.join(root, name, "bin") for name in folders),
        "PKG_CONFIG_LIBDIR": f"{root}/conda/lib/pkgconfig:{root}/conda/share/pkgconfig",
        # Every file has the same time, so Cython could not tell that its output is stale.
        "CYTHON_FORCE_REGEN": "1",
        "PIP_NO_INDEX": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        "SOURCE_DATE_EPOCH": str(EPOCH),
    }
    if request.conda:
        variables["CONDA_PREFIX"] = f"{root}/conda"
    if request.version:
        variables["SETUPTOOLS_SCM_PRETEND_VERSION"] = request.version
    variables |= _filled(request.variables, jail) | request.env
    if defines := _cmake_defines(variables.get("CMAKE_ARGS", "")):
        write(jail.folder / "defines.cmake", defines)
        variables["CMAKE_TOOLCHAIN_FILE"] = f"{root}/defines.cmake"
    return variables


def _cmake_defines(arguments: str) -> str:
    """Few projects hand CMAKE_ARGS on, so a toolchain file sets its values, over theirs."""
    matches = filter(None, map(_CMAKE_DEFINE.fullmatch, shlex.split(arguments)))
    return "".join(
        f'set({name} [==[{value}]==] CACHE {kind or "STRING"} "" FORCE)\n'
        for name, kind, value in (match.groups() for match in matches)
    )


def _filled(value: Any, jail: Jail) -> Any:
    return json.loads(json.dumps(value).replace("{root}", json.dumps(jail.root)[1:-1]))
