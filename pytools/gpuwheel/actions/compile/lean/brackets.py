"""Pair the brackets of a header, also where a macro or an #if hides that they pair."""

import re

from gpuwheel.actions.compile.lean.macros import Macros
from gpuwheel.actions.compile.lean.text import DIRECTIVE, blank, words

#: In place of a bracket that another branch of an #if has too.
MASK = b"`"

_BRACKET = re.compile(rb"[(){}]")
CONDITIONAL = re.compile(rb"^[ \t]*#[ \t]*(if|el|endif)", re.MULTILINE)
_OPENING = re.compile(rb"\s*namespace\s+(\w+)\s*\{[^{}]*")


def paired(text: bytes, macros: Macros) -> tuple[bytes, dict[int, int]] | None:
    """Return the code less its directives, and the offset that closes each of its brackets."""
    code = DIRECTIVE.sub(blank, text)
    for name in words(code) & macros.unpaired:
        call = rb"\b(%b)\b(?:\s*\([^()]*\))?" % name
        code = re.sub(call, lambda found: _spelled_out(found, macros), code)
    if (closers := pair_up(code)) is None:
        code = _with_one_branch(text, code)
        closers = pair_up(code)
    return None if closers is None else (code, closers)


def pair_up(code: bytes) -> dict[int, int] | None:
    closers, opened = {}, []
    for bracket in _BRACKET.finditer(code):
        if bracket[0] in b"({":
            opened.append(bracket)
        elif opened and opened[-1][0] + bracket[0] in (b"()", b"{}"):
            closers[opened.pop().start()] = bracket.start()
        else:
            return None
    return None if opened else closers


def _spelled_out(call: re.Match[bytes], macros: Macros) -> bytes:
    """Spell out a macro that opens or closes a namespace, or leave a bracket with no pair."""
    code, spelled = macros.expand(call[0], 0, []), call[0]
    if opening := _OPENING.fullmatch(code):
        # The name may be a macro itself, for a name with attributes.
        spelled = b"namespace %b{" % macros.first_word(opening[1])
    elif re.fullmatch(rb"[^{}]*\}\s*", code):
        spelled = b"}"
    elif not macros.opening.isdisjoint(words(code)) and (b"{" not in code or not pair_up(code)):
        spelled = b"("
    return (spelled if len(spelled) <= len(call[0]) else b"(").ljust(len(call[0]))


def _with_one_branch(text: bytes, code: bytes) -> bytes:
    """Mask the brackets of each #else or #elif in which they do not pair."""
    masked = bytearray(code)
    # For each open #if: where its current branch starts, unless that is the first.
    starts: list[int | None] = []
    for directive in CONDITIONAL.finditer(text):
        start = starts.pop() if starts and directive[1] != b"if" else None
        if start and pair_up(branch := bytes(masked[start : directive.start()])) is None:
            masked[start : directive.start()] = _BRACKET.sub(MASK, branch)
        if directive[1] != b"endif":
            starts.append(directive.end() if directive[1] == b"el" else None)
    return bytes(masked)
