"""Tiny C wheels, each a package of one shared project, so that one Bazel server builds all."""

import itertools
import os
import re

LOAD = 'load("@gpuwheel//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension")\n'
PYPROJECT = '[project]\nname = "small"\nversion = "1.0"\n'
EXTENSION = (
    'py_extension(name = "native", module = "small", srcs = ["module.c"], deps = [":lib"])\n'
)
WHEEL = 'gpu_wheel(name = "wheel", pyproject = "pyproject.toml", deps = [":native"])\n'
LIBRARY = 'gpu_library(name = "lib", srcs = ["answer.c"])\n'
KERNEL_LIBRARY = """
    gpu_library(
        name = "lib", srcs = ["answer.c"], cuda_srcs = ["kernel.cu"], sycl_srcs = ["sycl.cc"],
    )
"""

# The module's `answer` is whatever text the library's answer() gives.
MODULE = """
    #include <Python.h>
    const char* answer(void);
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "small", NULL, -1};
    PyMODINIT_FUNC PyInit_small(void) {
      PyObject* module = PyModule_Create(&definition);
      PyModule_AddStringConstant(module, "answer", answer());
      return module;
    }
"""
KERNEL = """
    __global__ void kernel(float* x) { x[0] = 1; }
    void launch(float* x) { kernel<<<1, 1>>>(x); }
"""
ENDLESS_LIBRARY = """
    gpu_library(
        name = "lib", srcs = ["never_ends.cc"],
        copts = ["-fconstexpr-loop-limit=2000000000", "-fconstexpr-ops-limit=2000000000"],
    )
"""
ENDLESS = {
    "never_ends.cc": "constexpr long f(int n) { long s = 0; for (;;) s ^= n; }\n"
    "constexpr long x = f(1);"
}
PRINT_ANSWER = "import small; print(small.answer)"

_ENDINGS = {"cuda": "cu", "hip": "hip", "sycl": "cc"}
_numbers = itertools.count()


def package_of(label):
    return label[2:].split(":")[0]


def add_wheel(project, library=LIBRARY, extension=EXTENSION, wheel=WHEEL, files=None):
    """Returns the label of the new package's wheel."""
    # Tests find their compilers by this name, among those of the tests that run beside them.
    package = f"case{os.getpid()}_{next(_numbers)}"
    build_file = "\n".join(
        line.strip() for line in (LOAD + library + extension + wheel).splitlines()
    )
    defaults = {
        "BUILD": build_file,
        "pyproject.toml": PYPROJECT,
        "module.c": MODULE,
        "answer.c": 'const char* answer(void) { return "42"; }',
        "kernel.cu": KERNEL,
        "sycl.cc": "",
    }
    project.write(defaults | (files or {}), package)
    return f"//{package}:wheel"


def add_user(project, source, names, language="cuda"):
    """Adds a wheel whose one device source uses these labels of gpuwheel."""
    deps, file = [f"@gpuwheel//:{name}" for name in names], "kernel." + _ENDINGS[language]
    library = f'gpu_library(name = "lib", {language}_srcs = ["{file}"], deps = {deps})\n'
    return add_wheel(project, library, files={file: source})


def vendor_libraries(wheel):
    needed = re.findall(r"NEEDED.*\[(.*)\]", wheel.readelf("--dynamic"))
    return {name for name in needed if re.match("lib(cu|nv|hip|[nr]ccl|roc|MIOpen)", name)}
