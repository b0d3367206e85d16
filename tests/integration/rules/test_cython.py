"""Cython sources in a py_extension."""

import pytest

from support.emulated import EMULATED, asserting
from support.small_wheels import KERNEL_LIBRARY, PRINT_ANSWER, add_wheel, package_of

EXTENSION = """
    py_extension(name = "native", module = "small", srcs = {}, deps = [":lib"]{})
"""
FILES = {
    "answer.h": '#ifdef __cplusplus\nextern "C"\n#endif\nconst char* answer(void);',
    "native.pxd": 'cdef extern from "answer.h":\n    const char* c_answer "answer"()',
    "small.pyx": "from native cimport c_answer\nanswer = c_answer().decode()",
}
CXX = """
    # distutils: language = c++
    from libcpp.string cimport string
    from native cimport c_answer
    answer = string(c_answer()).decode()
"""


def add_cython(project, more="", **files):
    return add_wheel(
        project, KERNEL_LIBRARY, EXTENSION.format(list(FILES | files), more), files=FILES | files
    )


@pytest.mark.parametrize("source", [FILES["small.pyx"], CXX], ids=["c", "c++"])
def test_a_module_calls_a_library_through_its_declarations(project, environment, source):
    wheel = project.build(add_cython(project, **{"small.pyx": source})).wheel()
    assert wheel.payload == ["small.cpython-311-x86_64-linux-gnu.so"]
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


@pytest.mark.slow
def test_it_serves_a_cuda_config_abi3_and_aarch64(project):
    cells = ["--config=cu124", "--arch=9.0", "--python=3.11,3.12", "--platform=x86_64,aarch64"]
    target = add_cython(project, ', abi3 = "3.11"')
    tested = project.test(target, *cells, asserting("small", "small.answer == '42'"))
    assert tested.verdicts == [("passed", "")] * 2 + [EMULATED] * 2
    assert [wheel.vendor_archs() for wheel in tested.wheels] == [{"sm_90"}] * 2
    assert "cython" in {name.lower() for name in tested.wheels[0].sbom("build")}


@pytest.mark.slow
def test_another_folder_gives_the_same_bytes(projects):
    def build():
        project = projects.empty()
        (project.folder / package_of(add_cython(project))).rename(project.folder / "small")
        return project.build("--", "--disk_cache=").wheel().bytes

    assert build() == build()


def test_a_module_has_its_own_declarations_under_any_name(project, environment):
    files = {
        "core.pxd": "cdef class Counter:\n    cdef public int count",
        "core.pyx": "cdef class Counter:\n    pass\nanswer = Counter().count + 42",
    }
    target = add_wheel(project, extension=EXTENSION.format(list(files), ""), files=files)
    assert environment.install_wheel(project.build(target).wheel()).evaluate(PRINT_ANSWER) == "42"


def test_a_mistake_is_shown_at_its_line(project):
    target = add_cython(project, **{"small.pyx": "\ncdef int x = 1\ncdef nonsense y"})
    assert "small.pyx:2:5: 'nonsense' is not a type" in project.build(target, expect=1).stderr


def test_two_modules_in_one_extension_are_refused(project):
    target = add_cython(project, **{"other.pyx": ""})
    assert "Give each a py_extension" in project.build(target, expect=1).stderr
