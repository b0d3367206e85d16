"""Extract conda and Debian packages, wheels and tarballs, within the limits and the folder."""

import os
import posixpath
import shutil
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from gpuwheel.common.limits import Tally
from gpuwheel.common.safe_archives import escaping, open_tar, open_zip
from gpuwheel.fetch.tarballs import tarballs

Wanted = Callable[[str], bool]

_LONGEST_LINK = 4096


def extract(archive: Path, root: Path, wanted: Wanted) -> None:
    folder = _Folder(root.resolve(), archive.name)
    if archive.suffix in (".whl", ".zip"):
        _extract_zip(archive, folder, wanted)
        return
    tally = Tally(archive.name)
    for stream, mode in tarballs(archive):
        with open_tar(stream, tally, mode) as tar:
            # conda's .pyc files hold the times of their sources.
            _extract_tar(tar, folder, wanted, tally, keep_times=archive.suffix == ".conda")


def check_links(archive: Path, root: Path) -> None:
    """For an archive whose links will be followed. An SDK's are pruned instead."""
    real_root = root.resolve()
    for link in filter(Path.is_symlink, files_below(root)):
        if not Path(os.path.realpath(link)).is_relative_to(real_root):
            raise escaping(archive.name, str(link.relative_to(root)))


def files_below(root: Path) -> Iterator[Path]:
    """Files and links, including links to folders."""
    for folder, subfolders, names in os.walk(root):
        yield from (Path(folder, name) for name in names)
        yield from filter(Path.is_symlink, (Path(folder, name) for name in subfolders))


class _Folder:
    def __init__(self, root: Path, archive: str) -> None:
        self._root, self._archive = root, archive
        #: Each folder that has been made -> where it really is. Resolving is slow.
        self._real: dict[str, Path] = {}

    def link(self, name: str, target: str) -> None:
        self._place(name).symlink_to(target)

    def write(self, name: str, contents: IO[bytes], mode: int) -> Path:
        path = self._place(name)
        with path.open("wb") as output:
            shutil.copyfileobj(contents, output, 1 << 20)
        path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        return path

    def _place(self, name: str) -> Path:
        """Make room for a member. Resolving its folder catches escapes through links."""
        parent, base = posixpath.split(name)
        if not (real := self._real.get(parent)):
            real = (self._root / parent).resolve()
            if not real.is_relative_to(self._root):
                raise escaping(self._archive, name)
            real.mkdir(parents=True, exist_ok=True)
            self._real[parent] = real
        if base == "..":
            raise escaping(self._archive, name)
        path = real / base
        if path.is_symlink():  # Folders may have been reached through it.
            self._real.clear()
        path.unlink(missing_ok=True)
        return path


def _extract_zip(archive: Path, folder: _Folder, wanted: Wanted) -> None:
    with open_zip(archive) as zipped:
        for member in zipped.infolist():
            if not member.filename.endswith("/") and wanted(member.filename):
                with zipped.open(member) as contents:
                    mode = member.external_attr >> 16
                    if stat.S_ISLNK(mode):
                        folder.link(member.filename, os.fsdecode(contents.read(_LONGEST_LINK)))
                    else:
                        folder.write(member.filename, contents, mode)


def _extract_tar(
    tar: tarfile.TarFile, folder: _Folder, wanted: Wanted, tally: Tally, keep_times: bool
) -> None:
    written: dict[str, Path] = {}
    for member in tar:
        name = str(PurePosixPath(member.name))
        if member.isdir() or not wanted(name):
            continue
        if member.issym():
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
    """For a hard link, tarfile would decompress the archive again from its start."""
    original = written.get(member.linkname) if member.islnk() else None
    return (
        original.open("rb") if original and not original.is_symlink() else tar.extractfile(member)
    )
