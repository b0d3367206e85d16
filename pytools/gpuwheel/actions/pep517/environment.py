"""The sandbox that a project's own build runs in: the system, conda, Python and variables."""

import os
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.pep517 import interpreter
from gpuwheel.actions.pep517.conda import add_conda
from gpuwheel.actions.pep517.downloads import add_downloads, missed_downloads, without_wheels
from gpuwheel.actions.pep517.emulation import add_emulator
from gpuwheel.actions.pep517.overlay import overlay
from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.pep517.system import add_modules, own_python, set_up_system, write_program
from gpuwheel.actions.pep517.variables import build_variables
from gpuwheel.common.platforms import HOST
from gpuwheel.common.words import listed


@dataclass(frozen=True)
class BuildEnvironment:
    sandbox: Sandbox
    variables: dict[str, str]
    #: A unit's key -> its object, as the sandbox sees it.
    objects: dict[str, str]

    @classmethod
    def set_up(cls, folder: Path, request: BuildRequest) -> "BuildEnvironment":
        sandbox = set_up_system(folder, request)
        for package in ("compile", "pep517/injected"):
            add_modules(folder, package)
        add_emulator(sandbox, request.platform)
        _add_ldd(sandbox, request.platform)
        add_conda(sandbox)
        add_downloads(sandbox, request.downloads)
        interpreter.set_up(sandbox, request)
        # Python.h includes it before 3.9, and glibc lacks it.
        if request.python.split(".")[1] in ("7", "8"):
            overlay(folder / "inputs/python/include/crypt.h", folder / "include/crypt.h")
        return cls(
            sandbox, build_variables(sandbox, request), _mount_objects(sandbox, request.objects)
        )

    @property
    def folder(self) -> Path:
        return self.sandbox.folder

    @property
    def warnings(self) -> list[str]:
        path = self.folder / "warnings"
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        if missed := list(without_wheels(missed_downloads(self.sandbox))):
            lines.append(
                f"the project's build went on without {listed(missed)}, which it asked for."
            )
        return sorted(set(lines))


def _add_ldd(sandbox: Sandbox, platform: str) -> None:
    native, emulated = "rootfs/glibc/ld-linux-x86-64.so.2", "emulated-system/lib/ld-linux-{}.so.1"
    loader = native if platform == HOST else emulated.format(platform)
    command = [*own_python(sandbox, "pep517.injected.ldd"), f"{sandbox.root}/inputs/{loader}"]
    write_program(sandbox.folder / "system/bin/ldd", command)


def _mount_objects(sandbox: Sandbox, objects: list[str]) -> dict[str, str]:
    """Mount the objects' folders, and map each unit's key to its object in the sandbox."""
    # In Bazel's sandbox each object is a link, so its real folder is the one to mount.
    real = [Path(os.path.realpath(path)) for path in objects]
    names = {folder: f"inputs/objects-{n}" for n, folder in enumerate({p.parent for p in real})}
    for folder, name in names.items():
        (sandbox.folder / name).symlink_to(folder)
    return {path.stem: f"{sandbox.root}/{names[path.parent]}/{path.name}" for path in real}
