"""Extract the part of a C or C++ file that a compiler on Linux may take as code."""

import re
from collections.abc import Iterator, Mapping

_CONTINUATION = re.compile(rb"\\[ \t]*\n")
COMMENT_OR_LITERAL = re.compile(
    rb"""//[^\n]*|/\*.*?\*/
    | \b(?:u8|[uUL])?R"(?P<delimiter>[^\s()\\]*)\(.*?\)(?P=delimiter)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])+'
    | (?P<number>\b\d\w*(?:'\w+)+)  # The quotes of 1'000'000 start no literal.
    """,
    re.DOTALL | re.VERBOSE,
)
_DIRECTIVE = re.compile(rb"\s*(?:#|%:)\s*(\w+)(.*)")
_DEFINITION = re.compile(rb"(?:#|%:)\s*(?:define|undef)\s+(\w+)")
_HEADER_NAME = re.compile(rb"\s*<[^>]*>")
_MACRO_TEST = re.compile(rb"defined\s*\(\s*(\w+)\s*\)|(?:defined\s+)?(\w+)")

#: The conditions whose value is the same in every compile.
_CONSTANTS = {
    b"0": False,
    b"1": True,
    b"_MSC_VER": False,
    b"_WIN32": False,
    b"_WIN64": False,
    b"__APPLE__": False,
    b"__CYGWIN__": False,
    b"__MINGW32__": False,
    b"__linux__": True,
}


def joined_lines(text: bytes) -> bytes:
    """Join the lines that end in a backslash, which can split even a name."""
    text = text.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _CONTINUATION.sub(b"", text)


def live_code(text: bytes) -> bytes:
    """Remove comments, literals, header names and the branches that Linux never compiles."""
    code = COMMENT_OR_LITERAL.sub(lambda match: match["number"] or b" ", joined_lines(text))
    redefined = set(_DEFINITION.findall(code))
    constants = {name: value for name, value in _CONSTANTS.items() if name not in redefined}
    return b"\n".join(_live_lines(code, constants))


def _live_lines(code: bytes, constants: Mapping[bytes, bool]) -> Iterator[bytes]:
    is_live = True
    # For each open #if: whether it is in live code, and whether a further branch may be taken.
    groups: list[tuple[bool, bool]] = []
    for line in code.split(b"\n"):
        directive = _DIRECTIVE.match(line)
        name, rest = directive.groups() if directive else (b"", b"")
        if name in (b"if", b"ifdef", b"ifndef"):
            groups.append((is_live, is_live))
        if groups and name.removeprefix(b"el") in (b"if", b"ifdef", b"ifndef"):
            outer, is_open = groups.pop()
            if is_open:
                yield line
            value = _value(b"!" + rest if name.endswith(b"ndef") else rest, constants)
            is_live = is_open and value is not False
            groups.append((outer, is_open and value is not True))
        elif groups and name == b"else":
            is_live = groups[-1][1]
        elif groups and name == b"endif":
            is_live = groups.pop()[0]
        elif is_live and not (name.startswith(b"include") and _HEADER_NAME.match(rest)):
            yield line


def _value(condition: bytes, constants: Mapping[bytes, bool]) -> bool | None:
    """Evaluate the condition of an #if. None means that it may be either."""
    condition = condition.strip()
    if b"?" in condition or b"," in condition:  # These bind more loosely than || does.
        return None
    for operator, decisive in [(b"||", True), (b"&&", False)]:
        operands = _split(condition, operator)
        if len(operands) > 1:
            values = {_value(operand, constants) for operand in operands}
            if decisive in values:
                return decisive
            return None if None in values else not decisive
    if condition.startswith(b"!"):
        value = _value(condition[1:], constants)
        return None if value is None else not value
    if condition.startswith(b"(") and _split(condition, b")") == [condition[:-1], b""]:
        return _value(condition[1:-1], constants)
    test = _MACRO_TEST.fullmatch(condition)
    return constants.get(test[1] or test[2]) if test else None


def _split(condition: bytes, separator: bytes) -> list[bytes]:
    """Split at each separator after which no parenthesis is open."""
    parts, start = [], 0
    for match in re.finditer(re.escape(separator), condition):
        if condition.count(b"(", 0, match.end()) == condition.count(b")", 0, match.end()):
            parts.append(condition[start : match.start()])
            start = match.end()
    return [*parts, condition[start:]]
