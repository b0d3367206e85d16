"""Write the index of one torch's headers."""

import gc
import re

from gpuwheel.actions.compile.lean.headers import Headers
from gpuwheel.actions.compile.lean.index import Index, PackedRule
from gpuwheel.actions.compile.lean.library import Library
from gpuwheel.actions.compile.lean.rules import Rule, general_rules, statement_rules
from gpuwheel.actions.compile.lean.text import DIRECTIVE

# These apply to the next statement, and so go with it.
_FOR_CODE = re.compile(rb"\s*#\s*pragma\s+(?:GCC\s+)?(?:omp|(?:no)?unroll|ivdep|clang\s+loop)\b")


def write_index(output: str, *folders: str) -> None:
    gc.disable()  # Millions of objects are made, and all stay in use.
    headers = Headers(folders)
    library = Library(headers)
    rules = {name: list(statement_rules(library, name)) for name in library.statements}
    needed = {fact for each in rules.values() for rule in each for fact in rule.needed}
    general = list(general_rules(library, needed))
    needed.update(fact for rule in general for fact in rule.needed)
    numbers = {fact: number for number, fact in enumerate(sorted(needed))}

    def packed(rule: Rule, code: bytes) -> PackedRule:
        needs = sorted(tuple(sorted(map(numbers.__getitem__, facts))) for facts in rule.needs)
        gives = tuple(sorted(map(numbers.__getitem__, rule.gives & needed)))
        return needs, gives, _cuts(code, *rule.span) if rule.span else []

    Index(
        names=library.names,
        facts={fact: number for fact, number in numbers.items() if b" " not in fact},
        headers={
            name: (sorted(headers.includes[name]), [packed(r, headers.codes[name]) for r in each])
            for name, each in rules.items()
        },
        general=[packed(rule, b"") for rule in general],
        pasting=library.macros.pasting,
    ).write(output)


def _cuts(code: bytes, start: int, end: int) -> list[tuple[int, int]]:
    """Return the parts of a span that lie between the directives that stay."""
    staying = (
        each for each in DIRECTIVE.finditer(code, start, end) if not _FOR_CODE.match(each[0])
    )
    inner = [offset for found in staying for offset in found.span()]
    offsets = [start, *inner, end]
    return list(zip(offsets[::2], offsets[1::2], strict=True))
