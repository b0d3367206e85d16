"""Prepare libraries for linking, with the locked binutils."""

import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from packaging.version import Version

from gpuwheel.common.errors import FetchError

_SYMBOL_TYPES = {"FUNC": "function", "IFUNC": "function", "OBJECT": "object", "TLS": "tls_object"}

# Other libraries export copies of the C++ runtime's symbols. Nothing should link to those.
_CXX_RUNTIME = re.compile(
    r"_Z(T[VIST]|GV|GTt)?Z?N?K?S[tabsiod]|_Z(n[wa]|d[la])|__cxa_|_(init|fini)$"
)


class Binutils:
    def __init__(self, gcc_sdk: Path) -> None:
        (linker,) = gcc_sdk.absolute().glob("bin/*-gnu-ld")
        self._prefix = str(linker).removesuffix("ld")
        self.platform = linker.name.partition("-")[0]

    def run(self, tool: str, *arguments: str | Path, cwd: str | None = None) -> str:
        command = [self._prefix + tool, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env={}, check=False)
        if done.returncode:
            raise FetchError(f"{tool} failed: {done.stderr.strip()}")
        return done.stdout


def replace_with_stub(library: Path, newest: dict[str, str], binutils: Binutils) -> None:
    """Leave only the library's name and symbols, up to the `newest` version of each family.

    A stub keeps newer symbols out of a wheel, and is far smaller than the library.
    """
    soname = re.search(r"soname: \[(.*)\]", binutils.run("readelf", "-d", library))
    assembly: list[str] = []
    versions: dict[str, list[str]] = defaultdict(list)
    for line in binutils.run("readelf", "--dyn-syms", "--wide", library).splitlines():
        fields = line.split()
        if len(fields) != 8 or fields[3] not in _SYMBOL_TYPES or fields[6] in ("UND", "ABS"):
            continue
        name, _, version = fields[7].partition("@@")
        if "@" in name or not (
            _within(version, newest) if version else not _CXX_RUNTIME.match(name)
        ):
            continue
        kind = _SYMBOL_TYPES[fields[3]]
        section = '.section .tbss,"awT",@nobits' if kind == "tls_object" else ".data"
        assembly.append(f"{section}\n.globl {name}\n.type {name},@{kind}\n{name}: .zero 1\n")
        if version:
            versions[version].append(name)
    with tempfile.TemporaryDirectory(dir=library.parent) as scratch:
        Path(scratch, "stub.s").write_text("".join(assembly), encoding="utf-8")
        binutils.run("as", "--noexecstack", "stub.s", "-o", "stub.o", cwd=scratch)
        link = ["-shared", "-s", "-soname", soname[1] if soname else library.name, "stub.o"]
        if versions:
            nodes = (f"{version} {{ {'; '.join(names)}; }};" for version, names in versions.items())
            Path(scratch, "stub.map").write_text("\n".join(nodes), encoding="utf-8")
            link += ["--version-script", "stub.map"]
        binutils.run("ld", *link, "-o", "stub.so", cwd=scratch)
        Path(scratch, "stub.so").replace(library)


def retarget(gcc_sdk: str, folder: str, *libraries: str) -> None:
    """Write a stub of each library into the folder, for the processor of a cross compiler."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for library in map(Path, libraries):
        copy = Path(shutil.copyfile(library, Path(folder, library.name)))
        replace_with_stub(copy, {}, Binutils(Path(gcc_sdk)))


def _within(version: str, newest: dict[str, str]) -> bool:
    family, _, number = version.rpartition("_")
    limited = family in newest and number[0].isdigit()
    return not limited or Version(number) <= Version(newest[family])


def split_state(archive: Path, destination: Path, binutils: Binutils) -> None:
    """Move the members that define process-wide ("unique") objects to a second archive."""
    listing = binutils.run("nm", "--print-file-name", "--defined-only", archive)
    members = sorted(set(re.findall(r":([^:/\n]+\.o):[0-9a-f]+ u ", listing)))
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        binutils.run("ar", "x", archive, *members, cwd=scratch)
        binutils.run("ar", "rcsD", destination, *members, cwd=scratch)
    binutils.run("ar", "dsD", archive, *members)
