"""The sandbox that a project's own build runs in: the system, conda, Python and variables."""

import os
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.source import interpreter
from gpuwheel.source.conda import add_conda
from gpuwheel.source.jail import Jail
from gpuwheel.source.overlay import overlay
from gpuwheel.source.request import Request
from gpuwheel.source.system import add_modules, set_up_system
from gpuwheel.source.variables import build_variables


@dataclass(frozen=True)
class Machine:
    jail: Jail
    variables: dict[str, str]
    #: A unit's key -> its object, as the sandbox sees it.
    objects: dict[str, str]

    @classmethod
    def set_up(cls, folder: Path, request: Request) -> "Machine":
        jail = set_up_system(folder, request)
        for package in ("objects", "source/guest"):
            add_modules(folder, package)
        add_conda(jail)
        interpreter.set_up(jail, request)
        # Python.h includes it before 3.9, and glibc lacks it.
        if request.python.split(".")[1] in ("7", "8"):
            overlay(folder / "inputs/python/include/crypt.h", folder / "include/crypt.h")
        return cls(jail, build_variables(jail, request), _mount_objects(jail, request.objects))

    @property
    def folder(self) -> Path:
        return self.jail.folder

    @property
    def warnings(self) -> list[str]:
        path = self.folder / "warnings"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return sorted(set(lines))


def _mount_objects(jail: Jail, objects: list[str]) -> dict[str, str]:
    """In Bazel's sandbox each is a link, so the folders that they lead to are mounted."""
    real = [Path(os.path.realpath(path)) for path in objects]
    names = {folder: f"inputs/objects-{n}" for n, folder in enumerate({p.parent for p in real})}
    for folder, name in names.items():
        (jail.folder / name).symlink_to(folder)
    return {path.stem: f"{jail.root}/{names[path.parent]}/{path.name}" for path in real}
