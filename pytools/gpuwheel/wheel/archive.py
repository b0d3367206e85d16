"""Write a wheel whose bytes depend only on its members."""

import stat
import zipfile
from collections.abc import Iterable
from pathlib import Path

from wheel.wheelfile import WheelFile

_EPOCH = (1980, 1, 1, 0, 0, 0)


class _TimelessWheel(WheelFile):
    def writestr(self, name: str, data: bytes | str) -> None:  # type: ignore[override]
        """RECORD comes through here too, so it also gets the fixed date and mode."""
        info = zipfile.ZipInfo(name, _EPOCH)
        info.compress_type = self.compression
        # Bazel and its caches keep no modes, so the contents decide what is a program.
        is_program = isinstance(data, bytes) and data.startswith((b"#!", b"\x7fELF"))
        info.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
        super().writestr(info, data)


def write_wheel(path: Path, members: Iterable[tuple[str, bytes]], compress: bool) -> None:
    """Write the members in the given order, and then RECORD."""
    compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with _TimelessWheel(path, "w", compression) as wheel:
        for name, data in members:
            wheel.writestr(name, data)


def wheel_file(tags: Iterable[str], pure: bool) -> bytes:
    """The contents of `.dist-info/WHEEL`."""
    lines = ["Wheel-Version: 1.0", "Generator: gpuwheel", f"Root-Is-Purelib: {str(pure).lower()}"]
    return "".join(f"{line}\n" for line in [*lines, *(f"Tag: {tag}" for tag in tags)]).encode()
