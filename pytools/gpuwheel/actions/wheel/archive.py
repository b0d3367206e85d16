"""Write a wheel whose bytes depend only on its members."""

import stat
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from wheel.wheelfile import WheelFile

#: The `name-version` of a wheel that is not finished yet.
PAYLOAD = "payload-0"
_EPOCH = (1980, 1, 1, 0, 0, 0)
#: Whether a member is executable, for those whose mode is known.
Modes = Mapping[str, bool]


class _TimelessWheel(WheelFile):
    executable: Modes

    def writestr(self, name: str, data: bytes | str) -> None:  # type: ignore[override]
        """Write a member with a fixed date and mode. WheelFile writes RECORD through this too."""
        info = zipfile.ZipInfo(name, _EPOCH)
        info.compress_type = self.compression
        # Bazel and its caches keep no modes, so by default the contents decide what is a program.
        looks_executable = isinstance(data, bytes) and data.startswith((b"#!", b"\x7fELF"))
        is_program = self.executable.get(name, looks_executable)
        info.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
        super().writestr(info, data)


def write_wheel(
    path: Path,
    members: Iterable[tuple[str, bytes]],
    compress: bool,
    executable: Modes | None = None,
) -> None:
    """Write the members in the given order, and then RECORD."""
    compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with _TimelessWheel(path, "w", compression) as wheel:
        wheel.executable = executable or {}
        for name, data in members:
            wheel.writestr(name, data)


def executable_bits(archive: zipfile.ZipFile) -> dict[str, bool]:
    """Map each file that has a mode in the archive to whether it is executable."""
    modes = {member.filename: member.external_attr >> 16 for member in archive.infolist()}
    return {name: bool(mode & 0o111) for name, mode in modes.items() if mode}


def wheel_file(tags: Iterable[str], pure: bool, build: str = "") -> bytes:
    """Return the contents of `.dist-info/WHEEL`."""
    lines = ["Wheel-Version: 1.0", "Generator: gpuwheel", f"Root-Is-Purelib: {str(pure).lower()}"]
    if build:
        lines.append(f"Build: {build}")
    return "".join(f"{line}\n" for line in [*lines, *(f"Tag: {tag}" for tag in tags)]).encode()


def with_stem(member: str, old: str, new: str) -> str:
    """Return a member's name once the wheel's `name-version` has changed."""
    top, slash, rest = member.partition("/")
    folders = {f"{old}.{kind}": f"{new}.{kind}" for kind in ("data", "dist-info")}
    return folders.get(top, top) + slash + rest
