"""Headers that a macro names are found with no preprocessor, wherever that is sure."""

import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from gpuwheel.actions.replay import folders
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


def test_a_scan_sees_what_has_changed_since_the_last(tmp_path, monkeypatch):
    """With no time to settle, only a folder's own state shows the change."""
    monkeypatch.setattr(folders, "_NANOSECONDS_TO_SETTLE", 0)
    scanner = Scanner(SimpleNamespace(locked_input=lambda _: ""))

    def scan(**files):
        time.sleep(0.02)  # A tick of the file system's clock.
        for name, text in files.items():
            path = tmp_path / f"{name.replace('_', '/')}.h"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        closure = Closure(str(tmp_path), [f"{tmp_path}/first", f"{tmp_path}/second"])
        scanner.extend(closure, closure.folder, [Include("main.h")])
        return sorted(str(Path(path).relative_to(tmp_path)) for path in closure.files)

    assert scan(main="#include <deep/a.h>") == ["main.h"]
    assert scan(second_deep_a="") == ["main.h", "second/deep/a.h"]
    assert scan(second_deep_a='#include "b.h"') == ["main.h", "second/deep/a.h"]
    assert scan(second_deep_b="") == ["main.h", "second/deep/a.h", "second/deep/b.h"]
    assert scan(first_deep_a="", second_deep_a=None) == ["first/deep/a.h", "main.h"]


def test_a_folder_that_has_just_changed_is_listed_again_whatever_its_time(tmp_path, monkeypatch):
    state = (1, time.time_ns())
    monkeypatch.setattr(folders, "_state", lambda _: state)
    known = folders.Folders()
    assert not known.path(str(tmp_path), "new.h")
    (tmp_path / "new.h").touch()
    known.refresh()
    assert known.path(str(tmp_path), "new.h") == f"{tmp_path}/new.h"
