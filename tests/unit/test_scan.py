"""Headers that a macro names are found with no preprocessor, wherever that is sure."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from gpuwheel.actions.replay.scan import Closure, Include, Scanner

HEADERS = {"std/tuple": "", "config.h": '#define OTHER "other.h"\n', "other.h": ""}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("#define STD(name) <std/name>\n#include STD(tuple)", ["std/tuple"]),
        ("#define A <other.h>\n#define A <std/tuple>\n#include A", ["other.h", "std/tuple"]),
        ("#ifdef NEVER\n#include NEVER\n#endif", []),
        # The preprocessor must be asked about these.
        ("#define STD(name) <ROOT/name>\n#include STD(tuple)", None),
        ("#define A PASTE(a, b)\n#include A", None),
        ("#include GIVEN", None),
        ("#define A <config.h>\n#include A\n#if __has_include(OTHER)\n#endif", None),
    ],
)
def test_a_macro_is_expanded_only_if_it_is_simple(tmp_path, source, found):
    (tmp_path / "std").mkdir()
    for name, text in (HEADERS | {"main.cc": source}).items():
        (tmp_path / name).write_text(text)
    scanner = Scanner(SimpleNamespace(locked_input=lambda _: ""))
    closure = Closure(str(tmp_path), [str(tmp_path)])
    scanner.extend(closure, closure.folder, [Include("main.cc")])
    is_complete = scanner.extend_by_macros(closure, {b"GIVEN"})
    names = sorted(str(Path(path).relative_to(tmp_path)) for path in closure.files)
    assert (names[1:] if is_complete else None) == found
