"""Extract Debian packages, wheels and tarballs, refusing members that escape."""

import io
import os
import shutil
import stat
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

import zstandard

from gpuwheel.errors import FetchError

Wanted = Callable[[str], bool]


def extract(archive: Path, root: Path, wanted: Wanted) -> None:
    if archive.suffix in (".whl", ".zip"):
        _extract_zip(archive, root, wanted)
        return
    with _deb_data(archive) if archive.suffix == ".deb" else archive.open("rb") as stream:
        _extract_tar(stream, root, wanted)


def _extract_zip(archive: Path, root: Path, wanted: Wanted) -> None:
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            if not member.is_dir() and wanted(member.filename):
                with zipped.open(member) as contents:
                    path, mode = _place(root, member.filename), member.external_attr >> 16
                    if stat.S_ISLNK(mode):
                        path.symlink_to(os.fsdecode(contents.read()))
                    else:
                        _write(path, contents, mode)


def _extract_tar(stream: IO[bytes], root: Path, wanted: Wanted) -> None:
    with tarfile.open(fileobj=stream) as tar:
        for member in tar:
            name = str(PurePosixPath(member.name))
            if member.isdir() or not wanted(name):
                continue
            if member.issym():
                _place(root, name).symlink_to(member.linkname)
            elif contents := tar.extractfile(member):
                _write(_place(root, name), contents, member.mode)


def _deb_data(archive: Path) -> IO[bytes]:
    """The data tarball of a .deb, which is an `ar` archive with 60-byte member headers."""
    with archive.open("rb") as stream:
        stream.seek(len(b"!<arch>\n"))
        while header := stream.read(60):
            size = int(header[48:58])
            if header.startswith(b"data.tar"):
                data = stream.read(size)
                if header.startswith(b"data.tar.zst"):  # Ubuntu's; tarfile knows the others
                    data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                return io.BytesIO(data)
            stream.seek(size + size % 2, os.SEEK_CUR)
    raise FetchError(f"{archive.name} holds no data")


def _place(root: Path, name: str) -> Path:
    """Make room for a member. Resolving its folder also catches escapes through links."""
    path = root / name
    if path.name == ".." or not path.parent.resolve().is_relative_to(root.resolve()):
        raise FetchError(f"the archive member '{name}' would land outside its folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def _write(path: Path, contents: IO[bytes], mode: int) -> None:
    with path.open("wb") as output:
        shutil.copyfileobj(contents, output, 1 << 20)
    path.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
