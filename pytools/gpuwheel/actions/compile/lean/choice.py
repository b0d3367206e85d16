"""Choose what one compile can do without, from the files that it reads."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.compile.c_text import joined_lines
from gpuwheel.actions.compile.lean import pasting
from gpuwheel.actions.compile.lean.headers import candidates
from gpuwheel.actions.compile.lean.index import Index, PackedRule
from gpuwheel.actions.compile.lean.names import CALLED, OWN, STD, qualified
from gpuwheel.actions.compile.lean.text import (
    included_names,
    unqualified_calls,
    without_comments,
    words,
    words_beyond_std,
)

#: All that the language and its library look up in the namespaces of a call's arguments, apart
#: from operators. The standard allows the library no other such call.
_CUSTOMISATION_POINTS = words(
    b"""begin end rbegin rend size get swap iter_move iter_swap make_error_code from_stream
    make_error_condition strong_order weak_order partial_order abs acos asin atan atan2 cos cosh exp
    log log10 pow sin sinh sqrt tan tanh"""
)
# A file of further flags is not read here, and a precompiled header serves sources yet unknown.
_NEEDS_ALL = re.compile(r"@.*|(?:-optf|--options-file)\b.*|.*\+\+-header|.*\.[gp]ch")
_DEFINITION = re.compile(r"(?:-D|--define-macro[= ]?)\s*([^=\n]*)=?(.*)")


@dataclass(frozen=True)
class Reading:
    """What a compile reads."""

    #: The files that its compiler has listed, and any others of the project's that it may read.
    files: Sequence[str]
    #: The files among them of the compilers' and of Python's, which know nothing of torch.
    foreign: Iterable[str]
    #: Its arguments and the values of its variables, which may define macros.
    arguments: Sequence[str]


def lean_headers(index_file: str, folders: Sequence[str], reading: Reading) -> dict[str, bytes]:
    """Return the text of each indexed header in reach, by its path below one of torch's folders."""
    roots = [os.path.realpath(folder) + "/" for folder in folders]
    real_folders = {
        each: os.path.realpath(each) for each in set(map(os.path.dirname, reading.files))
    }
    names, others = [], []
    for file in reading.files:
        real = f"{real_folders[os.path.dirname(file)]}/{os.path.basename(file)}"
        below = [real.removeprefix(root) for root in roots if real.startswith(root)]
        names += below[:1]
        others += [] if below else [file]
    if not names or any(map(_NEEDS_ALL.fullmatch, reading.arguments)):
        return {}
    index, foreign = Index.read(index_file), set(reading.foreign)
    own = [Path(file).read_bytes() for file in others if file not in foreign]
    paths = _in_reach(index, folders, names, own)
    texts = {name: Path(path).read_bytes() for name, path in paths.items()}
    own += [text for name, text in texts.items() if name not in index.headers]
    own += [_as_directives(reading.arguments)]
    codes = [without_comments(joined_lines(text).replace(b"%:", b"#")) for text in own]
    sdks = {
        file: without_comments(Path(file).read_bytes()) for file in foreign.intersection(others)
    }
    facts = _own_facts(index, codes, pasting.macros_in(sdks.values())) | _foreign_facts(index, sdks)
    rules = {name: index.headers[name][1] for name in texts.keys() & index.headers.keys()}
    applies = _solve(
        [index.general, *rules.values()], {index.facts[f] for f in facts & index.facts.keys()}
    )
    return {
        paths[name]: _without(texts[name], [cut for r in each if not applies(r) for cut in r[2]])
        for name, each in rules.items()
    }


def _in_reach(
    index: Index, folders: Sequence[str], names: list[str], own: list[bytes]
) -> dict[str, str]:
    """Find torch's headers under every #if, since a compiler may list those of only one pass."""
    pending = names + [path for text in own for path in _included(text, "")]
    found, seen = {}, set()
    for name in pending:
        if name in seen or name.startswith(("/", "..")):
            continue
        seen.add(name)
        if path := next(filter(os.path.isfile, (f"{folder}/{name}" for folder in folders)), None):
            found[name] = path
            is_indexed = name in index.headers
            pending += (
                index.headers[name][0] if is_indexed else _included(Path(path).read_bytes(), name)
            )
    return found


def _included(text: bytes, including: str) -> list[str]:
    return [path for name in included_names(text) for path in candidates(name, including)]


def _as_directives(arguments: Sequence[str]) -> bytes:
    found = _DEFINITION.findall("\n".join(arguments))
    text = "".join(f"#define {name} {value}\n" for name, value in found)
    # Without its quotes, no value is taken for a string: nvcc hands it to a shell.
    return os.fsencode(re.sub(r"[\"'\\/]", " ", text))


def _own_facts(index: Index, codes: list[bytes], other_pasting: set[bytes]) -> set[bytes]:
    names = index.names
    spelled = set().union(*map(words_beyond_std, codes))
    known = {word for word in index.facts if word.replace(b"_", b"").isalnum()}
    known.update(names.scopes, names.macros, *names.namespaces)
    spelled |= pasting.joined(known, pasting.pieces(codes, names, index.pasting | other_pasting))
    spelled = names.with_macros(spelled)
    in_sight = names.in_sight(spelled)
    marked = (word + suffix for word in spelled for suffix in (OWN, CALLED, CALLED + OWN))
    meant = names.meanings(spelled, in_sight) | names.meanings(words(b" ".join(codes)), STD)
    return spelled.union(marked, meant, map(qualified, in_sight))


def _foreign_facts(index: Index, codes: Mapping[str, bytes]) -> set[bytes]:
    """Return what the templates of other libraries may do with torch's types."""
    spelled, called = set(), set(_CUSTOMISATION_POINTS)
    for file, code in codes.items():
        spelled |= words(code)
        called |= set() if "/include/c++/" in file else unqualified_calls(code)
    # They can see whatever torch declares outside its own namespaces.
    in_sight = index.names.in_sight(spelled - words(b"at c10 caffe2 py pybind11 torch"))
    marked = (word + suffix for word in called for suffix in (CALLED, CALLED + OWN))
    return spelled.union(marked, index.names.meanings(spelled, in_sight), map(qualified, in_sight))


def _solve(rules: Iterable[list[PackedRule]], facts: set[int]) -> Callable[[PackedRule], bool]:
    """Add all that follows from the facts, and return a test of whether a rule applies."""
    pending = [(needs, rule[1]) for each in rules for rule in each for needs in rule[0]]
    waiting: dict[int, list[tuple[tuple[int, ...], tuple[int, ...]]]] = {}
    for item in pending:
        for need in item[0]:
            if need not in facts:
                waiting.setdefault(need, []).append(item)
                break
        else:
            for fact in set(item[1]) - facts:
                facts.add(fact)
                pending += waiting.pop(fact, ())
    return lambda rule: any(map(facts.issuperset, rule[0]))


def _without(text: bytes, cuts: list[tuple[int, int]]) -> bytes:
    """Cut parts out of a text, and keep the numbers of its lines."""
    parts, done = [], 0
    for start, end in sorted(cuts):
        if end > done:
            start = max(start, done)
            parts += [text[done:start], b"\n" * text.count(b"\n", start, end) or b" "]
            done = end
    return b"".join([*parts, text[done:]])
