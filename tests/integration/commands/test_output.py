"""What a build prints, in a log and on a terminal."""

import re

import pytest

from support.small_wheels import LIBRARY, add_wheel, package_of

BAZELS_WORDS = re.compile(r"INFO|Analyzing|Loading|Traceback|python failed|analysis cache|FAILED")
WRONG = {"answer.c": "const char* answer(void) { return unknown; }"}
# Bazel reports its actions once a second, and a warm server builds a small wheel in less.
SLOW_LIBRARY = """
    genrule(name = "slow", srcs = ["answer.c"], outs = ["late.c"], cmd = "sleep 4; cp $< $@")
    gpu_library(name = "lib", srcs = ["late.c"])
"""


def lines_of(result):
    """Without the progress that a log gets on a busy host."""
    return [line for line in result.stderr.splitlines() if not re.match(r"\[\d|loading ", line)]


def test_a_build_prints_its_step_and_its_table_and_verbose_adds_bazels_lines(project):
    target = add_wheel(project)
    start, heading, row, totals = lines_of(project.build(target, "--python=3.11"))
    assert start == f"building {target} (cpu, Python 3.11)"
    assert (heading.split()[0], row.split("-")[0]) == ("wheel", "dist/small")
    assert totals.startswith("1 wheel in ")
    assert "INFO: Build completed" in project.build(target, "--verbose").stderr


def test_a_warning_is_shown_once_for_all_cells(project):
    source = "#warning careful\nconst char* answer(void) { return Py_GetVersion(); }"
    target = add_wheel(project, files={"answer.c": "#include <Python.h>\n" + source})
    printed = project.build(target, "--python=3.11,3.12").stderr
    assert printed.count("answer.c:2:2: warning: #warning careful") == 1
    assert not BAZELS_WORDS.search(printed)


def test_a_failure_starts_with_the_compilers_message_and_ends_with_one_hint(project):
    target = add_wheel(project, files=WRONG)
    failed = project.build(target, "--python=3.11,3.12", expect=1)
    _, first, second, *_, verdict, hint = lines_of(failed)
    assert first.startswith(f"{package_of(target)}/answer.c: In function")
    assert second.startswith(f"{package_of(target)}/answer.c:1:35: error: ")
    assert verdict == "error: the build failed, for the reason above."
    assert hint == "  --verbose shows all of Bazel's output."
    assert not BAZELS_WORDS.search(failed.stderr)


@pytest.mark.parametrize(
    ("library", "code", "message"),
    [
        (LIBRARY.replace(")", ', copts = ["-march=native"])'), 1, "has -march=native, but"),
        (LIBRARY + 'gpu_wheel(name = "x")\n', 2, "missing 2 required positional arguments"),
    ],
)
def test_a_mistake_in_a_build_file_is_one_line_with_its_place(project, library, code, message):
    target = add_wheel(project, library)
    errors = [x for x in lines_of(project.build(target, expect=code)) if x.startswith("error: ")]
    assert re.match(rf"error: {package_of(target)}/BUILD:\d+:\d+: .*{message}", errors[0])
    assert len(errors) == 2


def test_a_terminal_has_one_progress_line_that_fits_and_is_erased(project):
    target = add_wheel(project, SLOW_LIBRARY)
    rows = project.on_a_terminal("build", "--python=3.11", target, columns=40)
    progress = [text for row in rows for text in row[:-1] if text]
    assert any(re.match(r"\[\d+/\d+\] ", text) for text in progress)
    assert max(map(len, progress)) < 40
    # The table's headings would not fit.
    assert [re.split("[- ]", row[-1])[0] for row in rows] == ["building", "dist/small", "1", ""]
