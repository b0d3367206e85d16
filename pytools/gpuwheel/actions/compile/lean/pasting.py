"""Find the names that a project's macros might paste together, and so never spell."""

import re
from collections.abc import Iterable, Iterator, Set

from gpuwheel.actions.compile.lean.macros import Macros, call_end, changes
from gpuwheel.actions.compile.lean.names import Names
from gpuwheel.actions.compile.lean.text import words

_PASTING = re.compile(rb"#[ \t]*define[ \t]+(\w+)(?:.*\\\r?\n)*?.*##")
_CALL = re.compile(rb"\b(\w+)\s*(?=\()")


def macros_in(codes: Iterable[bytes]) -> set[bytes]:
    """Return the macros that paste, among those of another library."""
    return {name for code in codes if b"##" in code for name in _PASTING.findall(code)}


def pieces(codes: list[bytes], torch: Names, pasting_elsewhere: set[bytes]) -> set[bytes]:
    """Return every word that may come to stand beside a `##` when this code is compiled."""
    own = Macros(map(changes, codes))
    pasting = own.leading_to(own.pasting | pasting_elsewhere)
    values = {name: held | own.words.get(name, set()) for name, held in torch.macros.items()}
    macros = Names(macros=own.words | values)
    found = set()
    for code in codes:
        if used := words(code) & pasting:
            calls = map(words, _outermost_calls(code, macros.macros.keys() | used))
            found |= used.union(*(call for call in calls if call & pasting))
    return macros.with_macros(found)


def joined(names: Iterable[bytes], parts: Set[bytes]) -> set[bytes]:
    """Return those of the names that consist of these parts."""

    def is_joined(name: bytes) -> bool:
        ends = [0]
        for end in range(1, len(name) + 1):
            if any(name[start:end] in parts for start in ends):
                ends.append(end)
        return ends[-1] == len(name)

    starts = {part[:3] for part in parts}
    likely = (name for name in names if not starts.isdisjoint((name[:1], name[:2], name[:3])))
    return set(filter(is_joined, likely))


def _outermost_calls(code: bytes, macros: Set[bytes]) -> Iterator[bytes]:
    end = 0
    for call in _CALL.finditer(code):
        if call.start() >= end and call[1] in macros:
            end = call_end(code, call.end())
            yield code[call.start() : end]
