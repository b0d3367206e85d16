"""Turn recorded compiles into commands for clangd, which knows neither nvcc's flags nor icpx's."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.replay.command import Command
from gpuwheel.actions.replay.file_lists import from_lists
from gpuwheel.actions.replay.unit import ROOT, SITE_PACKAGES, Unit
from gpuwheel.common.tarballs import files_in

_MEANINGFUL = ("-U", "-std=", "--std=", "-march=", "-mavx", "-mf16c", "-mfma", "-msse")
_PROJECT, _TORCH = f"{ROOT}/project", f"{SITE_PACKAGES}/torch"


@dataclass(frozen=True)
class Editor:
    """Makes one cell's commands.

    Its first three fields are from `recorded_editor_files` in rules/editor.bzl.
    """

    flags: list[str]
    #: clang's name for the vendor's language, and then its flags.
    device: list[str]
    #: The folders that hold torch's `include`.
    torch: list[str]
    #: The checkout that the sandbox has a copy of, and a folder for other files that compiles read.
    top: Path
    copies: Path

    def commands(self, units: list[Unit], blobs: Path) -> Iterator[list[str]]:
        """Yield a command for each source that is not generated. Each ends with its source."""
        self._copy(units, blobs)
        for unit in units:
            source = self._own(unit.source)
            if source and source.is_file() and source.suffix not in (".s", ".S"):
                yield ["clang", *self.flags, *self._flags(unit), "-c", str(source)]

    def _flags(self, unit: Unit) -> Iterator[str]:
        command = Command.parse(unit.compiler, unit.folder, unit.arguments)
        words = iter(word.before for word in command.words)
        for word in words:
            word += next(words, "") if word in ("-D", "-U") else ""
            if word.startswith(("-D", *_MEANINGFUL)):
                yield word
        implied = [f"{ROOT}/{name}/include" for name in ("conda", "toolkit")]
        for folder in [*map(command.absolute, command.search), *implied]:
            yield from (f"-I{place}" for place in self._places(folder))
        for header in command.forced:
            yield f"-include{next(self._places(command.absolute(header)), header)}"
        if unit.compiler in ("cc", "c++"):
            yield "-xc" if unit.source.endswith(".c") else "-xc++"
        else:
            yield from (f"-x{self.device[0]}", *self.device[1:])

    def _places(self, path: str) -> Iterator[Path]:
        if path.startswith(_TORCH + "/"):
            places = [Path(folder + path.removeprefix(_TORCH)) for folder in self.torch]
        else:
            places = [*filter(None, [self._own(path)]), self.copies / path.lstrip("/")]
        return filter(Path.exists, places)

    def _own(self, path: str) -> Path | None:
        inside = Path(path).is_relative_to(_PROJECT)
        return self.top / Path(path).relative_to(_PROJECT) if inside else None

    def _copy(self, units: list[Unit], blobs: Path) -> None:
        lists = dict.fromkeys(digest for unit in units for digest in unit.file_lists)
        contents = dict(files_in(blobs))
        for name, digest in from_lists(lists, contents.__getitem__).items():
            own, copy = self._own(name), self.copies / name.lstrip("/")
            if not (own and own.exists()):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(contents[digest])
