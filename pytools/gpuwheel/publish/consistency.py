"""Check that a wheel's file name, WHEEL, METADATA and RECORD agree with it and with each other."""

import base64
import csv
import hashlib
import zipfile
from collections import Counter
from collections.abc import Iterator
from email.message import Message

from packaging.tags import Tag, parse_tag
from packaging.utils import canonicalize_name, canonicalize_version, parse_wheel_filename

from gpuwheel.actions.wheel.core_metadata import parse_metadata
from gpuwheel.common.errors import VerificationError
from gpuwheel.common.words import listed

_UNRECORDED = ("RECORD", "RECORD.jws", "RECORD.p7s")


def check(archive: zipfile.ZipFile, filename: str) -> tuple[bytes, dict[str, list[str]]]:
    """Return a wheel's METADATA, and its faults by their kind."""
    dist_info = _dist_info_of(archive)
    metadata = archive.read(f"{dist_info}/METADATA")
    return metadata, {
        "name": list(_name_faults(filename, dist_info, parse_metadata(metadata))),
        "tag": list(_tag_faults(filename, archive.read(f"{dist_info}/WHEEL"))),
        "record": list(_record_faults(archive, dist_info)),
    }


def _dist_info_of(archive: zipfile.ZipFile) -> str:
    tops = {name.partition("/")[0] for name in archive.namelist()}
    folders = sorted(top for top in tops if top.endswith(".dist-info"))
    if len(folders) != 1:
        raise VerificationError(f"it has {len(folders)} .dist-info folders, and must have one")
    for name in ("METADATA", "RECORD", "WHEEL"):
        if f"{folders[0]}/{name}" not in archive.namelist():
            raise VerificationError(f"it has no {name}")
    return folders[0]


def _name_faults(filename: str, dist_info: str, metadata: Message) -> Iterator[str]:
    project, version, _, _ = parse_wheel_filename(filename)
    named = (project, canonicalize_version(version))
    folder_name, _, folder_version = dist_info.removesuffix(".dist-info").rpartition("-")
    for source, name, text in [
        ("METADATA", str(metadata.get("Name", "")), str(metadata.get("Version", ""))),
        ("the .dist-info folder", folder_name, folder_version),
    ]:
        if (canonicalize_name(name), canonicalize_version(text)) != named:
            yield f"{source} says {name} {text}, and the file name {project} {version}"


def _tag_faults(filename: str, wheel_file: bytes) -> Iterator[str]:
    _, _, build, named = parse_wheel_filename(filename)
    fields = parse_metadata(wheel_file)
    lines = [str(line).strip() for line in fields.get_all("Tag", [])]
    stated: set[Tag] = {tag for line in lines if line.count("-") == 2 for tag in parse_tag(line)}
    if stated != named:
        yield (
            f"WHEEL has the tags {', '.join(lines) or 'none'}, and the file name "
            f"{', '.join(sorted(map(str, named)))}"
        )
    stated_build = str(fields.get("Build", "")).strip()
    named_build = filename.split("-")[2] if build else ""
    if stated_build != named_build:
        yield (
            f"WHEEL has the build tag {stated_build or 'none'}, and the file name "
            f"{named_build or 'none'}"
        )


def _record_faults(archive: zipfile.ZipFile, dist_info: str) -> Iterator[str]:
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    lines = archive.read(f"{dist_info}/RECORD").decode(errors="replace").splitlines()
    rows = {row[0]: [*row[1:], "", ""] for row in csv.reader(lines) if row and row[0][-1:] != "/"}
    checked = sorted(set(names) - {f"{dist_info}/{name}" for name in _UNRECORDED})
    for fault, found in {
        "the archive has two of": [name for name, count in Counter(names).items() if count > 1],
        "the archive would write outside its folder:": list(filter(escapes, names)),
        "RECORD lacks": [name for name in checked if name not in rows],
        "RECORD names files that are missing:": sorted(rows.keys() - set(names)),
        "RECORD has a wrong hash or size for": [
            name
            for name in checked
            if name in rows and not _is_as_recorded(archive, name, rows[name])
        ],
    }.items():
        if found:
            yield f"{fault} {listed(found)}"


def escapes(name: str) -> bool:
    return name.startswith("/") or ".." in name.split("/")


def _is_as_recorded(archive: zipfile.ZipFile, name: str, row: list[str]) -> bool:
    algorithm, _, expected = row[0].partition("=")
    if algorithm not in ("sha256", "sha384", "sha512"):
        return False
    digest = hashlib.new(algorithm)
    with archive.open(name) as member:
        while chunk := member.read(1 << 20):
            digest.update(chunk)
    found = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
    return found == expected.rstrip("=") and row[1] in ("", str(archive.getinfo(name).file_size))
