"""Tell what a statement of a header declares. One that is not understood has effects."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache

from gpuwheel.actions.compile.lean.macros import Macros
from gpuwheel.actions.compile.lean.outline import ANONYMOUS, Kind, Statement
from gpuwheel.actions.compile.lean.text import words

_TEMPLATE = rb"(?:template\s*@\s*)*"
_NAME = rb"(?:(?P<owner>\w+)\s*@?\s*::\s*)?~?\b(?P<name>\w+)\s*(?P<arguments>@)?\s*"
_FUNCTION = re.compile(rb"[^=(<>{[]*?%b\(\)(?!\s*\()" % _NAME)
_CLASS = re.compile(
    rb"(?:extern\s+template\s+|%b)(?:class|struct|union)\s+(?:\w*\s*::\s*)*?%b(?:final\s*)?(?::(?!:)|$)"
    % (_TEMPLATE, _NAME)
)
_ENUM = re.compile(rb"enum\s+(?P<scoped>(?:class|struct)\s+)?(?P<name>\w*)[\w\s:]*(?:\{\})?$")
_ALIAS = re.compile(
    rb"%busing\s+(\w+)\s*=|using\s[\w\s:]*::\s*(?!operator)(\w+)$|typedef\s[^(,{]*\b(\w+)$"
    % _TEMPLATE
)
_VARIABLE = re.compile(rb"[^=(<>{,]*?%b(?:\[\w*\]\s*)*(?:=[^,]*|\{\})?$" % _NAME)
_NAMESPACE = re.compile(rb"using\s+namespace\b|namespace\s+(\w+)")
# An instantiation, or an alias that `_ALIAS` does not match.
_NOT_READ = re.compile(rb"template\s+\w|typedef\b|using\b")
# The type in `Tensor (*pointer)[2]`, which looks like a function's name.
_POINTER = re.compile(rb"\b(\w+)\s*\(\s*[*&]")
# A variable of one file's own, with a number or a string, which is blank by now.
_LITERAL = re.compile(rb"static\s+(?:(?:const|char|int|unsigned|long)\b[\s*]*)+\w+\s*=[\s\d]*")
_ATTRIBUTES = {b"constructor", b"destructor", b"used", b"__constructor__", b"__used__"}
_ATTRIBUTE = re.compile(rb"(?:__attribute__|\[\[)[^;]*\b(?:%b)\b" % b"|".join(_ATTRIBUTES))
# That of a string, whose quotes are blank by now. A number's suffix would be no word of its own.
_LITERAL_OPERATOR = re.compile(rb"\boperator\s+(_\w+)\s*\(\s*const\s+char\b[^,)]*,")
_IS_TEMPLATE = re.compile(rb"\btemplate\s*<\s*[^\s>]")
# What follows a function's name, but cannot follow a variable's.
_PARAMETERS = re.compile(rb"\s*\(\s*(?:\)|const\b)|.*=\s*delete", re.DOTALL)


class Role(Enum):
    #: It may change a program that names none of it, as an initialiser does.
    EFFECT = "effect"
    CLASS = "class"
    FORWARD = "a class's name alone"
    ENUM = "enum"
    ALIAS = "alias"
    USING = "using-declaration"
    CONSTANT = "a variable that runs no code"
    FUNCTION = "function"
    OPERATOR = "operator"
    #: A using-directive or a namespace's alias.
    NAMESPACE = "namespace"
    ASSERTION = "static_assert"


@dataclass(frozen=True)
class Declaration:
    role: Role
    name: bytes = b""
    #: What stands before the `::` of its name.
    owner: bytes = b""
    #: For a specialisation: its template arguments.
    arguments: bytes | None = None
    #: The further names of an enum that has no scope.
    enumerators: frozenset[bytes] = frozenset()


_EFFECT = Declaration(Role.EFFECT)


def is_template(statement: Statement) -> bool:
    return bool(_IS_TEMPLATE.search(statement.head))


class Declarations:
    def __init__(self, macros: Macros, statements: Iterable[Statement]) -> None:
        defined = (each for each in statements if each.kind is Kind.FUNCTION)
        self._functions = {(each.namespaces, _declaration(each).name) for each in defined}
        attributes = macros.leading_to(_ATTRIBUTES) - _ATTRIBUTES
        self._effects = attributes | macros.leading_to({b"__COUNTER__"})
        self._pragmas = macros.leading_to({b"_Pragma"})
        self._inline = macros.leading_to({b"inline", b"__forceinline__"})
        self._constexpr = macros.leading_to({b"constexpr"})
        self._static = macros.leading_to({b"static", b"thread_local"})
        self._unnamed = macros.leading_to(
            {b"virtual", b"override", b"final", b"friend", b"operator", b"_Pragma"}
        )

    def read(self, statement: Statement) -> Declaration:
        """Read a statement of a namespace."""
        if self._has_effects(statement) or not self._pragmas.isdisjoint(words(statement.head)):
            return _EFFECT
        declared = _declaration(statement)
        if declared.role is Role.FUNCTION and not self._is_only_a_function(statement):
            return _EFFECT
        if declared.role is Role.CONSTANT:
            before = words(statement.head.partition(b"=")[0])
            is_defined = b"extern" not in before or re.search(rb"[={]", statement.shape)
            is_inert = b"constexpr" in before or _LITERAL.fullmatch(statement.head)
            return _EFFECT if is_defined and not is_inert else declared
        return declared

    def member(self, member: Statement, owner: bytes) -> tuple[bytes, bool]:
        """Return a member's name, and whether its class is the same without it."""
        declared = _declaration(member)
        is_optional = (
            declared.role in (Role.FUNCTION, Role.CLASS, Role.ALIAS)
            and declared.name != owner
            and declared.arguments is None
            and self._unnamed.isdisjoint(words(member.head))
            # Another library's macro, such as PyObject_HEAD, may stand for members of its own.
            and not re.match(rb"\w*_[A-Z]{3,}\w*\s", member.shape)
            and not self._has_effects(member)
        )
        return declared.name, is_optional

    def _has_effects(self, statement: Statement) -> bool:
        if statement.kind is Kind.CLASS:
            held = words(statement.code)
            if all(map(held.isdisjoint, (self._effects, self._inline, _ATTRIBUTES))):
                return False
            return any(
                self._has_effects(m) or self._is_inline_variable(m) for m in statement.members
            )
        if b"__COUNTER__" in statement.code or _ATTRIBUTE.search(statement.head):
            return True
        return not self._effects.isdisjoint(words(statement.head))

    def _is_inline_variable(self, member: Statement) -> bool:
        held = words(member.head)
        return (
            not self._inline.isdisjoint(held)
            and not self._static.isdisjoint(held)
            and self._constexpr.isdisjoint(held)
            and not _FUNCTION.match(member.shape)
        )

    def _is_only_a_function(self, statement: Statement) -> bool:
        held = words(statement.head)
        if is_template(statement) or not self._constexpr.isdisjoint(held):
            return True
        is_own = ANONYMOUS in statement.namespaces or not (
            self._static.isdisjoint(held) and self._inline.isdisjoint(held)
        )
        if statement.kind is Kind.FUNCTION:
            return is_own  # Every object that includes any other exports it.
        name = _declaration(statement).name
        if (statement.namespaces, name) in self._functions:
            return True
        # `static Registrar registrar(name);` looks the same.
        may_be_a_variable = is_own or re.match(rb"const\b[^&*]*\(", statement.shape)
        return not may_be_a_variable or bool(_PARAMETERS.match(statement.head.partition(name)[2]))


