"""Show read-only folders as one writable folder, made of relative links."""

import os
from pathlib import Path


def overlay(source: Path, destination: Path) -> None:
    """Link `source` in at `destination`, merging folders. What is already there wins."""
    if not os.path.lexists(destination):
        open_folder(destination.parent)
        destination.symlink_to(os.path.relpath(source, destination.parent))
    elif source.is_dir() and destination.is_dir():
        open_folder(destination)
        for entry in sorted(source.iterdir()):
            overlay(entry, destination / entry.name)


def open_folder(folder: Path) -> None:
    """Turn a folder and its parents from links into real folders, keeping their entries."""
    if folder.is_dir() and folder.resolve() == folder:
        return
    open_folder(folder.parent)
    shown = []
    if folder.is_symlink():
        shown = sorted(Path(os.path.normpath(folder.parent / os.readlink(folder))).iterdir())
        folder.unlink()
    folder.mkdir(exist_ok=True)
    for entry in shown:
        overlay(entry, folder / entry.name)


def write(path: Path, text: str) -> None:
    """Write a file, replacing any link. Text that starts with `#!` is made executable."""
    open_folder(path.parent)
    path.unlink(missing_ok=True)
    path.write_text(text, encoding="utf-8", errors="surrogateescape")
    path.chmod(0o755 if text.startswith("#!") else 0o644)
