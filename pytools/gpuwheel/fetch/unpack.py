"""Turn downloaded archives into an SDK's folder, as its layout says."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

from gpuwheel.actions import stubs
from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.recipe import Layout
from gpuwheel.common.errors import FetchError
from gpuwheel.common.extract import extract, files_below
from gpuwheel.common.files import link_or_copy
from gpuwheel.common.platforms import AARCH64


def unpack(
    downloads: dict[Package, Path], layout: Layout, root: Path, gcc_sdk: Callable[[], Path]
) -> None:
    """Unpack archives into `root`. `gcc_sdk` is called only if the layout needs binutils."""
    if layout.keep == ["packed"]:
        for archive in downloads.values():
            link_or_copy(archive, root / archive.name)
        return
    wanted = layout.keeps
    # A wheel for x86-64 may only fill in what one for aarch64 lacks.
    for package, archive in sorted(downloads.items(), key=lambda item: AARCH64 in item[0].build):
        if archive.suffix == ".conda":  # Whole, since a hard link to a skipped file is slow.
            extract(archive, root, lambda _: True)
        elif package.ecosystem == "pypi":
            extract(archive, root / "pypi", lambda path: wanted(f"pypi/{path}"))
        elif package.ecosystem == "github":
            origin, whole = layout.second_origins[package.name], root / "github" / package.name
            extract(archive, whole, lambda _: True)
            _move(whole / origin["root"], root / origin["folder"])
        else:
            extract(archive, root, lambda path: wanted(path) or path.startswith("info/"))
        if (root / "info/licenses").is_dir():
            _move(root / "info/licenses", root / "licences" / package.name)
    for path in files_below(root):
        if not wanted(path.relative_to(root).as_posix()):
            path.unlink()
    for pattern, destination in layout.move.items():
        _move(_only_match(root, pattern), root / destination)
    for name, original in layout.copy.items():
        shutil.copytree(root / original, root / name, symlinks=True)
    if layout.stubs or layout.split_state:
        binutils = stubs.Binutils(gcc_sdk())
        for pattern, newest in layout.stubs.items():
            for library in sorted(root.glob(pattern)):
                stubs.replace_with_stub(library, newest, binutils)
        for pattern, name in layout.split_state.items():
            archive = _only_match(root, pattern)
            stubs.split_state(archive, archive.with_name(name), binutils)
    for name, source in layout.compile.items():
        _compile(source, root / name, gcc_sdk())
    for name, text in layout.write.items():
        _write(root / name, text)
    for name, start in layout.drop_lines.items():
        lines = (root / name).read_text(encoding="utf-8").splitlines(keepends=True)
        _write(root / name, "".join(line for line in lines if not line.startswith(start)))
    for name, replacements in layout.replace.items():
        _replace(root / name, replacements)
    _prune(root)


def _compile(source: str, library: Path, gcc_sdk: Path) -> None:
    (sysroot,) = gcc_sdk.glob("*/sysroot")
    _write(library.with_suffix(".c"), source)
    flags = [f"--sysroot={sysroot}", "-O2", "-fPIC", "-shared", "-s", "-o", library.name]
    stubs.Binutils(gcc_sdk).run("gcc", f"{library.stem}.c", "-ldl", *flags, cwd=str(library.parent))
    library.with_suffix(".c").unlink()


def _replace(path: Path, replacements: dict[str, str]) -> None:
    text = path.read_text(encoding="utf-8")
    for pattern, replacement in replacements.items():
        text, count = re.subn(pattern, replacement, text)
        if not count:
            raise FetchError(f"its {path.name} has nothing like '{pattern}'")
    _write(path, text)


def _only_match(root: Path, pattern: str) -> Path:
    matches = list(root.glob(pattern))
    if len(matches) != 1:
        raise FetchError(f"its packages should hold one '{pattern}', and hold {len(matches)}")
    return matches[0]


def _move(source: Path, destination: Path) -> None:
    if destination.is_dir():
        for child in sorted(source.iterdir()):
            _move(child, destination / child.name)
    else:
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, destination)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755 if text.startswith("#!") else 0o644)


def _prune(root: Path) -> None:
    """Remove empty folders, and links that dangle, loop or lead to the host's files."""
    real_root = root.resolve()
    for link in list(filter(Path.is_symlink, files_below(root))):
        target = Path(os.path.realpath(link))
        inside = target.exists() and target.is_relative_to(real_root)
        if not inside or link.parent.resolve().is_relative_to(target):
            link.unlink()
    for folder, _, _ in os.walk(root, topdown=False):
        if not os.listdir(folder):
            os.rmdir(folder)
    for link in list(filter(Path.is_symlink, files_below(root))):
        if not link.exists():
            link.unlink()
