"""Read torch's public headers, and find which of them each can rely on."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpuwheel.actions.compile.lean.text import DIRECTIVE, blank, included_names, without_comments

#: The second folder of torch's that is on the include path, below the first.
_API = "torch/csrc/api/include"


def candidates(name: str, including: str) -> set[str]:
    """Return the paths below torch's folders that an #include in this header may mean."""
    places = ("", _API, os.path.dirname(including))
    return {os.path.normpath(os.path.join(place, name)) for place in places}


class Headers:
    def __init__(self, folders: Sequence[str]) -> None:
        """Read torch/*.h and all that they may include. The first folder that has a file wins."""
        paths = {
            os.path.join(parent, name)[len(folder) + 1 :]: os.path.join(parent, name)
            for folder in reversed(folders)
            for parent, _, names in os.walk(folder, followlinks=True)
            for name in names
        }
        pending = sorted(n for n in paths if os.path.dirname(n) in ("torch", f"{_API}/torch"))
        #: By its path below its folder: each one's text less its comments, and what it includes.
        self.codes: dict[str, bytes] = {}
        self.includes: dict[str, set[str]] = {}
        # Those that follow the code of the header that includes them, as Half-inl.h does.
        sequels: dict[str, set[str]] = {}
        for name in pending:
            if name not in self.codes:
                text = Path(paths[name]).read_bytes()
                self.codes[name] = without_comments(text)
                self.includes[name] = _included(text, name, paths)
                start = len(text) - len(DIRECTIVE.sub(blank, self.codes[name]).lstrip())
                for sequel in _included(text[start:], name, paths):
                    sequels.setdefault(sequel, set()).add(name)
                pending += sorted(self.includes[name])
        self._bits = {name: 1 << number for number, name in enumerate(self.codes)}
        self._reach = _closure(self._bits, self.includes)
        for name, before in sequels.items():
            for each in before:
                self._reach[name] |= self._reach[each]

    def relies_on(self, header: str, other: str) -> bool:
        """Return whether the other is there for this one, whatever else a source includes."""
        return bool(self._reach[header] & self._bits[other])


def _included(text: bytes, including: str, paths: Mapping[str, str]) -> set[str]:
    return {
        path
        for name in included_names(text)
        for path in candidates(name, including)
        if path in paths
    }


def _closure(bits: Mapping[str, int], includes: Mapping[str, set[str]]) -> dict[str, int]:
    reach, before = dict(bits), None
    while reach != before:
        before = dict(reach)
        for name in reversed(list(includes)):
            for included in includes[name]:
                reach[name] |= reach[included]
    return reach
