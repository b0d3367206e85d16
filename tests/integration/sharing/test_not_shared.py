"""A source of a gpu_library that fails the check is compiled for each Python."""

import pytest

from support.environments import Environment
from support.small_wheels import EXTENSION, PRINT_ANSWER, WHEEL, add_wheel, package_of

# Python 3.12 moved the characters of a string, and this reads them without a call.
COUNT = """
    #include <Python.h>
    long count(void* text) {
      PyObject* s = (PyObject*)text;
      long n = 0;
      for (Py_ssize_t i = 0; i < PyUnicode_GET_LENGTH(s); i++) n += PyUnicode_READ_CHAR(s, i) == 97;
      return n;
    }
"""
MODULE = """
    #include <Python.h>
    long count(void*), from_header(void), from_flag(void), from_macro(void), from_folder(void),
        newest(void), shared(void);
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "small", NULL, -1};
    PyMODINIT_FUNC PyInit_small(void) {
      PyObject* module = PyModule_Create(&definition);
      PyModule_AddObject(module, "answer", Py_BuildValue("lllllll",
          count(PyUnicode_FromString("banana")), from_header(), from_flag(), from_macro(),
          from_folder(), newest(), shared()));
      return module;
    }
"""
SOURCES = {
    "module.c": MODULE,
    "count.c": COUNT,
    # Only the locked pybind11 is exempt, whatever a folder is called.
    "pybind11/minor.h": "#include <Python.h>\n#define MINOR PY_MINOR_VERSION",
    "header.c": '#include "pybind11/minor.h"\nlong from_header(void) { return MINOR; }',
    "flag.c": "#include <Python.h>\nlong from_flag(void) { return FLAG; }",
    "macro.c": "#include <Python.h>\nlong from_macro(void) { return METH_O; }",
    "folder/minor.h": "#include <Python.h>\n#define MINOR PY_MINOR_VERSION",
    "folder.c": "#include <minor.h>\nlong from_folder(void) { return MINOR; }",
    "newest.h": "#include <Python.h>\n#define NEWEST Py_T_INT",
    "newest.c": '#include "newest.h"\nlong newest(void) { return NEWEST; }',
    "shared.c": "#include <Python.h>\nlong shared(void) { return 7; }",
}
LIBRARIES = """
    gpu_library(name = "lib", srcs = ["header.c", "macro.c", "shared.c", "pybind11/minor.h"],
        copts = ["-MMD"], deps = [":between", ":flag", ":of_folder"])
    cc_library(name = "between", implementation_deps = [":inner"])
    gpu_library(name = "inner", srcs = ["count.c", "newest.c", "newest.h"], uses_torch = False)
    gpu_library(name = "flag", srcs = ["flag.c"], copts = ["-DFLAG=PY_MINOR_VERSION"])
    gpu_library(name = "of_folder", srcs = ["folder.c"], hdrs = ["folder"], includes = ["folder"])
"""
MINOR = """
    #include <Python.h>
    const char* answer(void) { return Py_STRINGIFY(PY_MINOR_VERSION); }
"""
ABI3 = EXTENSION.replace("deps", 'abi3 = "3.11", deps')


@pytest.fixture(scope="module")
def python312(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("python312") / "environment", "3.12")


def test_each_python_computes_with_its_own_headers(project, python312, tmp_path):
    second = EXTENSION.replace("native", "other").replace('"small"', '"sub.small"')
    wheel = WHEEL.replace('":native"', '":native", ":other"')
    target = add_wheel(project, LIBRARIES, EXTENSION + second, wheel, SOURCES)
    built = project.build(target, "--python=3.12,3.13")
    # Every source but count.c is tried once. Each Python compiles the six that are not shared
    # once for both extensions, and the module twice.
    assert built.json["compiles"] == 6 + 2 * (6 + 2)
    for minor, environment in {12: python312, 13: Environment(tmp_path / "new", "3.13")}.items():
        environment.install_wheel(built.wheel(python=f"3.{minor}"))
        assert environment.evaluate(PRINT_ANSWER) == str((3, minor, minor, 8, minor, 1, 7))

    project.write({"newest.h": SOURCES["newest.h"] + " + 1"}, package_of(target))
    edited = project.build(target, "--python=3.12")
    assert python312.install_wheel(edited.wheel()).evaluate(PRINT_ANSWER).endswith("2, 7)")


