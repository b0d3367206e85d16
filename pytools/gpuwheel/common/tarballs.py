"""Read the tarballs inside a package as streams, and write members that depend on no file."""

import io
import os
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, cast

from gpuwheel.common.errors import FetchError
from gpuwheel.common.safe_archives import open_zip

#: A stream, and tarfile's mode for it.
Tarball = tuple[IO[bytes], Literal["r:*", "r:"]]


def add_member(
    tar: tarfile.TarFile, name: str, data: bytes, mode: int = 0o644, time: int = 0
) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = len(data), mode, time
    tar.addfile(member, io.BytesIO(data))


def tarballs(archive: Path) -> Iterator[Tarball]:
    if archive.suffix == ".conda":
        with open_zip(archive) as zipped:
            for name in zipped.namelist():
                if name.endswith(".tar.zst"):
                    with zipped.open(name) as member:
                        yield cast(IO[bytes], _Zstd(member)), "r:"
    else:
        with archive.open("rb") as stream:
            yield _deb_data(stream, archive.name) if archive.suffix == ".deb" else (stream, "r:*")


def _deb_data(stream: IO[bytes], name: str) -> Tarball:
    """Return the data tarball of a .deb, an `ar` archive with 60-byte member headers."""
    stream.seek(len(b"!<arch>\n"))
    while (header := stream.read(60)) and header[48:58].strip().isdigit():
        size = int(header[48:58])
        if header.startswith(b"data.tar"):
            data = cast(IO[bytes], _Part(stream, size))
            if header.startswith(b"data.tar.zst"):  # Ubuntu's; tarfile knows the others
                return cast(IO[bytes], _Zstd(data)), "r:"
            return data, "r:*"
        stream.seek(size + size % 2, os.SEEK_CUR)
    raise FetchError(f"{name} holds no data")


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


class _Zstd(io.BufferedIOBase):
    """A zstd reader that can seek backwards, as tarfile must for a hard link.

    zstandard's own reader cannot.
    """

    def __init__(self, compressed: IO[bytes]) -> None:
        self._compressed = compressed
        self._rewind()

    def _rewind(self) -> None:
        import zstandard  # Bazel's actions lack it, and unpack nothing that needs it.

        self._compressed.seek(0)
        self._reader = zstandard.ZstdDecompressor().stream_reader(
            self._compressed, read_across_frames=True, closefd=False
        )

    def read(self, size: int | None = -1) -> bytes:
        return self._reader.read(-1 if size is None else size)

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert whence == os.SEEK_SET
        if offset < self.tell():
            self._rewind()
        return self._reader.seek(offset)

    def tell(self) -> int:
        return self._reader.tell()
