"""The check that an object serves every Python or torch, on objects from the locked gcc."""

from pathlib import Path

import pytest

from gpuwheel.actions.compile.sharing import ObjectFile, check_free_of_torch, remove_python
from support.sdks import binutil, run

PYTHON = 'extern "C" long PyLong_AsLong(void*);\n'


@pytest.fixture
def compiled(tmp_path):
    def compile_(text, *flags):
        source, output = tmp_path / "a.cc", tmp_path / "a.o"
        source.write_text(text)
        run(binutil("g++"), "-ffunction-sections", *flags, "-c", source, "-o", output)
        return ObjectFile(source.name, str(output), str(binutil("")))

    return compile_


def test_dead_code_that_calls_python_is_removed(compiled):
    text = PYTHON + "static long unused() { return PyLong_AsLong(0); }\nint own() { return 1; }"
    each = compiled(text)
    assert "PyLong_AsLong" in each.run("nm", each.object)
    assert remove_python(each) is None
    assert each.run("nm", "--just-symbols", "--defined-only", each.object) == "_Z3ownv\n"
    assert "PyLong_AsLong" not in each.run("readelf", "--relocs", each.object)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("long own() { return PyLong_AsLong(0); }", "refers to PyLong_AsLong, through own()."),
        ("static long at_start = PyLong_AsLong(0);", "refers to PyLong_AsLong."),
        ("struct _object; int own(_object*) { return 1; }", "refers to own(_object*)."),
    ],
)
def test_live_code_is_refused_and_left_as_it_was(compiled, text, problem):
    each = compiled(PYTHON + text)
    before = Path(each.object).read_bytes()
    assert remove_python(each) == problem
    assert Path(each.object).read_bytes() == before


def test_code_for_link_time_optimisation_is_never_shared_between_pythons(compiled):
    assert "link-time optimisation" in remove_python(compiled("int own() { return 1; }", "-flto"))


@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_a_call_of_torch_is_found(compiled, flags):
    text = "namespace at { int count(); }\nint own() { return %s; }"
    assert check_free_of_torch(compiled(text % "1", *flags)) is None
    assert "refers to torch's at::count()" in check_free_of_torch(
        compiled(text % "at::count()", *flags)
    )
