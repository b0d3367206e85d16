"""Change a finished wheel."""

import tempfile
import zipfile
from pathlib import Path

from packaging.version import Version

from gpuwheel.actions.wheel import sbom
from gpuwheel.actions.wheel.archive import executable_bits, with_stem, write_wheel
from gpuwheel.actions.wheel.core_metadata import parse_metadata


class UnpackedWheel:
    def __init__(self, path: Path) -> None:
        self.name, version, self._tags = path.name.split("-", 2)
        self.version = Version(version)
        with zipfile.ZipFile(path) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
            self._executable = executable_bits(archive)
        del self.members[f"{self._stem}.dist-info/RECORD"]

    @property
    def _stem(self) -> str:
        return f"{self.name}-{self.version}"

    def set_version(self, version: Version) -> None:
        old, self.version = self._stem, version
        self.members = {with_stem(n, old, self._stem): data for n, data in self.members.items()}
        self._executable = {with_stem(n, old, self._stem): x for n, x in self._executable.items()}
        path = f"{self._stem}.dist-info/METADATA"
        metadata = parse_metadata(self.members[path])
        metadata.replace_header("Version", str(version))
        self.members[path] = metadata.as_string().encode()
        path = f"{self._stem}.dist-info/{sbom.PATH}"
        self.members[path] = sbom.relabelled(self.members[path], str(version))

    def write(self, folder: Path) -> str:
        """Write the wheel into `folder`, and return its file name."""
        members = sorted(self.members.items(), key=lambda item: ".dist-info/" in item[0])
        name = f"{self._stem}-{self._tags}"
        folder.mkdir(parents=True, exist_ok=True)
        # The writer takes RECORD's place from the file's name.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            write_wheel(Path(scratch, name), members, compress=True, executable=self._executable)
            Path(scratch, name).replace(folder / name)
        return name
