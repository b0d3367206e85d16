"""One wheel for many Pythons."""

import sys

import pytest

from support.environments import Environment
from support.sdks import run
from support.small_wheels import EXTENSION, MODULE, PRINT_ANSWER, WHEEL, add_wheel

ABI3 = EXTENSION.replace("deps", 'abi3 = "3.9", deps')


def tags(built):
    return sorted("-".join(wheel.name.split("-")[2:4]) for wheel in built.wheels)


def test_one_wheel_serves_every_python_that_can_load_it(project, tmp_path):
    limited = "#if Py_LIMITED_API != 0x03090000\n#error\n#endif\n" + MODULE
    target = add_wheel(project, extension=ABI3, files={"module.c": limited})
    built = project.build(target, "--python=3.10,3.11,3.13")
    wheel = built.wheel(python=None)
    assert (tags(built), wheel.payload) == (["cp39-abi3"], ["small.abi3.so"])
    assert built.json["compiles"] == 2
    run(sys.executable, "-m", "abi3audit", "--strict", wheel.path)
    for python in ("3.9", "3.13"):
        environment = Environment(tmp_path / python, python).install_wheel(wheel)
        assert environment.evaluate(PRINT_ANSWER) == "42"
    assert project.build(target, "--python=3.12").wheel().bytes == wheel.bytes


@pytest.mark.slow
def test_any_other_python_gets_a_wheel_of_its_own(project):
    built = project.build(add_wheel(project, extension=ABI3), "--python=3.8,3.9,3.11,3.14t")
    assert tags(built) == ["cp314-cp314t", "cp38-cp38", "cp39-abi3"]


@pytest.mark.slow
@pytest.mark.parametrize(("other", "expected"), [("3.10", ["cp310-abi3"]), ("", ["cp311-cp311"])])
def test_a_wheel_is_as_new_as_its_newest_extension(project, other, expected):
    second = ABI3.replace("native", "other").replace('"small"', '"sub.small"').replace("3.9", other)
    wheel = WHEEL.replace('":native"', '":native", ":other"')
    assert tags(project.build(add_wheel(project, extension=ABI3 + second, wheel=wheel))) == expected


@pytest.mark.parametrize(
    ("symbol", "message"),
    [("PyRun_SimpleString", "PyRun_SimpleString."), ("PyType_GetName", "(added in 3.11)")],
)
def test_a_symbol_beyond_the_stable_abi_fails_the_audit(project, symbol, message):
    code = f"void {symbol}(void);\nconst char* answer(void) {{ {symbol}(); return 0; }}"
    target = add_wheel(project, extension=ABI3, files={"answer.c": code})
    assert message in project.build(target, expect=4).stderr


def test_an_unknown_python_is_refused(project):
    target = add_wheel(project, extension=ABI3.replace("3.9", "cp39"))
    assert "must be one of 3.7, 3.8" in project.build(target, expect=1).stderr
