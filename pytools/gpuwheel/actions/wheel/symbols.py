"""Move the debug information of binaries into files of their own, as rules/symbols.bzl asks."""

import io
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection

from gpuwheel.actions.replay.unit import PLACEHOLDER_MARK
from gpuwheel.actions.stubs import Binutils
from gpuwheel.actions.wheel.linking import HEADER_SIZE, platform_of
from gpuwheel.common.safe_archives import open_zip


def split_symbols(gcc_sdk: str, folder: str, *pairs: str) -> None:
    """Copy each file to the path after it, and write its symbols to `folder`/BUILD_ID.debug."""
    binutils = Binutils(Path(gcc_sdk))
    Path(folder).mkdir(parents=True, exist_ok=True)
    for source, copy in zip(map(Path, pairs[::2]), map(Path, pairs[1::2]), strict=True):
        # That is the name under which rules/source_rounds.bzl has a project's own wheel.
        if source.suffix == ".zip" and zipfile.is_zipfile(source) and _is_a_wheel(source):
            with open_zip(source) as old, zipfile.ZipFile(copy, "w") as new:
                for member in old.infolist():
                    data = _stripped(member.filename, old.read(member), Path(folder), binutils)
                    new.writestr(member, data, zipfile.ZIP_STORED)
        else:
            copy.write_bytes(_stripped(source.name, source.read_bytes(), Path(folder), binutils))
        shutil.copymode(source, copy)


def _is_a_wheel(path: Path) -> bool:
    with open_zip(path) as archive:
        return any(name.endswith(".dist-info/WHEEL") for name in archive.namelist())


def _stripped(name: str, data: bytes, folder: Path, binutils: Binutils) -> bytes:
    if platform_of(data[:HEADER_SIZE]) != binutils.platform or PLACEHOLDER_MARK in data:
        return data
    if not (build_id := _build_id_of_symbols(data)):
        reason = "It is prebuilt, or a flag or a tool has stripped it"
        print(f"warning: {name} has no symbols to keep. {reason}.", file=sys.stderr)
        return data
    with tempfile.TemporaryDirectory() as scratch:
        binary = Path(scratch, "binary")
        binary.write_bytes(data)
        symbols = folder / f"{build_id}.debug"
        binutils.run("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, symbols)
        binutils.run("strip", "--strip-all", binary)
        return binary.read_bytes()


def _build_id_of_symbols(data: bytes) -> str | None:
    """Return the build id of a binary that has debug information."""
    elf = ELFFile(io.BytesIO(data))
    notes = elf.get_section_by_name(".note.gnu.build-id")
    if not (isinstance(notes, NoteSection) and elf.get_section_by_name(".debug_info")):
        return None
    return str(next(notes.iter_notes())["n_desc"])
