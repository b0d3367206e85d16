"""Extract conda and Debian packages, wheels and tarballs, within the limits and the folder."""

import os
import posixpath
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from gpuwheel.common.errors import UsageError
from gpuwheel.common.limits import RefusedArchive, Tally
from gpuwheel.common.safe_archives import DAMAGE, escaping, open_tar, open_zip
from gpuwheel.common.tarballs import tarballs

Wanted = Callable[[str], bool]

_LONGEST_LINK = 4096


def extract(archive: Path, root: Path, wanted: Wanted) -> None:
    """Extract some files of a package. The caller must prune links that lead outside."""
    _extract(archive, _Folder(root.resolve(), archive.name), wanted)


def extract_project(archive: Path, root: Path, drops_outside_links: bool = False) -> None:
    """Extract a project with its empty folders. Refuse or drop a link that leads outside."""
    real_root = root.resolve()
    try:
        _extract(archive, _Folder(real_root, archive.name, keeps_empty=True), lambda _: True)
        for link in filter(Path.is_symlink, files_below(root)):
            if not Path(os.path.realpath(link)).is_relative_to(real_root):
                if not drops_outside_links:
                    raise escaping(archive.name, str(link.relative_to(root)))
                link.unlink()
    except (RefusedArchive, OSError, *DAMAGE) as error:
        raise UsageError(f"cannot unpack {archive}: {error}") from error


def extract_wheel(wheel: Path, root: Path) -> None:
    """Extract a wheel as installers do, which write a link as a plain file."""
    _extract_zip(wheel, _Folder(root.resolve(), wheel.name), lambda _: True, has_links=False)


def _extract(archive: Path, folder: "_Folder", wanted: Wanted) -> None:
    if archive.suffix in (".whl", ".zip"):
        _extract_zip(archive, folder, wanted, has_links=True)
        return
    tally = Tally(archive.name)
    for stream in tarballs(archive):
        with open_tar(stream, tally) as tar:
            # conda's .pyc files hold the times of their sources.
            _extract_tar(tar, folder, wanted, tally, keep_times=archive.suffix == ".conda")


def files_below(root: Path) -> Iterator[Path]:
    """Yield the files and links below a folder, including links to folders."""
    for folder, subfolders, names in os.walk(root):
        yield from (Path(folder, name) for name in names)
        yield from filter(Path.is_symlink, (Path(folder, name) for name in subfolders))


class _Folder:
    def __init__(self, root: Path, archive: str, keeps_empty: bool = False) -> None:
        self._root, self._archive, self._keeps_empty = root, archive, keeps_empty
        #: Each folder that has been made -> where it really is. Resolving is slow.
        self._real: dict[str, Path] = {}

    def add_folder(self, name: str) -> None:
        if self._keeps_empty:
            self._make_folder(name, name)

    def link(self, name: str, target: str) -> None:
        self._place(name).symlink_to(target)

    def write(self, name: str, contents: IO[bytes], mode: int) -> Path:
        path = self._place(name)
        with path.open("wb") as output:
            shutil.copyfileobj(contents, output, 1 << 20)
        path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        return path

    def _make_folder(self, name: str, member: str) -> Path:
        """Make a folder and return its real path, which shows any escape through a link."""
        if not (real := self._real.get(name)):
            real = (self._root / name).resolve()
            if not real.is_relative_to(self._root):
                raise escaping(self._archive, member)
            real.mkdir(parents=True, exist_ok=True)
            self._real[name] = real
        return real

    def _place(self, name: str) -> Path:
        """Make room for a member, and return its path."""
        parent, base = posixpath.split(name)
        real = self._make_folder(parent, name)
        if base == "..":
            raise escaping(self._archive, name)
        path = real / base
        if path.is_symlink():  # Folders may have been reached through it.
            self._real.clear()
        path.unlink(missing_ok=True)
        return path


def _extract_zip(archive: Path, folder: _Folder, wanted: Wanted, has_links: bool) -> None:
    with open_zip(archive) as zipped:
        for member in zipped.infolist():
            if member.is_dir():
                folder.add_folder(member.filename)
            elif wanted(member.filename):
                with zipped.open(member) as contents:
                    mode = member.external_attr >> 16
                    if has_links and stat.S_ISLNK(mode):
                        folder.link(member.filename, os.fsdecode(contents.read(_LONGEST_LINK)))
                    else:
                        folder.write(member.filename, contents, mode)


def _extract_tar(
    tar: tarfile.TarFile, folder: _Folder, wanted: Wanted, tally: Tally, keep_times: bool
) -> None:
    written: dict[str, Path] = {}
    for member in tar:
        name = str(PurePosixPath(member.name))
        if not wanted(name):
            continue
        if member.isdir():
            folder.add_folder(name)
        elif member.issym():
            folder.link(name, member.linkname)
        elif contents := _contents(tar, member, written):
            with contents:
                if member.islnk():  # It states no size, and becomes a copy.
                    tally.add(unpacked=contents.seek(0, os.SEEK_END))
                    contents.seek(0)
                written[member.name] = folder.write(name, contents, member.mode)
            if keep_times:
                os.utime(written[member.name], (member.mtime, member.mtime))


def _contents(
    tar: tarfile.TarFile, member: tarfile.TarInfo, written: dict[str, Path]
) -> IO[bytes] | None:
    """Open a member, reading a hard link from the file that is already extracted."""
    # For a hard link, tarfile would decompress the archive again from its start.
    original = written.get(member.linkname) if member.islnk() else None
    return (
        original.open("rb") if original and not original.is_symlink() else tar.extractfile(member)
    )
