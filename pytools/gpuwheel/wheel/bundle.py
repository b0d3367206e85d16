"""Copy into a wheel's tree the libraries that its binaries need, and point RUNPATHs at them."""

import os
import shutil
import subprocess
from pathlib import Path

from auditwheel.architecture import Architecture
from auditwheel.libc import Libc
from auditwheel.policy import WheelPolicies
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from gpuwheel.errors import UsageError
from gpuwheel.wheel.linking import HEADER_SIZE, is_host_binary, needed_libraries, runpath

_ORIGIN = ("$ORIGIN", "${ORIGIN}")


def binaries_in(root: Path) -> list[Path]:
    def is_binary(path: Path) -> bool:
        with path.open("rb") as stream:
            return is_host_binary(stream.read(HEADER_SIZE))

    return sorted(path for path in root.rglob("*") if path.is_file() and is_binary(path))


def bundle(root: Path, folder: Path, libraries: list[Path], patchelf: Path) -> None:
    """Those of `libraries` that are needed, directly or not, go into `folder`."""
    pending = binaries_in(root)
    # A second copy of the system's C++ runtime would break whatever uses the first.
    present = {path.name for path in pending} | _on_every_system()
    offered = {path.name: path for path in libraries if path.name not in present}
    bundled: set[str] = set()
    while pending:
        binary = pending.pop()
        needed, old = _read(binary, root)
        wanted = offered.keys() & needed
        for name in sorted(wanted - bundled):
            folder.mkdir(exist_ok=True)
            pending.append(Path(shutil.copyfile(offered[name], folder / name)))
        # A bundled library's own RUNPATH describes the place that it came from.
        own = [] if binary.parent == folder else [e for e in old if e.startswith(_ORIGIN)]
        bundled |= wanted
        to_folder = os.path.join("$ORIGIN", os.path.relpath(folder, binary.parent))
        new = list(dict.fromkeys([to_folder.removesuffix("/."), *own] if wanted else own))
        if new != old:
            _set_runpath(binary, new, patchelf)


def _on_every_system() -> frozenset[str]:
    policies = WheelPolicies(libc=Libc.GLIBC, arch=Architecture.x86_64)
    return frozenset(policies.get_policy_by_name("manylinux_2_17_x86_64").whitelist)


def _read(binary: Path, root: Path) -> tuple[list[str], list[str]]:
    try:
        with binary.open("rb") as stream:
            elf = ELFFile(stream)
            return needed_libraries(elf), runpath(elf)
    except ELFError as error:
        raise UsageError(
            f"{binary.relative_to(root)} is a damaged ELF file ({error}). Replace or drop it."
        ) from error


def _set_runpath(binary: Path, folders: list[str], patchelf: Path) -> None:
    change = ["--set-rpath", ":".join(folders)] if folders else ["--remove-rpath"]
    done = subprocess.run([patchelf, *change, binary], capture_output=True, text=True, check=False)
    if done.returncode:
        raise UsageError(f"cannot set the RUNPATH of {binary.name}: {done.stderr.strip()}")
