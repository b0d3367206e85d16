"""What an index says of one wheel."""

import csv
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from gpuwheel.errors import VerificationError
from gpuwheel.files import sha256_of
from gpuwheel.limits import RefusedArchive
from gpuwheel.release.consistency import record_faults
from gpuwheel.safe_archives import DAMAGE, open_zip
from gpuwheel.wheel.core_metadata import parse_metadata

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA")


@dataclass(frozen=True, order=True)
class Entry:
    #: The sub-index in whose folder the file lies.
    variant: str
    filename: str
    sha256: str
    size: int
    requires_python: str
    metadata_sha256: str

    @property
    def project(self) -> str:
        return parse_wheel_filename(self.filename)[0]

    @property
    def version(self) -> Version:
        return parse_wheel_filename(self.filename)[1]

    @property
    def is_pure(self) -> bool:
        return self.filename.endswith("-any.whl")

    @property
    def path(self) -> str:
        return f"{self.variant}/{self.project}/{self.filename}"


def version_of(wheel: Path) -> Version:
    try:
        return parse_wheel_filename(wheel.name)[1]
    except InvalidWheelFilename as error:
        raise VerificationError(f"{wheel} is not named as a wheel must be: {error}") from error


def read_entry(wheel: Path, variant: str) -> tuple[Entry, bytes]:
    """Also returns its METADATA."""
    version = version_of(wheel)
    try:
        with open_zip(wheel) as archive:
            (name,) = filter(_METADATA.fullmatch, archive.namelist())
            data = archive.read(name)
            faults = list(record_faults(archive, name.partition("/")[0]))
        fields = parse_metadata(data)
        stated = canonicalize_name(fields.get("Name", "")), Version(fields.get("Version", ""))
    except RefusedArchive as error:
        raise VerificationError(str(error)) from error
    except (*DAMAGE, csv.Error) as error:
        raise VerificationError(f"{wheel} is damaged ({error}). Build it again.") from error
    if faults:
        raise VerificationError(f"{wheel} is damaged: {faults[0]}. Build it again.")
    python = str(fields.get("Requires-Python", ""))
    size, digest = wheel.stat().st_size, hashlib.sha256(data).hexdigest()
    entry = Entry(variant, wheel.name, sha256_of(wheel), size, python, digest)
    if stated != (entry.project, version):
        raise VerificationError(
            f"{wheel} says inside that it is {stated[0]} {stated[1]}, so pip would refuse it. "
            "Set the name and the label in the build, and not by renaming the file."
        )
    return entry, data
