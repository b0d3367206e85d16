"""Lay out the part of a build sandbox that every action has: programs, compilers and an SDK."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpuwheel.actions.pep517.layout import SandboxLayout
from gpuwheel.actions.pep517.overlay import overlay, write
from gpuwheel.actions.pep517.programs import add_binutils
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.replay.unit import EPOCH

#: What the compilers get unless the build sets it. This one fixes __DATE__ and __TIME__. A project
#: must not see it, since some take it for a distribution's build and turn their optimisations off.
_COMPILER_DEFAULTS = {"SOURCE_DATE_EPOCH": str(EPOCH)}
_ACTIONS = Path(__file__).parents[1]


@contextmanager
def scratch_beside(output: str) -> Iterator[Path]:
    """Yield a folder for the sandbox. A build may need more room than /tmp has."""
    with tempfile.TemporaryDirectory(dir=Path(output).parent, ignore_cleanup_errors=True) as made:
        yield Path(made).resolve()


def set_up_system(folder: Path, layout: SandboxLayout) -> Sandbox:
    _add_inputs(folder, layout)
    _add_programs(folder)
    sandbox = Sandbox.probe(folder, layout.host_folders, layout.needs_full_sandbox)
    for destination, source in layout.layout:
        if (folder / "inputs" / source).exists():
            overlay(folder / "inputs" / source, folder / destination)
    for link, target in layout.links.items():
        overlay(folder / target, folder / link)
    add_modules(folder, "replay")
    _add_compilers(sandbox, layout)
    return sandbox


def add_modules(folder: Path, package: str) -> None:
    """Copy a package of gpuwheel's, for `injected_code` to import."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(
        _ACTIONS / package, folder / "injected/gpuwheel/actions" / package, ignore=ignored
    )


def injected_code(sandbox: Sandbox, module: str) -> str:
    """Return Python code that calls the `main` of a copied module with its arguments."""
    injected = f"{sandbox.root}/injected"
    return (
        f"import sys; sys.path = [{injected!r}, *(p for p in sys.path if p != {injected!r})]; "
        f"from gpuwheel.actions.{module} import main; del sys.path[0]; main(*sys.argv[1:])"
    )


def own_python(sandbox: Sandbox, module: str) -> list[str]:
    """Return the command that runs that code with gpuwheel's Python, and not the project's."""
    python = f"{sandbox.root}/inputs/tools/bin/python"
    return [python, "-ISBXutf8", "-c", injected_code(sandbox, module)]


def _add_inputs(folder: Path, layout: SandboxLayout) -> None:
    inputs = folder / "inputs"
    inputs.mkdir()
    for name, path in layout.mounted.items():
        (inputs / name).symlink_to(os.path.realpath(path))
    # In Bazel's sandbox, a generated folder holds links that would lead nowhere.
    for name, path in layout.copied.items():
        (shutil.copytree if os.path.isdir(path) else shutil.copyfile)(path, inputs / name)


def _add_programs(folder: Path) -> None:
    programs = folder / "inputs/rootfs/bin"
    overlay(programs, folder / "system/bin")
    overlay(programs / "bash", folder / "system/bin/sh")
    (folder / "system/bin/pkg-config").unlink()  # conda's script, which looks for conda
    overlay(programs / "pkg-config.bin", folder / "system/bin/pkg-config")
    user = f"builder:x:{os.getuid()}:{os.getgid()}::/tmp:/bin/sh\n"
    write(folder / "system/etc/passwd", user)
    write(folder / "system/etc/hosts", "127.0.0.1 localhost gpuwheel\n")
    for name in ("home", "out", "tmp"):
        (folder / name).mkdir()


def _add_compilers(sandbox: Sandbox, layout: SandboxLayout) -> None:
    for name, settings in sandbox.filled(layout.compilers).items():
        file = f"compilers/{name}.json"
        places = {key: f"{sandbox.root}/{key}" for key in ("socket", "warnings")}
        more = {
            "default_env": _COMPILER_DEFAULTS,
            "keeps_symbols": layout.keeps_symbols,
            "name": name,
        }
        write(sandbox.folder / file, json.dumps(settings | places | more))
        command = [*own_python(sandbox, "replay.wrapper"), f"{sandbox.root}/{file}"]
        write_program(sandbox.folder / settings["folder"] / name, command)
    for path, command in sandbox.filled(layout.programs).items():
        write_program(sandbox.folder / path, command)
    add_binutils(sandbox, layout)


def write_program(path: Path, command: list[str]) -> None:
    write(path, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