@cache
def _declaration(statement: Statement) -> Declaration:
    shape = statement.shape
    if statement.kind is Kind.MACRO_CALL or statement.is_mixed:
        return _EFFECT
    if opening := _NAMESPACE.match(shape):
        return Declaration(Role.NAMESPACE, opening[1] or b"")
    if shape.startswith(b"static_assert") or not statement.code.strip(b"; \t\r\n"):
        return Declaration(Role.ASSERTION)
    if alias := _ALIAS.match(shape):
        return Declaration(Role.USING if alias[2] else Role.ALIAS, b"".join(alias.groups(b"")))
    if enum := _ENUM.match(shape):
        if enum["scoped"]:
            return Declaration(Role.ENUM, enum["name"])
        listed = frozenset(words(statement.code) - words(shape))
        # With a macro among them, they are not all in sight.
        is_plain = b"(" not in statement.code
        return Declaration(Role.ENUM, enum["name"], enumerators=listed) if is_plain else _EFFECT
    if b"{" in shape and re.search(rb"\b(class|struct|union|enum)\b", shape):
        return _EFFECT  # A type, and then a variable of it.
    if found := _CLASS.match(shape):
        role = Role.CLASS if statement.kind is Kind.CLASS else Role.FORWARD
        return _named(role, found, statement)
    if _NOT_READ.match(shape):
        return _EFFECT
    if literal := b"operator" in shape and _LITERAL_OPERATOR.search(statement.head):
        return Declaration(Role.FUNCTION, literal[1])
    if (found := _FUNCTION.match(shape)) and found["name"] not in _POINTER.findall(statement.head):
        role = Role.OPERATOR if found["name"] == b"operator" else Role.FUNCTION
        return _named(role, found, statement)
    if found := _VARIABLE.match(shape):
        return _named(Role.CONSTANT, found, statement)
    return _EFFECT


def _named(role: Role, found: re.Match[bytes], statement: Statement) -> Declaration:
    arguments = None
    if found["arguments"] or re.match(rb"\s*template\s*<\s*>", statement.head):
        listed = rb"\b%b\s*<(.*?)>\s*(?:final\s*)?(?::(?!:)|\(|=|$)" % found["name"]
        given = re.search(listed, statement.head, re.DOTALL)
        arguments = given[1] if given else b""
    return Declaration(role, found["name"], found["owner"] or b"", arguments)
