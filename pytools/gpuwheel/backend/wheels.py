"""Change a finished wheel. wheel/archive.py needs `wheel`, which only Bazel's actions have."""

import base64
import csv
import hashlib
import io
import stat
import zipfile
from pathlib import Path

from packaging.version import Version

from gpuwheel.files import replacing
from gpuwheel.wheel.core_metadata import parse_metadata


class Wheel:
    def __init__(self, path: Path) -> None:
        self.name, version, self._tags = path.name.split("-", 2)
        self.version = Version(version)
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        del self.members[f"{self._stem}.dist-info/RECORD"]

    @property
    def _stem(self) -> str:
        return f"{self.name}-{self.version}"

    def set_version(self, version: Version) -> None:
        old = self._stem
        self.version = version
        self.members = {
            self._stem + name.removeprefix(old) if name.startswith(f"{old}.") else name: data
            for name, data in self.members.items()
        }
        path = f"{self._stem}.dist-info/METADATA"
        metadata = parse_metadata(self.members[path])
        metadata.replace_header("Version", str(version))
        self.members[path] = metadata.as_string().encode()

    def write(self, folder: Path) -> str:
        """Returns the file's name. The layout is that of wheel/archive.py."""
        members = dict(sorted(self.members.items(), key=lambda item: ".dist-info/" in item[0]))
        record, rows = f"{self._stem}.dist-info/RECORD", io.StringIO()
        table = csv.writer(rows, lineterminator="\n")
        table.writerows((name, _digest(data), len(data)) for name, data in members.items())
        table.writerow((record, "", ""))
        members[record] = rows.getvalue().encode()
        path = folder / f"{self._stem}-{self._tags}"
        with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, data in members.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (stat.S_IFREG | _mode(data)) << 16
                archive.writestr(info, data, zipfile.ZIP_DEFLATED)
        return path.name


def _mode(data: bytes) -> int:
    return 0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644


def _digest(data: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
