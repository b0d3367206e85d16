"""Split a C++ header into its statements, under every #if and with no macro expanded."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial

from gpuwheel.actions.compile.lean.brackets import MASK, paired
from gpuwheel.actions.compile.lean.macros import Macros
from gpuwheel.actions.compile.lean.text import folded, words

#: In `Statement.namespaces`, for one with no name.
ANONYMOUS = b""

_STOP = re.compile(rb"[;({]")
_SKIPPED = re.compile(rb"(?:\s+|(?:public|protected|private)\s*:(?!:))*")
_BARE_WORD = re.compile(rb"\w+\b(?!\s*[(;])")
_ATTRIBUTE = re.compile(
    rb"\[\[.*?\]\]|\b(?:alignas|decltype|noexcept|explicit|__attribute__|__align__)\s*\(\)",
    re.DOTALL,
)
_OPERATOR = re.compile(rb"\boperator\b\s*(?:\(\)(?=\s*\())?[^(]*")
_NAMESPACE = re.compile(rb"(?:(inline\s+)?namespace\b([\w\s:]*)|extern)$")
_CLASS = re.compile(rb"(?:template\s*@\s*)*(?:class|struct|union)\b[^(=]*$")
_FUNCTION = re.compile(rb"[^=(]*[\w@]\s*\(\)")
_MEMBER_INITIALIZER = re.compile(rb"\(\)[^(]*(?<!:):(?!:).*[\w@]$", re.DOTALL)


class Kind(Enum):
    CLASS = "a class with its members"
    FUNCTION = "a function with its body"
    MACRO_CALL = "macros alone, which may declare anything"
    OTHER = "whatever else ends in a semicolon"


@dataclass(eq=False)
class Statement:
    kind: Kind
    start: int
    namespaces: tuple[bytes, ...]
    #: Its code, and the part of that before any members or function body.
    code: bytes
    head: bytes
    #: The head less its macros and attributes, with brackets emptied and `@` for each `<...>`.
    shape: bytes = b""
    #: Whether an #if may make it one of several statements.
    is_mixed: bool = False
    read_members: Callable[[], Iterable["Statement"]] = list

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.code)

    @cached_property
    def members(self) -> list["Statement"]:
        return list(self.read_members())


def outline(
    text: bytes, macros: Macros, namespaces: tuple[bytes, ...] = ()
) -> list[Statement] | None:
    """Read a text that has no comments. Return None if its brackets do not pair."""
    if not (found := paired(text, macros)):
        return None
    return list(_Reader(text, *found, macros).scope(0, len(text), namespaces))


@dataclass(frozen=True)
class _Reader:
    text: bytes
    code: bytes
    closers: dict[int, int]
    macros: Macros

    def scope(self, start: int, end: int, namespaces: tuple[bytes, ...]) -> Iterator[Statement]:
        """Read what lies in a namespace or a class."""
        while (start := self._skip(start)) < end:
            statement = self._statement(start, end, namespaces)
            start = statement.span[1]
            is_block = statement.kind is Kind.FUNCTION
            if not (found := is_block and _NAMESPACE.match(statement.shape)):
                yield statement
                continue
            macros = sorted(words(statement.head) & self.macros.words.keys())
            is_named = found[2] is not None and not found[1]
            inner = [name.strip() for name in found[2].split(b"::")] if is_named else []
            if macros and inner == [ANONYMOUS]:
                inner = [self.macros.first_word(macros.pop(0))]
            if held := b" ".join(macros):
                # Nothing is cut there, but their words count.
                yield Statement(Kind.OTHER, statement.start, namespaces, held, held, b"", True)
            brace = statement.start + len(statement.head)
            yield from self.scope(brace + 1, self.closers[brace], (*namespaces, *inner))

    def _statement(self, start: int, end: int, namespaces: tuple[bytes, ...]) -> Statement:
        code, flat, position = self.code, b"", start
        if (first := _BARE_WORD.match(code, start)) and first[0] in self.macros.statements:
            return Statement(Kind.MACRO_CALL, start, namespaces, first[0], first[0])
        while stop := _STOP.search(code, position, end):
            flat += code[position : stop.start()]
            close = self.closers.get(stop.start(), stop.start())
            position, after = close + 1, self._skip(close + 1)
            follower = code[after : after + 1]
            shape = b"" if stop[0] == b"(" else self._shape(flat)
            if not (kind := self._kind(stop[0], flat, shape, code[start:position], follower)):
                flat += stop[0] + code[close:position]
                continue
            whole = code[start : after + 1 if follower == b";" else position]
            has_branches = b"{}" not in flat and b"#" in self.text[start : stop.start()]
            head, is_mixed = code[start : stop.start()], has_branches or MASK in whole
            statement = Statement(kind, start, namespaces, whole, head, shape, is_mixed)
            if kind is Kind.CLASS:
                statement.read_members = partial(self.scope, stop.end(), close, namespaces)
            return statement
        return Statement(Kind.MACRO_CALL, start, namespaces, code[start:end], code[start:end])

    def _kind(
        self, stop: bytes, flat: bytes, shape: bytes, code: bytes, follower: bytes
    ) -> Kind | None:
        """Return the kind of the statement that ends at this `;` or these brackets, if one does."""
        if stop == b";":
            return Kind.OTHER if shape or not flat.strip() else Kind.MACRO_CALL
        if stop == b"(":
            is_call = follower not in (b"{", b":") and self._is_macro_call(flat.split(), code)
            return Kind.MACRO_CALL if is_call else None
        if _CLASS.match(shape):
            return Kind.CLASS if follower == b";" else None
        is_function = _FUNCTION.match(shape) and not _MEMBER_INITIALIZER.search(shape)
        return Kind.FUNCTION if is_function or not shape or _NAMESPACE.match(shape) else None

    def _is_macro_call(self, before: list[bytes], code: bytes) -> bool:
        return (
            bool(before)
            and before[-1] in self.macros.with_parameters
            and all(word in self.macros.words for word in before)
            and not self.macros.statements.isdisjoint(words(code))
        )

    def _shape(self, flat: bytes) -> bytes:
        for macro in words(flat) & self.macros.words.keys():
            call = rb"(?:\s*\(\))?" if macro in self.macros.with_parameters else b""
            flat = re.sub(rb"\b%b\b%b" % (macro, call), b" ", flat)
        return folded(_OPERATOR.sub(b"operator", _ATTRIBUTE.sub(b" ", flat))).strip()

    def _skip(self, position: int) -> int:
        """Pass spaces and access specifiers, which belong to no statement."""
        skipped = _SKIPPED.match(self.code, position)
        return skipped.end() if skipped else position
