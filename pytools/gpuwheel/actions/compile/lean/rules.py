"""Say for each statement of torch's headers when it can matter, and what else then does.

docs/explanation/lean-headers.md gives the reasons, and names.py the kinds of facts.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gpuwheel.actions.compile.lean import conversions
from gpuwheel.actions.compile.lean.declarations import Role, is_template
from gpuwheel.actions.compile.lean.library import Library, Part
from gpuwheel.actions.compile.lean.names import (
    ACCEPTS,
    CALLED,
    COMPUTES,
    DECLARED,
    DEFINED,
    OWN,
    PRINTS,
    STD,
    qualified,
)
from gpuwheel.actions.compile.lean.outline import Kind, Statement
from gpuwheel.actions.compile.lean.text import folded, unqualified_calls, words, words_beyond_std

#: A class of fewer bytes is kept or left out as a whole.
_WORTH_SPLITTING = 2000
#: Before the name of a namespace that must exist, though only a macro's call may open it.
_OPENED = b"namespace "
#: Between a function or a member and a class in its type: a header that spells the first sees the
#: second defined.
_GIVES = b"->"
_MEMBER_CALL = re.compile(rb"(?:(?<!\.)\.|->)\w+(?=\()")
_PRINTER = re.compile(rb"\boperator\s*<<\s*\(")
_ENUMERATOR = re.compile(rb"[{,]\s*\w+(?=\s*[=,}])")

Facts = frozenset[bytes]


@dataclass(frozen=True)
class Rule:
    #: It applies once all the facts of any one of these hold.
    needs: list[Facts]
    gives: set[bytes]
    #: The offsets of the text that is left out if it never applies.
    span: tuple[int, int] | None = None

    @property
    def needed(self) -> Iterator[bytes]:
        return (fact for facts in self.needs for fact in facts)


def statement_rules(library: Library, header: str) -> Iterator[Rule]:
    for statement, parts in library.statements[header]:
        if library.macros.is_about_warnings(statement.code):
            continue  # It stays, and needs nothing.
        needs, gives = [], set()
        for part in parts:
            own, role = _needs(library, part), part.declared.role
            needs += own
            if part.scope and part.statement.namespaces != statement.namespaces:
                needs.append(frozenset([_OPENED + part.scope[-1]]))
            if role is Role.NAMESPACE:
                gives |= {_OPENED + word for word in words(part.statement.code.rpartition(b":")[2])}
            elif role is Role.CLASS and part.statement is statement:
                whole, *members = _class_rules(library, part, statement, part.declared.name, own)
                gives |= whole.gives
                yield from members
            else:
                gives |= _gives(library, part, part.statement.code, part.statement.start)
            if part.is_primary:
                gives.add(part.name + DECLARED)
            if role in (Role.CLASS, Role.ENUM) and part.is_primary:
                gives |= {part.name + DEFINED, part.name + ACCEPTS, _at(b"", header)}
            # A template's name alone, as that of pybind11's class_, is only a friend's.
            is_opaque = role is Role.FORWARD and not is_template(part.statement)
            if is_opaque or role in (Role.CLASS, Role.ENUM, Role.EFFECT):
                gives.add(qualified(part.scope))
        yield Rule(list(dict.fromkeys(needs)), gives, statement.span)


def general_rules(library: Library, wanted: set[bytes]) -> Iterator[Rule]:
    """Yield the rules for conversions, and for the classes that a project gets but never names."""
    for fact in sorted(fact for fact in wanted if fact.endswith(ACCEPTS)):
        for part in library.declaring[fact.removesuffix(ACCEPTS)]:
            is_specialised = part.declared.name in library.specialised
            yield Rule(
                [frozenset()] if is_specialised else list(conversions.sources(library, part)),
                {fact},
            )
    for name, classes in library.handed_out.items():
        for each, facts in classes.items():
            ways = [name + OWN, name + _GIVES + each]
            needs = [frozenset({way, fact} - {b""}) for fact in sorted(facts) for way in ways]
            yield Rule(needs, {each})


def _class_rules(
    library: Library, part: Part, statement: Statement, name: bytes, needs: list[Facts]
) -> list[Rule]:
    """Return the rule for a class or a member, and then those for the members that it can lack."""
    # Another object may rely on an explicit instantiation for all the members of a template.
    is_split = statement.kind is Kind.CLASS and not is_template(statement)
    if not is_split or len(statement.code) < _WORTH_SPLITTING:
        return [Rule(needs, _gives(library, part, statement.code, statement.start), statement.span)]
    found = [Rule(needs, _gives(library, part, statement.head, statement.start), statement.span)]
    if statement is part.statement and part.is_primary:
        needs = [frozenset([part.name + DEFINED])]
    for member in statement.members:
        own, is_optional = library.declarations.member(member, name)
        if is_optional:
            found += _class_rules(library, part, member, own, [facts | {own} for facts in needs])
        else:
            found[0].gives.update(_gives(library, part, member.code, member.start))
    return found


def _gives(library: Library, part: Part, code: bytes, start: int) -> set[bytes]:
    names, declared = library.names, part.declared
    if part.is_written and not library.macros.pasting.isdisjoint(words(code)):
        code = library.expanded(part.header, code, start)
    if declared.role is Role.ENUM:
        code = _ENUMERATOR.sub(b",", code)
    written = words_beyond_std(code)
    in_macros = names.with_macros(written & names.macros.keys())
    free = words_beyond_std(_MEMBER_CALL.sub(b" ", code)) | in_macros
    spelled, called = written | in_macros, unqualified_calls(code) | in_macros
    if declared.role not in (Role.CLASS, Role.USING) and not declared.owner:
        # Its own name brings in no overloads. One macro's call has those of all the operators.
        own = {declared.name} if not part.is_written or code.count(declared.name) == 1 else set()
        spelled, free, called = spelled - own, free - own, called - own
    in_sight = library.in_sight(spelled, part.scope)
    meant = names.meanings(free, in_sight) | library.functions(called)
    meant |= names.meanings(words(code), STD) if b"std::" in code else set()
    reached = {_at(name, home) for name in meant for home in library.homes(name, part.header)}
    if declared.role is Role.EFFECT:
        # It may declare a function that a later header defines.
        reached |= names.meanings(words(part.statement.head), {part.scope})
    # As in `tensor.grad_fn()->name()`, it may use a class that it does not name.
    wanted = {
        name + _GIVES + each
        for name in spelled & library.handed_out.keys()
        for each in library.handed_out[name]
        if library.defines(each, part.header)
    }
    opened = spelled if b"namespace" in spelled else set()
    around = set(map(qualified, library.in_sight(opened, part.scope)))
    searched = _with(COMPUTES, around)
    if PRINTS in code or not library.macros.printing.isdisjoint(written):
        searched |= _with(PRINTS, around)
    return spelled.union(reached, wanted, _with(CALLED, called), searched)


def _needs(library: Library, part: Part) -> list[Facts]:
    declared, namespace = part.declared, qualified(part.scope)
    role, name = declared.role, declared.name
    if role in (Role.EFFECT, Role.NAMESPACE):
        return [frozenset()]
    if role is Role.ASSERTION:
        # It may be what refuses a flag that changes the layout of a class.
        return [frozenset([_at(b"", part.header)])] if part.statement.shape else []
    if not part.is_primary:
        classes = library.classes(declared.owner, part) | library.classes(
            declared.arguments or b"", part
        )
        is_torchs = not declared.owner and part.name in library.declaring
        named = {part.name + DECLARED} if is_torchs else {name} - {b"operator"}
        return [frozenset(_present(library, part, classes, DEFINED) | named)]
    if role is Role.OPERATOR:
        taken = _present(library, part, _parameters(library, part), ACCEPTS)
        way = PRINTS if _PRINTER.search(part.statement.head) else COMPUTES
        return [frozenset({namespace} | taken), frozenset({namespace + way} | taken)]
    meant = [qualified(part.scope, each) for each in sorted({name, *declared.enumerators}) if each]
    needs = [{fact} for each in meant for fact in (each, _at(each, part.header))]
    if role in (Role.FUNCTION, Role.USING):
        needs.append({namespace, name + CALLED + OWN})
    if role is Role.FUNCTION:
        # A template of any header may call it with an object of its namespace.
        taken = _parameters(library, part)
        near = [each + DEFINED for each in sorted(taken) if each.startswith(namespace)]
        needs += [{name + CALLED, each} for each in (near if taken else [namespace])]
    if role is Role.FUNCTION and part.statement.kind is Kind.FUNCTION:
        # It may define what another header has declared.
        others = {
            each.header
            for each in library.declaring[part.name]
            if each.statement.kind is Kind.OTHER
        }
        needs += [{_at(part.name, header)} for header in sorted(others)]
        # Only a call with no qualifier finds a friend's declaration.
        needs += [{namespace, name + CALLED}] if name in library.friends else []
    return list(map(frozenset, needs)) or [frozenset()]


def _present(library: Library, part: Part, classes: set[bytes], suffix: bytes) -> set[bytes]:
    """Return a fact for each of these classes that its header defines or sees defined."""
    return {each + suffix for each in classes if library.defines(each, part.header)}


def _parameters(library: Library, part: Part) -> set[bytes]:
    """Return the classes that a function takes by value or by reference."""
    head = part.statement.head
    listed = head[head.find(part.declared.name) :].partition(b"(")[2].partition(b")")[0]
    return library.classes(
        b",".join(each for each in folded(listed).split(b",") if b"*" not in each), part
    )


def _at(name: bytes, header: str) -> bytes:
    return name + b" " + os.fsencode(header)


def _with(suffix: bytes, facts: Iterable[bytes]) -> set[bytes]:
    return {fact + suffix for fact in facts}
