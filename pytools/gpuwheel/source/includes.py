"""Find the files that sources include, with no preprocessor. It errs towards too many."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

_INCLUDE = re.compile(
    rb"(?:^[ \t]*#[ \t]*(?:include(?:_next)?|import)|__has_include[ \t]*\(|\.incbin|\.include)"
    rb'[ \t]*["<]([^">\n]+)[">]',
    re.MULTILINE,
)
_COMPUTED_INCLUDE = re.compile(rb"^[ \t]*#[ \t]*include[ \t]+[A-Za-z_]", re.MULTILINE)
_STRING = re.compile(rb'["<]([\w./+-]+\.\w+)[">]')
_HEADERS = ("", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl", ".ipp", ".tcc", ".def")

#: An empty file, so that a folder exists which a path only passes through.
KEEP = ".keep"


class Includes:
    def __init__(self, sources: Iterable[Path], folders: Sequence[Path]) -> None:
        #: All that may be read, with the sources only if one includes another.
        self.files: set[Path] = set()
        #: The names that are in none of the folders.
        self.foreign: set[str] = set()
        self._folders = folders
        self._searched: set[Path] = set()
        pending = list(sources)
        while pending:
            new = set(self._included(pending.pop())) - self.files
            self.files |= new
            pending += [path for path in new if path.is_file()]

    def _included(self, file: Path) -> Iterator[Path]:
        text = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
        names = _INCLUDE.findall(text)
        if _COMPUTED_INCLUDE.search(text):
            names += _STRING.findall(text)
            for folder in {file.parent, *self._folders} - self._searched:
                self._searched.add(folder)
                yield from filter(_may_be_header, folder.rglob("*"))
        for name in map(os.fsdecode, names):
            # Not just the first, because of #include_next.
            places = [f for f in (file.parent, *self._folders) if os.path.isfile(f / name)]
            if not places:
                self.foreign.add(name)
            for folder in places:
                yield Path(os.path.normpath(folder / name))
                if "../" in name:
                    yield Path(os.path.normpath(folder / name.partition("../")[0] / KEEP))


def _may_be_header(path: Path) -> bool:
    hidden = any(part.startswith(".git") for part in path.parts)
    is_package = path.name in ("BUILD", "WORKSPACE")
    return path.suffix in _HEADERS and path.is_file() and not (hidden or is_package)
