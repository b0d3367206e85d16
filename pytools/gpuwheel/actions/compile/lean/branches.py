"""Spell out each form that the #ifs inside a statement can give it."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from math import prod

from gpuwheel.actions.compile.lean.brackets import CONDITIONAL, pair_up
from gpuwheel.actions.compile.lean.text import DIRECTIVE, blank

_MOST_FORMS = 16


def forms(text: bytes, head_length: int) -> list[bytes]:
    """Return the text with one branch of each #if that is in its head or splits a bracket's pair.

    Offsets stay. Return nothing if an #if lies only in part within the text.
    """
    groups = []
    for marks in _outermost_groups(text):
        if not marks:
            return []
        spans = [(first.end(), second.start()) for first, second in pairwise(marks)]
        codes = (DIRECTIVE.sub(blank, text[start:end]) for start, end in spans)
        if marks[0].start() < head_length or any(pair_up(code) is None for code in codes):
            has_else = re.match(rb"\s*#\s*else\b", marks[-2][0])
            groups.append([(marks, span) for span in spans + ([] if has_else else [(0, 0)])])
    if not groups or prod(map(len, groups)) > _MOST_FORMS:
        return []
    found = []
    for choice in product(*groups):
        form = bytearray(text)
        for marks, (start, end) in choice:
            first, last = marks[0].start(), marks[-1].end()
            form[first:last] = b" " * (last - first)
            form[start:end] = text[start:end]
        found.append(bytes(form))
    return found


def _outermost_groups(text: bytes) -> Iterator[list[re.Match[bytes]]]:
    """Yield the directives of each, from its #if to its #endif, and none for one that lacks any."""
    marks, depth = [], 0
    for directive in DIRECTIVE.finditer(text):
        if not (found := CONDITIONAL.match(directive[0])):
            continue
        depth += found[1] == b"if"
        if depth < 1:
            yield []
        if depth == 1:
            marks.append(directive)
        depth -= found[1] == b"endif"
        if marks and not depth:
            yield marks
            marks = []
    if depth:
        yield []
