"""Open zips and tarballs, refusing those that are past a limit or have a member that escapes."""

import gzip
import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from gpuwheel.common.limits import RefusedArchive, Tally

#: What the libraries raise for a damaged archive. RuntimeError is for a zip with a password or an
#: unknown method, and ValueError for a name or an offset that cannot be.
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    KeyError,
    OverflowError,
    RuntimeError,
    ValueError,
)

_ZIP_ENTRY = b"PK\x01\x02"
_ZIP64_END_SIZE = 76
_WHEEL_METADATA = re.compile(r"[^/]+\.dist-info/(METADATA|RECORD|WHEEL)")
_LONG_TAR_HEADERS = (b"L", b"K", b"x", b"g", b"X")
_BAD_TAR_HEADERS = (tarfile.InvalidHeaderError, tarfile.TruncatedHeaderError)  # type: ignore[attr-defined]


def escaping(archive: str, member: str) -> RefusedArchive:
    return RefusedArchive(
        f"the member {member!r} of {archive} leads outside its folder. Do not trust the archive. "
        "If it is yours, pack it again with only paths and links that stay inside."
    )


def open_zip(path: str | Path, allow_escapes: bool = False) -> zipfile.ZipFile:
    """Open a zip, after checking its names and sizes against the limits."""
    # The stated sizes can be trusted, since zipfile never gives more of a member.
    name = Path(path).name
    with open(path, "rb") as stream:
        _check_directory(stream, name)
    archive, tally = zipfile.ZipFile(path), Tally(name)
    try:
        for member in archive.infolist():
            is_metadata = bool(_WHEEL_METADATA.fullmatch(member.filename))
            tally.add(1, member.file_size, listing=member.file_size if is_metadata else 0)
            if member.header_offset < 0:  # A seek there would read as a fault of the disk.
                raise zipfile.BadZipFile(f"Bad offset for {member.filename!r}")
            if not member.filename:
                raise zipfile.BadZipFile("A member has no name")
            if not allow_escapes:
                _check_name(name, member.filename)
    except BaseException:
        archive.close()
        raise
    return archive


def open_tar(stream: IO[bytes], tally: Tally) -> tarfile.TarFile:
    """Open a tarball. It has no directory, so each member is checked when it is reached."""

    class Header(tarfile.TarInfo):
        __slots__ = ()

        @classmethod
        def fromtarfile(cls, tar: tarfile.TarFile) -> "Header":
            """Raise for a damaged header, which tarfile would silently take for the end."""
            try:
                return super().fromtarfile(tar)
            except _BAD_TAR_HEADERS as error:
                raise tarfile.ReadError(str(error)) from error

        def _proc_member(self, tar: tarfile.TarFile) -> Any:
            """Count a long header before tarfile reads it whole. This is its subclass hook."""
            if self.type in _LONG_TAR_HEADERS:
                tally.add(listing=self.size)
            return super()._proc_member(tar)  # type: ignore[misc]

    class Checked(tarfile.TarFile):
        tarinfo = Header
        latest: tarfile.TarInfo | None = None

        def next(self) -> tarfile.TarInfo | None:
            member = super().next()
            # The first member comes through here twice.
            if member and member is not self.latest:
                self.latest = member
                tally.add(1, member.size)
                _check_name(tally.name, member.name)
            # The checksum of the compression is checked only at the end of the stream.
            while not member and (rest := self.fileobj.read(1 << 20)):
                tally.add(listing=len(rest))
            return member

    return Checked.open(fileobj=stream)


def _check_directory(stream: IO[bytes], name: str) -> None:
    """Check a zip's directory against the limits, before zipfile parses each entry."""
    # Private, but a reader of our own might not find the same end record as zipfile will.
    end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    if not end:
        raise zipfile.BadZipFile("File is not a zip file")
    count, size, position = end[4], end[5], end[9]
    Tally(name).add(count, listing=size)
    # zipfile goes by the size alone, so the count may be a lie.
    stream.seek(max(position - size - _ZIP64_END_SIZE, 0))
    Tally(name).add(stream.read(size + _ZIP64_END_SIZE).count(_ZIP_ENTRY))


def _check_name(archive: str, member: str) -> None:
    if posixpath.normpath(member).partition("/")[0] in ("", ".."):
        raise escaping(archive, member)
