"""Expand the macros of a set of headers, as far as no #if can change them."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from gpuwheel.actions.compile.lean.text import DIRECTIVE, words

_DEFINITION = re.compile(rb"\s*#\s*(define|undef)\s+(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_CALL = re.compile(rb"\b(\w+)(\s*\()?")
_OPENING = re.compile(rb"\s*\(")
_SEPARATOR = re.compile(rb"[(),]")
_PARAMETER = re.compile(rb"(##\s*|#\s*)?\b(\w+)(?=(\s*##)?)")
_PASTE = re.compile(rb"\s*##\s*")


@dataclass(frozen=True)
class Macro:
    #: None if it takes no parentheses.
    parameters: tuple[bytes, ...] | None
    value: bytes


#: An offset in a header, and the macro that it defines there, or None for an #undef.
Change = tuple[int, bytes, Macro | None]
_Table = Mapping[bytes, Macro | None]


def changes(code: bytes) -> list[Change]:
    found = []
    for directive in DIRECTIVE.finditer(code):
        if parts := _DEFINITION.match(directive[0]):
            kind, name, listed, value = parts.groups()
            names = None if listed is None else tuple(re.findall(rb"\w+|\.\.\.", listed))
            macro = Macro(names, re.sub(rb"\\\r?\n", b" ", value).strip())
            found.append((directive.start(), name, macro if kind == b"define" else None))
    return found


class Macros:
    def __init__(self, headers: Iterable[list[Change]]) -> None:
        self._variants: dict[bytes, set[Macro]] = defaultdict(set)
        #: Each macro -> the words of all its values.
        self.words: dict[bytes, set[bytes]] = {}
        lasting: dict[bytes, set[Macro | None]] = defaultdict(set)
        for header in headers:
            at_the_end = {name: macro for _, name, macro in header}
            for _, name, macro in header:
                if macro:
                    self._variants[name].add(macro)
                    held = words(macro.value) - set(macro.parameters or ())
                    self.words.setdefault(name, set()).update(held)
                if at_the_end[name]:
                    lasting[name].add(macro)
        self._certain = {name: one for name, (one, *others) in lasting.items() if not others}
        self.with_parameters = self._where(lambda macro: macro.parameters is not None)
        #: Those that may stand for whole statements, and not for a part of one.
        code, pragmas = self.leading_to(self._matching(rb"[;{}]")), self.leading_to({b"_Pragma"})
        self.statements = code | pragmas
        self._diagnostic = pragmas - code & self.leading_to({b"diagnostic", b"warning"})
        self.printing = self.leading_to(self._matching(rb"<<"))
        #: Those that may make new words.
        self.pasting = self.leading_to(self._matching(rb"\w\s*##"))
        #: Those whose braces may not pair, as where one opens a namespace.
        self.unpaired = self.leading_to(
            self._where(lambda macro: macro.value.count(b"{") != macro.value.count(b"}"))
        )
        self.opening = self.unpaired & self.leading_to({b"namespace"}) | {b"namespace"}

    def is_about_warnings(self, code: bytes) -> bool:
        """Return whether some code is one macro, which only turns warnings on or off."""
        call = re.fullmatch(rb"(\w+)\s*(?:\([\s\d]*\))?[\s;]*", code)
        return bool(call and call[1] in self._diagnostic)

    def first_word(self, word: bytes) -> bytes:
        """Return the word that a macro's values all start with, or else the word itself."""
        first = {re.split(rb"\W", each.value)[0] for each in self._variants.get(word, ())}
        return first.pop() if len(first) == 1 else word

    def leading_to(self, targets: set[bytes]) -> set[bytes]:
        """Return these words, and the macros whose expansion may hold one."""
        found = set(targets)
        while more := {name for name, held in self.words.items() if held & found} - found:
            found |= more
        return found

    def expand(self, code: bytes, start: int, header: list[Change]) -> bytes:
        """Expand the code at this offset of a header. A macro with several values stays."""
        # A header that undefines a macro has made it for its own use.
        own = {name for _, name, macro in header if not macro}
        table = ChainMap({}, self._certain)
        parts, done = [], 0
        for offset, name, macro in header:
            if name in own and offset < start + len(code):
                if offset > start:
                    parts.append(_expand(code[done : offset - start], table, frozenset()))
                    done = offset - start
                table[name] = macro
        return b" ".join([*parts, _expand(code[done:], table, frozenset())])

    def _where(self, holds: Callable[[Macro], object]) -> set[bytes]:
        return {name for name, each in self._variants.items() if any(map(holds, each))}

    def _matching(self, pattern: bytes) -> set[bytes]:
        return self._where(lambda macro: re.search(pattern, macro.value))


def call_end(code: bytes, start: int) -> int:
    """Return where the arguments that start here end, with any further ones for their result."""
    while opening := _OPENING.match(code, start):
        start = _arguments(code, opening.end())[1] or len(code)
    return start


def _expand(code: bytes, table: _Table, active: frozenset[bytes]) -> bytes:
    parts, done = [], 0
    for call in _CALL.finditer(code):
        if call.start() < done or call[1] in active or not (macro := table.get(call[1])):
            continue
        value, end = macro.value, call.end(1)
        if macro.parameters is not None:
            arguments, end = _arguments(code, call.end()) if call[2] else ([], 0)
            if not end:
                continue
            value = _substitute(macro, arguments, lambda given: _expand(given, table, active))
        value = _expand(_PASTE.sub(b"", value), table, active | {call[1]})
        parts += [code[done : call.start()], value]
        done = end
    return b" ".join([*parts, code[done:]])


def _arguments(code: bytes, start: int) -> tuple[list[bytes], int]:
    """Return a call's arguments and its end, which is 0 if it has none."""
    arguments, depth = [], 0
    for mark in _SEPARATOR.finditer(code, start):
        if mark[0] != b"(" and not depth:
            arguments.append(code[start : mark.start()].strip())
            start = mark.end()
            if mark[0] == b")":
                return arguments, start
        elif mark[0] != b",":
            depth += 1 if mark[0] == b"(" else -1
    return [], 0


def _substitute(macro: Macro, arguments: list[bytes], expand: Callable[[bytes], bytes]) -> bytes:
    named = [name for name in macro.parameters or () if name != b"..."]
    given = dict(zip(named, arguments, strict=False))
    given[b"__VA_ARGS__"] = b",".join(arguments[len(named) :])

    def replace(word: re.Match[bytes]) -> bytes:
        before, name, after = word.groups(b"")
        if name not in given:
            return word[0]
        if before.startswith(b"##") or after:
            return before + given[name]
        return b" " if before else expand(given[name])

    return _PARAMETER.sub(replace, macro.value)
