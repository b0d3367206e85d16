"""Collect what all of torch's headers declare, and tell which classes a piece of code names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain

from gpuwheel.actions.compile.lean.branches import forms
from gpuwheel.actions.compile.lean.declarations import Declaration, Declarations, Role
from gpuwheel.actions.compile.lean.headers import Headers
from gpuwheel.actions.compile.lean.macros import Macros, changes
from gpuwheel.actions.compile.lean.names import DECLARED, DEFINED, Names, Scope, qualified
from gpuwheel.actions.compile.lean.outline import ANONYMOUS, Kind, Statement, outline
from gpuwheel.actions.compile.lean.text import folded, type_names, words

_TYPE = re.compile(rb"\s*(?:const\s+)?(?:([\w:]*)::)?(\w+)\s*@?\s*(?:const)?[\s&*]*\w*\s*")
_TEMPLATE_PARAMETER = re.compile(rb"\b(?:class|typename)[\s.]+(\w+)\s*[,>=]")
_FRIEND = re.compile(rb"friend\s[^;{(]*?(\w+)\s*\(")
_TYPES = {Role.CLASS, Role.FORWARD, Role.ENUM}


@dataclass(frozen=True)
class Part:
    """A statement as it is written, or one of those that a macro's call makes."""

    header: str
    statement: Statement
    declared: Declaration
    is_written: bool

    @cached_property
    def scope(self) -> Scope:
        return tuple(name for name in self.statement.namespaces if name != ANONYMOUS)

    @cached_property
    def name(self) -> bytes:
        return qualified(self.scope, self.declared.name)

    @property
    def is_primary(self) -> bool:
        """Whether it declares a name, and is no specialisation or definition of a member."""
        return not self.declared.owner and self.declared.arguments is None


