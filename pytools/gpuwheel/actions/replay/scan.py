"""Find the files that a compile may read, with no preprocessor. It errs towards too many."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gpuwheel.actions.replay.folders import Folders
from gpuwheel.actions.replay.places import Places

# Apart, since a pattern that starts with plain text is found much faster.
_NAMED = [
    re.compile(rb'#[ \t]*(?:include|import|embed)(_next)?[ \t]*(["<])([^">\n]+)[">]'),
    re.compile(rb'__has_(?:include|embed)(_next)?\s*\(\s*(["<])([^">\n]+)[">]'),
]
_ASSEMBLED = re.compile(rb'\.inc(?:bin|lude)[ \t]+\\?"([^"\\\n\0]+)')
_COMPUTED = re.compile(
    rb"(?:#[ \t]*include(?:_next)?[ \t]+|__has_include\s*\(\s*)([A-Za-z_]\w*)(?:\(([^()\n]*)\))?"
)
_DEFINED = re.compile(rb"#[ \t]*define[ \t]+(\w+)(?:\(([^()\n]*)\))?[ \t]*(<[^>\n]+>)?")


@dataclass(frozen=True)
class Include:
    name: str
    #: Whether the including file's folder is searched, and whether a file there ends the search.
    is_quoted: bool = True
    takes_first: bool = False
    #: The assembler starts in the working folder instead.
    is_assembled: bool = False


@dataclass
class File:
    path: str
    includes: list[Include]
    #: The locked input that holds it. Any other file is copied, and has its contents here.
    locked_input: str
    contents: bytes
    state: tuple[int, ...]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.contents).hexdigest()

    @cached_property
    def computed(self) -> set[tuple[bytes, bytes]]:
        """The macros with which it names a header, each with its argument."""
        return set(_COMPUTED.findall(self.contents))

    @cached_property
    def defined(self) -> dict[bytes, list[tuple[bytes, bytes]]]:
        """Each macro's definitions: the parameter, and the value if that is like `<cuda/std/x>`."""
        found: dict[bytes, list[tuple[bytes, bytes]]] = {}
        for macro, parameter, header in _DEFINED.findall(self.contents):
            found.setdefault(macro, []).append((parameter, header))
        return found


@dataclass
class Closure:
    """The files that one compile can reach."""

    folder: str
    #: Every folder that it searches, in no order.
    search: Sequence[str]
    #: By the path under which each was found.
    files: dict[str, File] = field(default_factory=dict)
    #: The folder and the name by which each copied file was found.
    lookups: set[tuple[str, str]] = field(default_factory=set)
    searched_names: set[str] = field(default_factory=set)
    found_names: set[str] = field(default_factory=set)

    def unfound(self, source: str) -> set[str]:
        """Return the names that no file has, of those in the source or in quotes in its headers."""
        names = {each.name for file in self.copied for each in file.includes if each.is_quoted}
        return (names | {each.name for each in self.files[source].includes}) - self.found_names

    @property
    def copied(self) -> list[File]:
        return [file for file in self.files.values() if not file.locked_input]


class Scanner:
    def __init__(self, places: Places) -> None:
        self._places, self._folders = places, Folders()
        self._known: dict[str, File] = {}

    def extend(self, closure: Closure, folder: str, includes: Iterable[Include]) -> None:
        """Add all that these includes, made from that folder, can lead to."""
        self._folders.refresh()
        search, searched = self._folders.searcher(closure.search), closure.searched_names
        pending = [(folder, includes)]

        def add(place: str, name: str, path: str) -> bool:
            if not (file := closure.files.get(path)):
                if not (path and (file := self._file(path))):
                    return False
                closure.files[path] = file
                pending.append((os.path.dirname(path), file.includes))
            closure.found_names.add(name)
            if not file.locked_input:
                closure.lookups.add((place, name))
            return True

        for own, its_includes in pending:
            for include in its_includes:
                name = include.name
                if include.is_quoted:
                    place = closure.folder if include.is_assembled else own
                    if add(place, name, self._folders.path(place, name)) and include.takes_first:
                        continue
                if name not in searched:
                    searched.add(name)
                    for place, path in search(name):
                        add(place, name, path)

    def extend_by_macros(self, closure: Closure, given: set[bytes]) -> bool:
        """Add the headers that simple macros name, and return whether no other macro names one.

        `given` has the macros of the command line.
        """
        count = 0
        # A header that one macro names may define the next.
        while count < len(closure.files):
            count = len(closure.files)
            files, names = closure.copied, set()
            for macro, argument in {use for file in files for use in file.computed}:
                definitions = [each for file in files for each in file.defined.get(macro, [])]
                if macro in given or not all(header for _, header in definitions):
                    return False
                names |= {_expanded(header, name, argument) for name, header in definitions}
            self.extend(closure, closure.folder, (Include(name, False) for name in names))
            if not names <= closure.found_names:  # It holds a further macro.
                return False
        return True

    def _file(self, path: str) -> File | None:
        known = self._known.get(path)
        if known and known.locked_input:
            return known
        try:
            status = os.stat(path)
        except OSError:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        state = (status.st_ino, status.st_size, status.st_ctime_ns)
        if not known or known.state != state:
            known = self._known[path] = self._read(path, state)
        return known

    def _read(self, path: str, state: tuple[int, ...]) -> File:
        with open(path, "rb") as stream:
            contents = stream.read()
        includes = [
            Include(os.fsdecode(name), quote == b'"', takes_first=not goes_on)
            for pattern in _NAMED
            for goes_on, quote, name in pattern.findall(contents)
            if b"\0" not in name
        ]
        includes += [
            Include(os.fsdecode(n), is_assembled=True) for n in _ASSEMBLED.findall(contents)
        ]
        locked = self._places.locked_input(path)
        return File(path, list(dict.fromkeys(includes)), locked, b"" if locked else contents, state)


def _expanded(header: bytes, parameter: bytes, argument: bytes) -> str:
    words = re.split(rb"(\w+)", header[1:-1])
    return os.fsdecode(b"".join(argument if w and w == parameter else w for w in words))
