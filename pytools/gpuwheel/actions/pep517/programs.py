"""Put the programs that go with the compilers into the build sandbox, under all their names."""

import shlex

from gpuwheel.actions.pep517.layout import SandboxLayout
from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.sandbox import Sandbox

_COMPILERS = {"cc": "gcc", "c++": "g++"}
_PLAIN_BINUTILS = ("as", "c++filt", "ld", "objdump", "readelf", "size", "strings")
_ARCHIVE_TOOLS = ("ar", "nm", "ranlib")
_STRIP_NOTHING = ["--keep-section=.debug_*", "--keep-file-symbols", "--wildcard", "--keep-symbol=*"]


def add_binutils(sandbox: Sandbox, layout: SandboxLayout) -> None:
    """Add binutils and gcc's other names to `bin`, which must already hold `cc` and `c++`."""
    folder = sandbox.folder / "bin"
    triple = f"{layout.platform}-conda-linux-gnu"
    commands = _commands(sandbox, triple)
    commands["strip"] += _STRIP_NOTHING if layout.keeps_symbols else []
    for name, command in commands.items():
        write(folder / name, f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    # CMake and Meson look for gcc-ar and its like when they optimise at link time.
    aliases = {f"gcc-{name}": name for name in _ARCHIVE_TOOLS}
    aliases |= {alias: name for name, alias in _COMPILERS.items()}
    names = {name: name for name in [*_COMPILERS, *commands]} | aliases
    # conda's scripts, such as mpicc, run the compiler by the name that it has in conda.
    aliases |= {f"{triple}-{alias}": name for alias, name in names.items()}
    for alias, name in aliases.items():
        # A copy, since a build that resolves a link would see another name.
        write(folder / alias, (folder / name).read_text(encoding="utf-8"))


def _commands(sandbox: Sandbox, triple: str) -> dict[str, list[str]]:
    gcc = f"{sandbox.root}/inputs/gcc"
    (found,) = sandbox.folder.glob("inputs/gcc/libexec/gcc/*/*/liblto_plugin.so")
    # Without it, an archive of -flto objects lists no symbols, and a link passes over them.
    plugin = ["--plugin", f"{sandbox.root}/{found.relative_to(sandbox.folder)}"]
    options: dict[str, list[str]] = {name: [] for name in _PLAIN_BINUTILS}
    # -D keeps times and owners out of archives.
    options |= {"ar": [*plugin, "-D"], "ranlib": [*plugin, "-D"], "nm": plugin}
    options |= {"objcopy": ["-D"], "strip": ["-D"], "cpp": [f"--sysroot={gcc}/{triple}/sysroot"]}
    return {name: [f"{gcc}/bin/{triple}-{name}", *flags] for name, flags in options.items()}