def test_an_object_with_no_dependency_file_is_not_shared(project, python312):
    library = 'gpu_library(name = "lib", srcs = ["a.c", "a.h"], copts = ["-Wp,-MD,/dev/null"])\n'
    target = add_wheel(project, library, files={"a.c": '#include "a.h"', "a.h": MINOR})
    built = project.build(target, "--python=3.11,3.12")
    # The attempt serves 3.11.
    assert built.json["compiles"] == 2 + 2
    assert python312.install_wheel(built.wheel(python="3.12")).evaluate(PRINT_ANSWER) == "12"


def test_live_code_that_the_text_does_not_show_is_not_shared(project, python312):
    code = """
        #include <Python.h>
        #define JOIN(a, b) a##b
        const char* answer(void) { return JOIN(P, y_GetVersion)(); }
    """
    built = project.build(add_wheel(project, files={"answer.c": code}), "--python=3.11,3.12")
    assert built.json["compiles"] == 2 + 2
    wheel = built.wheel(python="3.12")
    assert python312.install_wheel(wheel).evaluate(PRINT_ANSWER).startswith("3.12.")


def test_under_abi3_such_a_source_keeps_to_the_limited_api(project, python312):
    header = "#include <Python.h>\n#define LIMIT Py_STRINGIFY(Py_LIMITED_API)"
    files = {"a.h": header, "a.c": '#include "a.h"\nconst char* answer(void) { return LIMIT; }'}
    library = 'gpu_library(name = "lib", srcs = ["a.c", "a.h"])\n'
    wheel = project.build(add_wheel(project, library, ABI3, files=files), "--python=3.12").wheel()
    assert python312.install_wheel(wheel).evaluate(PRINT_ANSWER) == "0x30b0000"

    beyond = "#include <Python.h>\nint size = sizeof(PyASCIIObject);"
    target = add_wheel(project, extension=ABI3, files={"answer.c": beyond})
    errors = project.build(target, expect=1).stderr
    assert "answer.c names PyASCIIObject" in errors
    assert "remove `abi3`" in errors


def test_a_binary_that_is_linked_for_no_python_takes_only_shared_objects(project):
    binary = 'cc_binary(name = "libplain.so", linkshared = True, deps = [":lib"])\n'
    wheel = WHEEL.replace('":native"', '":native", ":libplain.so"')
    shared = add_wheel(project, extension=EXTENSION + binary, wheel=wheel)
    assert len(project.build(shared).wheel().payload) == 2
    target = add_wheel(
        project, extension=EXTENSION + binary, wheel=wheel, files={"answer.c": MINOR}
    )
    assert "Link it with a py_extension" in project.build(target, expect=1).stderr
    # Outside a wheel it has the shared Python's objects, as a cc_test has.
    project.run("bazel", "build", target.replace(":wheel", ":libplain.so"))


KERNEL = """
    #if !(__CUDA_ARCH__ || __HIP_DEVICE_COMPILE__ || __SYCL_DEVICE_ONLY__)
    #include "minor.h"
    extern "C" const char* answer() { return MINOR; }
    #endif
"""
DEVICE_SOURCES = {
    "minor.h": "#include <Python.h>\n#define MINOR Py_STRINGIFY(PY_MINOR_VERSION)",
    "answer.cc": KERNEL,
    "named.cc": "#include <Python.h>\nPyObject* named;",
    "kernel.cu": "__global__ void kernel(float* x) { x[0] = 1; }",
    "sycl.cc": """
        #include <sycl/sycl.hpp>
        void launch(sycl::queue& queue, int* x) { queue.single_task([=] { *x = 1; }); }
    """,
}
DEVICE_LIBRARY = """
    gpu_library(
        name = "lib", hdrs = ["minor.h"], cuda_copts = ["-rdc=true"], hip_copts = ["-fgpu-rdc"],
        cuda_srcs = ["answer.cc", "named.cc", "kernel.cu"],
        sycl_srcs = ["answer.cc", "named.cc", "sycl.cc"],
    )
"""


@pytest.mark.parametrize(
    "config",
    [
        "cu124",
        pytest.param("rocm6.1", marks=pytest.mark.slow),
        pytest.param("xpu", marks=pytest.mark.slow),
    ],
)
def test_device_code_is_compiled_and_linked_for_each_python(project, tmp_path, config):
    target = add_wheel(project, DEVICE_LIBRARY, files=DEVICE_SOURCES)
    flags = [f"--config={config}", "--arch=9.0,gfx942"]
    built = project.build(target, *flags, "--python=3.11,3.12")
    # The kernel once, and the others for each Python.
    assert built.json["compiles"] == 1 + 2 * 3
    wheel = built.wheel(python="3.12")
    assert wheel.vendor_archs() == set(wheel.entry["archs"])
    environment = Environment(tmp_path / "environment", "3.12").install_wheel(wheel)
    assert environment.evaluate(PRINT_ANSWER) == "12"
