"""Make the build sandbox look like an aarch64 host, on which only the compilers are native.

A project's build then needs no notion of cross-compiling. Its Python is aarch64's, and so is each
answer that it gets from a program that it has built.
"""

from gpuwheel.actions import emulator
from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.common.platforms import HOST

# It has no optional instructions, so that a probe finds none that some users would lack.
_PROCESSOR = "cortex-a72"


def add_emulator(sandbox: Sandbox, platform: str) -> None:
    if platform == HOST:
        return
    inputs = sandbox.folder / "inputs"
    emulator.lay_out(sandbox.folder / "emulator", inputs / "emulator", inputs / "emulated-system")
    native = f"{sandbox.root}/inputs/rootfs/bin"
    uname = f'#!/bin/sh\n{native}/uname "$@" | {native}/sed s/{HOST}/{platform}/g\n'
    write(sandbox.folder / "system/bin/uname", uname)
    write(sandbox.folder / "system/bin/arch", f"#!/bin/sh\necho {platform}\n")


def with_emulator(sandbox: Sandbox, command: list[str]) -> list[str]:
    """Return the command in a form that can start the platform's programs."""
    if not (sandbox.folder / "emulator").exists():
        return command
    variables = emulator.variables(f"{sandbox.root}/emulator") | {"QEMU_CPU": _PROCESSOR}
    # bubblewrap itself must not get the variables. The second `env` is the first to heed them.
    env = f"{sandbox.root}/inputs/rootfs/bin/env"
    return [env, *(f"{name}={value}" for name, value in variables.items()), env, *command]
