"""An index's entry for one wheel."""

import csv
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import BuildTag, InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from gpuwheel.actions.wheel.core_metadata import parse_metadata
from gpuwheel.common.errors import VerificationError
from gpuwheel.common.files import sha256_of
from gpuwheel.common.limits import RefusedArchive
from gpuwheel.common.safe_archives import DAMAGE, open_zip
from gpuwheel.publish import consistency


@dataclass(frozen=True, order=True)
class IndexEntry:
    #: The sub-index in whose folder the file lies.
    variant: str
    filename: str
    sha256: str
    size: int
    requires_python: str
    metadata_sha256: str
    #: The minor release of torch that it is pinned to, like 2.5, if any.
    torch: str
    #: Or the oldest that a binary wheel allows.
    oldest_torch: str = ""

    @property
    def project(self) -> str:
        return parse_wheel_filename(self.filename)[0]

    @property
    def version(self) -> Version:
        return parse_wheel_filename(self.filename)[1]

    @property
    def build(self) -> BuildTag:
        return parse_wheel_filename(self.filename)[2]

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


def read_entry(wheel: Path, variant: str) -> tuple[IndexEntry, bytes]:
    """Return the entry and the METADATA of a wheel, or refuse one that is damaged or misnamed."""
    version_of(wheel)  # Refuses a name that is no wheel's.
    try:
        with open_zip(wheel) as archive:
            data, faults = consistency.check(archive, wheel.name)
    except RefusedArchive as error:
        raise VerificationError(str(error)) from error
    except (*DAMAGE, csv.Error, VerificationError) as error:
        raise VerificationError(f"{wheel} is damaged ({error}). Build it again.") from error
    if damage := faults["record"]:
        raise VerificationError(f"{wheel} is damaged: {damage[0]}. Build it again.")
    if misnamed := faults["name"] + faults["tag"]:
        raise VerificationError(
            f"{wheel} is misnamed, so pip would refuse it or install it where it does not belong: "
            f"{misnamed[0]}.\n  Set the name, label and tags in the build, and not by renaming."
        )
    python = str(parse_metadata(data).get("Requires-Python", ""))
    size, digest = wheel.stat().st_size, hashlib.sha256(data).hexdigest()
    torch = pinned_torch(data)
    oldest = "" if torch or wheel.name.endswith("-any.whl") else pinned_torch(data, ">=")
    entry = IndexEntry(variant, wheel.name, sha256_of(wheel), size, python, digest, torch, oldest)
    return entry, data


def pinned_torch(metadata: bytes, operator: str = "==") -> str:
    """Return the newest minor release that a requirement of torch has after that operator."""
    texts = map(str, parse_metadata(metadata).get_all("Requires-Dist", []))
    pins = (re.fullmatch(rf"torch *\(?{operator} *(\d+\.\d+)[^;]*", text) for text in texts)
    return max((pin[1] for pin in pins if pin), key=Version, default="")
