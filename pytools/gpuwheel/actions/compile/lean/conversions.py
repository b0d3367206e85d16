"""Find when a value of another type may convert to a class with no cast."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gpuwheel.actions.compile.lean.declarations import Role
from gpuwheel.actions.compile.lean.library import Library, Part
from gpuwheel.actions.compile.lean.names import DEFINED, qualified
from gpuwheel.actions.compile.lean.outline import Kind
from gpuwheel.actions.compile.lean.text import folded

_INHERITED = re.compile(rb"using\s[^=]*::\s*(\w+)$")
_EXPLICIT = re.compile(rb"\bexplicit\b(?!\s*\()")
_SIMPLE = re.compile(rb"\s*(?:const\s+)?(?:[\w:]*_ptr\s*<([\w\s:]*)>|([\w:]+))[\s&]*\w*\s*")


def sources(library: Library, owner: Part) -> Iterator[frozenset[bytes]]:
    """For each converting constructor, yield the classes without which no value suits it."""
    name = owner.declared.name
    for written in owner.statement.members:
        for member in library.parts(owner.header, written):
            statement = member.statement
            inherited = _INHERITED.match(statement.shape)
            # Members of other classes have lower-case names, and so are no constructors.
            if statement.kind is Kind.MACRO_CALL or (
                inherited and inherited[1] in library.names.scopes
            ):
                yield frozenset()
            elif _is_constructor(statement.shape, name) and not _EXPLICIT.search(statement.head):
                listed = re.split(rb"\b%b\s*\(" % name, statement.head, maxsplit=1)[-1]
                first = re.split(rb"[,=)]", listed)[0]
                _, *others = folded(listed).partition(b")")[0].split(b",")
                takes_one = not others or re.search(rb"[=.(<]", others[0])
                found = _classes(library, first, replace(member, statement=statement))
                if first.strip() and takes_one and found != {owner.name}:
                    yield frozenset(each + DEFINED for each in found)


def _is_constructor(shape: bytes, name: bytes) -> bool:
    return bool(re.search(rb"(?<![~\w])%b\s*$" % name, shape.partition(b"(")[0])) and b"(" in shape


def _classes(library: Library, parameter: bytes, part: Part) -> set[bytes]:
    if not (simple := _SIMPLE.fullmatch(parameter)):
        return set()
    match library.declaring.get(qualified(part.scope, simple[2] or b"")):
        case [alias] if alias.declared.role is Role.ALIAS and b"_ptr" in alias.statement.head:
            return _classes(library, alias.statement.head.partition(b"=")[2], alias)
    return library.classes(simple[1] or simple[2], part)
