"""Copy into a wheel's tree the libraries that its binaries need, and point RUNPATHs at them."""

import fnmatch
import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from gpuwheel.actions.wheel import linking, manylinux
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import sha256_of


@dataclass(frozen=True)
class WheelTree:
    root: Path
    platform: str
    patchelf: Path

    def binaries(self) -> list[Path]:
        def is_binary(path: Path) -> bool:
            with path.open("rb") as stream:
                return linking.platform_of(stream.read(linking.HEADER_SIZE)) == self.platform

        return sorted(path for path in self.root.rglob("*") if path.is_file() and is_binary(path))


def bundle(tree: WheelTree, folder: Path, libraries: list[Path]) -> set[Path]:
    """Copy into `folder` the `libraries` that are needed, directly or not. Return the copies."""
    root, patchelf, pending = tree.root, tree.patchelf, tree.binaries()
    places = {path.name: path.parent for path in pending}
    # A second copy of the system's C++ runtime would break whatever uses the first.
    system = manylinux.policy_for("2.17").whitelist
    offered = {path.name: path for path in libraries if path.name not in system}
    copied: set[Path] = set()
    while pending:
        binary = pending.pop()
        needed, old, inherited = _read(binary, root)
        wanted = sorted(offered.keys() & needed)
        for name in [name for name in wanted if name not in places]:
            folder.mkdir(exist_ok=True)
            places[name] = folder
            pending.append(Path(shutil.copyfile(offered[name], folder / name)))
            copied.add(folder / name)
        # A copied library's own entries describe the place that it came from.
        own = (
            [] if binary in copied else [entry for entry in old if entry.startswith(linking.ORIGIN)]
        )
        new = list(dict.fromkeys([*(_entry(binary, places[name], root) for name in wanted), *own]))
        if new != old:
            _set_runpath(binary, new, inherited and binary not in copied, patchelf)
    return copied


def give_unique_names(tree: WheelTree, libraries: Mapping[Path, Path]) -> None:
    """Put a hash into the name of each bundled library, as auditwheel does.

    A process loads one library for each name, so two wheels' copies would otherwise collide.
    `libraries` has the original of each copy.
    """
    root, patchelf, new_names = tree.root, tree.patchelf, {}
    for copy, original in libraries.items():
        stem, _, suffix = copy.name.partition(".")
        new_names[copy.name] = name = f"{stem}-{sha256_of(original)[:8]}.{suffix}"
        _patch(copy.rename(copy.with_name(name)), ["--set-soname", name], patchelf)
    for binary in tree.binaries() if new_names else []:
        # In one run, since each writes the whole file again.
        if names := sorted(new_names.keys() & _read(binary, root)[0]):
            changes = [["--replace-needed", name, new_names[name]] for name in names]
            _patch(binary, [word for change in changes for word in change], patchelf)


def link_to_own_libraries(tree: WheelTree, provided: list[str]) -> None:
    """Point each binary at the wheel's libraries that it needs and has no RUNPATH to.

    CMake installs with none by default. `provided` has globs for those that come from elsewhere.
    """
    root, patchelf = tree.root, tree.patchelf
    globs = [*provided, *manylinux.system_libraries()]
    binaries = [path for path in tree.binaries() if not _is_installed_apart(path, root)]
    for binary in binaries:
        needed, old, inherited = _read(binary, root)
        reached = {binary.parent.joinpath(*entry.split("/")[1:]).resolve() for entry in old}
        entries = []
        for name in needed:
            copies = [path for path in binaries if path.name == name]
            is_found = any(path.parent.resolve() in reached for path in copies)
            if is_found or any(fnmatch.fnmatch(name, glob) for glob in globs):
                continue
            copies = [path for path in copies if path.parent == binary.parent] or copies
            # Among different libraries of one name, only the project can choose.
            if len(set(map(sha256_of, copies))) == 1:
                entries.append(_entry(binary, copies[0].parent, root))
        if entries:
            # A first RUNPATH would hide the RPATH that it inherits from its user.
            _set_runpath(binary, list(dict.fromkeys(old + entries)), inherited or not old, patchelf)


def add_runpaths(tree: WheelTree, sonames: list[str], folders: list[str], as_rpath: bool) -> bool:
    """Point the binaries that need such libraries at folders below site-packages, if any do."""
    root, patchelf, found = tree.root, tree.patchelf, False
    for binary in tree.binaries():
        needed, old, inherited = _read(binary, root)
        if any(fnmatch.filter(needed, glob) for glob in sonames):
            found = True
            entries = [_entry(binary, root / folder, root) for folder in folders]
            new = [entry for entry in entries if entry not in old]
            if new or as_rpath:
                _set_runpath(binary, old + new, inherited or as_rpath, patchelf)
    return found


def _read(binary: Path, root: Path) -> tuple[list[str], list[str], bool]:
    try:
        with binary.open("rb") as stream:
            elf = ELFFile(stream)
            return linking.needed_libraries(elf), linking.runpath(elf), linking.has_rpath(elf)
    except ELFError as error:
        raise UsageError(
            f"{binary.relative_to(root)} is a damaged ELF file ({error}). Replace or drop it."
        ) from error


def _is_installed_apart(binary: Path, root: Path) -> bool:
    return binary.relative_to(root).parts[0].endswith(".data")


def _entry(binary: Path, folder: Path, root: Path) -> str:
    if _is_installed_apart(binary, root):
        raise UsageError(
            f"{binary.relative_to(root)} needs a library from site-packages, and is installed "
            "where no RUNPATH can reach it. Drop it, or add it inside a package."
        )
    return f"$ORIGIN/{os.path.relpath(folder, binary.parent)}".removesuffix("/.")


def _set_runpath(binary: Path, folders: list[str], as_rpath: bool, patchelf: Path) -> None:
    """Set the folders. An RPATH stays one, since the binary's libraries may inherit it."""
    change = ["--set-rpath", ":".join(folders)] if folders else ["--remove-rpath"]
    _patch(binary, [*(["--force-rpath"] if as_rpath else []), *change], patchelf)


def _patch(binary: Path, options: list[str], patchelf: Path) -> None:
    done = subprocess.run([patchelf, *options, binary], capture_output=True, text=True, check=False)
    if done.returncode:
        raise UsageError(f"patchelf cannot change {binary.name}: {done.stderr.strip()}")
