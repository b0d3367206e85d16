"""Lay out the machine that a project's build sees: programs, compilers, an SDK and variables."""

import json
import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.source import interpreter
from gpuwheel.source.conda import add_conda
from gpuwheel.source.jail import Jail
from gpuwheel.source.overlay import overlay, write
from gpuwheel.source.request import Request
from gpuwheel.source.variables import build_variables

_BINUTILS = "ar as c++filt ld nm objcopy objdump ranlib readelf size strings strip"
_ALIASES = {"gcc": "cc", "g++": "c++"}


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
        add_conda(jail)
        interpreter.set_up(jail, request)
        return cls(jail, build_variables(jail, request))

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
    for name, settings in jail.filled(request.compilers).items():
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
