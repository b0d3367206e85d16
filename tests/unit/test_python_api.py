import sysconfig
from pathlib import Path

import pytest

from gpuwheel.actions.compile.python_api import macros_of, named_api


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (
            "long f(void *s) { return PyUnicode_GET_LENGTH(s); } PyObject *o;",
            "PyUnicode_GET_LENGTH",
        ),
        ("Py_ssize_t n;", "Py_ssize_t"),
        ("_PyTime_t t;", "_PyTime_t"),
        ("int n = sizeof(struct _object);", "_object"),
        ("auto n = owner(tensor)->ob_refcnt;", "ob_refcnt"),
        ("#if PY_MINOR_VERSION > 11\n#endif", "PY_MINOR_VERSION"),
        ("#if 0\n#elif IS_PYTHON_3_12_PLUS\n#endif", "IS_PYTHON_3_12_PLUS"),
        ("#define CHECK(kind) Py ## kind ## _Check", "Py"),
        ("CONCAT(Py, Object) *o;", "Py"),
        ("P\\\r\nyObject *o;", "PyObject"),
        ("#include PY_HEADER", "PY_HEADER"),
        ("namespace py = pybind11;\npy::object o;", "py::"),
        ("using namespace py;", "namespace py"),
        ("namespace binding = py;", "namespace binding = py"),
        ("namespace binding = pybind11;", "pybind11"),
        ("namespace nb = nanobind;", "nanobind"),
        ("PYBIND11_MODULE(m, m) {}", "PYBIND11_MODULE"),
        ("auto t = THPVariable_Unpack(o);", "THPVariable_Unpack"),
        ("torch::python::bind_module<Net>(m);", "python::"),
        ("int flags = METH_O;", "METH_O"),
        # What only looks like the start of a comment or of a literal hides nothing.
        ('f("/*"); PyObject *o; f("*/");', "PyObject"),
        ("f('\"', Py_None, '\"');", "Py_None"),
        ("f(1'000, Py_None, 2'000);", "Py_None"),
        ('f(R"(")", Py_None, R"(")");', "Py_None"),
        ("/*\n#if 0\n*/\nPyObject *o;", "PyObject"),
    ],
)
def test_a_use_of_the_api_is_found(text, name):
    assert named_api(text.encode(), {b"METH_O"}) == name


@pytest.mark.parametrize(
    "text",
    [
        "// PyObject \\\n PyObject\n/* Py_None\n PY_VERSION */",
        'f("PyObject \\" Py_None", R"x(\n)" PyObject )x");',
        "#include <Python.h>\n  #  include <pybind11/pybind11.h>\nnamespace py = pybind11;",
        "caffe2::serialize::PyTorchStreamReader reader;",
        "float px, py, my_object, COPY_SIZE, NumPyArray, Pyramid; float y = py;",
    ],
)
def test_other_words_are_no_use_of_the_api(text):
    assert named_api(text.encode(), {b"METH_O"}) is None


@pytest.mark.parametrize(
    ("opening", "first_is_live", "second_is_live"),
    [
        ("#ifdef _WIN32", False, True),
        ("#ifndef _MSC_VER", True, False),
        ("#if 0 // off", False, True),
        ("#if defined(_WIN32) || defined __APPLE__", False, True),
        ("#if (defined(_WIN32) && X > 1)", False, True),
        ("#if !defined(_WIN32) && !(__APPLE__)", True, False),
        ("#if X\n#elif defined(_WIN32)", False, True),
        ("#ifdef __linux__\n#elif X", False, False),
        ("#ifdef _WIN32\n#if X\n#else\n#endif", False, True),
        ("#ifdef WITH_PYTHON", True, True),
        ("#if defined(_WIN32) || X", True, True),
        ("#if !defined(_WIN32) && X", True, True),
        ("#if (_WIN32) == (0)", True, True),
        ("#if !_WIN32 == 0", True, True),
        ("#if 0 && X ? 0 : 1", True, True),
        ("#define _WIN32\n#ifdef _WIN32", True, True),
    ],
)
def test_only_a_branch_that_linux_never_compiles_is_left_out(
    opening, first_is_live, second_is_live
):
    def is_found(first, second, after=""):
        return bool(named_api(f"{opening}\n{first}\n#else\n{second}\n#endif\n{after}".encode()))

    assert is_found("PyMODINIT_FUNC", "") == first_is_live
    assert is_found("", "PyMODINIT_FUNC") == second_is_live
    assert is_found("", "", "PyMODINIT_FUNC")


def test_the_macros_of_pythons_headers_are_not_those_of_the_c_library():
    macros = macros_of(map(str, Path(sysconfig.get_path("include")).glob("*.h")))
    assert {b"METH_O", b"SIZEOF_VOID_P", b"HAVE_FORK", b"T_INT", b"WORDS_BIGENDIAN"} <= macros
    assert not {b"_GNU_SOURCE", b"INT_MAX", b"S_ISDIR", b"tolower", b"const", b"size_t"} & macros
