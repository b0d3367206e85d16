"""Read the tarballs inside a package as streams, and write members that depend on no file."""

import io
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO, cast

from gpuwheel.common.errors import FetchError
from gpuwheel.common.safe_archives import open_zip


def add_member(
    tar: tarfile.TarFile, name: str, data: bytes, mode: int = 0o644, time: int = 0
) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = len(data), mode, time
    tar.addfile(member, io.BytesIO(data))


def tarballs(archive: Path) -> Iterator[IO[bytes]]:
    if archive.suffix == ".conda":
        with open_zip(archive) as zipped:
            for name in zipped.namelist():
                if name.endswith(".tar.zst"):
                    with zipped.open(name) as member:
                        yield _unzstd(member)
    else:
        with archive.open("rb") as stream:
            yield _deb_data(stream, archive.name) if archive.suffix == ".deb" else stream


def _deb_data(stream: IO[bytes], name: str) -> IO[bytes]:
    """Return the data tarball of a .deb, an `ar` archive with 60-byte member headers."""
    stream.seek(len(b"!<arch>\n"))
    while (header := stream.read(60)) and header[48:58].strip().isdigit():
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            data = cast(IO[bytes], _Part(stream, size))
            # That is Ubuntu's compression, and tarfile knows the others.
            return _unzstd(data) if header.startswith(b"data.tar.zst") else data
        stream.seek(size + size % 2, os.SEEK_CUR)
    raise FetchError(f"{name} holds no data")


def _unzstd(stream: IO[bytes]) -> IO[bytes]:
    import pyzstd  # Bazel's actions lack it, and unpack nothing that needs it.

    return cast(IO[bytes], pyzstd.ZstdFile(cast(BinaryIO, stream)))


class _Part(io.BufferedIOBase):
    """The next `size` bytes of a file."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._start, self._size = stream, stream.tell(), size

    def read(self, size: int | None = -1) -> bytes:
        left = max(self._size - self.tell(), 0)
        return self._stream.read(left if size is None or size < 0 else min(size, left))

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert whence == os.SEEK_SET
        return self._stream.seek(self._start + offset) - self._start

    def tell(self) -> int:
        return self._stream.tell() - self._start


def files_in(archive: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the contents of each file in a tar archive."""
    with tarfile.open(archive) as tar:
        for member in tar:
            if stream := tar.extractfile(member):
                yield member.name, stream.read()