class Library:
    def __init__(self, headers: Headers) -> None:
        self.headers, codes = headers, headers.codes
        self._changes = {name: changes(code) for name, code in codes.items()}
        self.macros = Macros(self._changes.values())
        outlines = {name: outline(code, self.macros) for name, code in codes.items()}
        self.declarations = Declarations(self.macros, chain(*filter(None, outlines.values())))
        #: The headers that could be read, with each statement's parts.
        self.statements = {
            name: [(statement, self.parts(name, statement)) for statement in statements]
            for name, statements in outlines.items()
            if statements is not None
        }
        self.names = Names(macros=self.macros.words)
        #: Each qualified name -> all that declare it.
        self.declaring: dict[bytes, list[Part]] = {}
        #: The names of the classes that are specialised, and of the functions that are friends.
        self.specialised: set[bytes] = set()
        self.friends = {name for code in codes.values() for name in _FRIEND.findall(code)}
        self._functions: set[bytes] = set()
        self._homes: dict[bytes, set[str]] = {}
        self._definitions: dict[bytes, set[str]] = {}
        parts = [part for each in self.statements.values() for _, made in each for part in made]
        for part in parts:
            self._learn(part)
        self._openers = {word for scope in self.names.namespaces for word in scope}
        self._openers.update(*(old for old, _ in self.names.openings))
        self._in_sight = cache(self.names.in_sight)
        #: The name of a function, alias or member -> the classes in its type that its header
        #: does not see defined -> for each such declaration, a fact without which it is not there.
        self.handed_out: dict[bytes, dict[bytes, set[bytes]]] = {}
        ahead = {part.declared.name for part in parts if part.declared.role is Role.FORWARD}
        #: Each alias of such a class, or of a pointer to it -> its words and its namespaces.
        self._aliases: dict[bytes, set[bytes]] = {}
        for part in parts:
            is_alias = part.declared.role is Role.ALIAS
            if is_alias and ahead & (held := type_names(part.statement.code)):
                self._aliases.setdefault(part.declared.name, set()).update(held, part.scope)
        leading = ahead | self._aliases.keys()
        for part in parts:
            if not leading.isdisjoint(words(part.statement.code)):
                self._learn_what_is_handed_out(part, ahead)

    def parts(self, header: str, statement: Statement) -> list[Part]:
        if statement.kind is Kind.MACRO_CALL and not statement.is_mixed:
            code = self.expanded(header, statement.code, statement.start)
            made = outline(code, self.macros, statement.namespaces) or []
            if made := [each for each in made if not self.macros.is_about_warnings(each.code)]:
                return [Part(header, each, self.declarations.read(each), False) for each in made]
        each_form = self._forms(header, statement) if statement.is_mixed else []
        return [Part(header, s, self.declarations.read(s), True) for s in each_form or [statement]]

    def _forms(self, header: str, statement: Statement) -> list[Statement]:
        start, end = statement.span
        texts = forms(self.headers.codes[header][start:end], len(statement.head))
        read = [outline(b" " * start + text, self.macros, statement.namespaces) for text in texts]
        return [each for form in read for each in form or ()] if all(read) else []

    def expanded(self, header: str, code: bytes, start: int) -> bytes:
        return self.macros.expand(code, start, self._changes[header])

    def in_sight(self, spelled: set[bytes], scope: Scope) -> set[Scope]:
        return self._in_sight(frozenset(spelled & self._openers).union(scope))

    def homes(self, name: bytes, header: str) -> list[str]:
        """Return the headers that declare this name, among those that this one relies on."""
        return [home for home in self._homes[name] if self.headers.relies_on(header, home)]

    def defines(self, name: bytes, header: str) -> bool:
        """Return whether a header sees this class or enum defined."""
        return any(self.headers.relies_on(header, home) for home in self._definitions.get(name, ()))

    def functions(self, called: set[bytes]) -> set[bytes]:
        """Return the functions of these names, in any namespace."""
        meant = self.names.meanings(called, self.names.namespaces)
        return meant & self._functions

    def classes(self, listed: bytes, part: Part) -> set[bytes]:
        """Return the classes and enums that a list of types or parameters surely consists of."""
        listed, found = folded(listed), set()
        each_type = [] if re.search(rb"[<>(]", listed) else listed.split(b",")
        for each in filter(None, map(_TYPE.fullmatch, each_type)):
            qualifier, name = words(each[1] or b""), each[2]
            is_foreign = b"std" in qualifier or not qualifier <= self._openers
            if is_foreign or name in _TEMPLATE_PARAMETER.findall(part.statement.head):
                continue
            meant = self.names.meanings([name], self.in_sight(qualifier, part.scope))
            if not qualifier and (nearest := qualified(part.scope, name)) in meant:
                meant = {nearest}
            roles = {other.declared.role for one in meant for other in self.declaring[one]}
            found |= meant if len(meant) == 1 and roles <= _TYPES else set()
        return found

    def _learn(self, part: Part) -> None:
        declared, scope = part.declared, part.scope
        self.names.namespaces.update(scope[:length] for length in range(len(scope) + 1))
        if declared.role is Role.NAMESPACE:
            new = self.names.with_macros(words(part.statement.code)) - {b"using", b"namespace"}
            self.names.openings.add((frozenset([*scope, declared.name]) - {b""}, frozenset(new)))
        elif part.is_primary:
            for name in {declared.name, *declared.enumerators} - {b"", b"operator"}:
                self.names.scopes.setdefault(name, set()).add(scope)
                self.declaring.setdefault(qualified(scope, name), []).append(part)
                self._homes.setdefault(qualified(scope, name), set()).add(part.header)
            if declared.role in (Role.CLASS, Role.ENUM):
                self._definitions.setdefault(part.name, set()).add(part.header)
            elif declared.role in (Role.FUNCTION, Role.USING):
                self._functions.add(part.name)
        elif declared.role is Role.CLASS:
            self.specialised.add(declared.name)

    def _learn_what_is_handed_out(self, part: Part, ahead: set[bytes]) -> None:
        for name, statement in self._named(part.declared.name, part.statement):
            spelled = self.names.with_macros(type_names(statement.head))
            spelled.update(*map(self._aliases.__getitem__, spelled & self._aliases.keys()))
            meant = self.names.meanings(
                spelled & ahead - {name}, self.in_sight(spelled, part.scope)
            )
            # A class hands out what its operators do, and its members that have no name.
            if part.declared.role is Role.OPERATOR:  # Its caller has what it takes already.
                meant -= self.names.meanings(
                    words(statement.head.partition(b"(")[2]), self.names.namespaces
                )
            key = part.declared.name if name in (b"", b"operator") else name
            for each in meant:
                if each in self._definitions and not self.defines(each, part.header):
                    facts = self.handed_out.setdefault(key, {}).setdefault(each, set())
                    facts.add(self._presence(part, statement))

    def _presence(self, part: Part, statement: Statement) -> bytes:
        """Return a fact that holds whenever a part's statement or member is kept, or nothing."""
        if statement is not part.statement and part.is_primary:
            return part.name + DEFINED
        is_torchs = part.name in self.declaring and not part.declared.owner
        return part.name + DECLARED if is_torchs else b""

    def _named(self, name: bytes, statement: Statement) -> Iterator[tuple[bytes, Statement]]:
        yield name, statement
        for member in statement.members:
            yield from self._named(self.declarations.member(member, name)[0], member)
