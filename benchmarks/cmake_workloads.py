"""Projects that build themselves with CMake. Both sides get the same files."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from support.sdks import sdk
from workloads import PYTHONS, replace_text

_PYPROJECT = """\
[build-system]
requires = {}
build-backend = "scikit_build_core.build"

[project]
name = "small"
version = "1"
"""
_CMAKE = """\
cmake_minimum_required(VERSION 3.24)
project(small CXX CUDA)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
{}
target_sources(native PRIVATE first.cu second.cu)
install(TARGETS native DESTINATION small)
"""
_KERNEL = "__global__ void {0}(int* x) {{ *x = 1; }}\nvoid run_{0}() {{ {0}<<<1, 1>>>(0); }}\n"
#: The build's requirements, the lines that make the module, and its source.
_PLAIN = (
    ["scikit-build-core"],
    "python_add_library(native MODULE native.cpp WITH_SOABI)",
    '#include <Python.h>\nstatic PyModuleDef made = {PyModuleDef_HEAD_INIT, "native"};\n'
    "PyMODINIT_FUNC PyInit_native() { return PyModule_Create(&made); }\n",
)
_NANOBIND = (
    ["scikit-build-core", "nanobind"],
    "find_package(nanobind CONFIG REQUIRED)\nnanobind_add_module(native native.cpp)",
    "#include <nanobind/nanobind.h>\nvoid run_first();\n"
    'NB_MODULE(native, m) { m.def("run", run_first); }\n',
)


@dataclass(frozen=True)
class CMakeWorkload:
    name: str
    #: Writes the project into a new folder.
    write: Callable[[Path], None]
    #: The files that the two edits change.
    kernel: str
    python_file: str
    #: If there are several, one case builds for them all.
    pythons: list[str]
    cmake_args: str = ""


def _small(binding: tuple[list[str], str, str], folder: Path) -> None:
    requires, target, source = binding
    files = {
        "pyproject.toml": _PYPROJECT.format(requires),
        "CMakeLists.txt": _CMAKE.format(target),
        "native.cpp": source,
        "first.cu": _KERNEL.format("first"),
        "second.cu": _KERNEL.format("second"),
        "small/__init__.py": "",
    }
    (folder / "small").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _llama_subset(folder: Path) -> None:
    """Only ggml, and of its CUDA target only the sources that are no template instances."""
    shutil.copytree(sdk("llama-cpp-python"), folder)
    whole = "add_subdirectory(vendor/llama.cpp)"
    replace_text(folder / "CMakeLists.txt", whole, "add_subdirectory(vendor/llama.cpp/ggml)")
    target = "ggml_add_backend_library(ggml-cuda"
    fewer = f"list(FILTER GGML_SOURCES_CUDA EXCLUDE REGEX template-instances)\n{target}"
    replace_text(folder / "vendor/llama.cpp/ggml/src/ggml-cuda/CMakeLists.txt", target, fewer)


CMAKE_WORKLOADS = [
    CMakeWorkload("tiny", partial(_small, _PLAIN), "first.cu", "small/__init__.py", PYTHONS[2:3]),
    CMakeWorkload("nanobind", partial(_small, _NANOBIND), "first.cu", "small/__init__.py", PYTHONS),
    CMakeWorkload(
        "llama-cpp",
        _llama_subset,
        "vendor/llama.cpp/ggml/src/ggml-cuda/scale.cu",
        "llama_cpp/llama.py",
        PYTHONS[2:3],
        "-DGGML_CUDA=ON -DGGML_NATIVE=OFF -DLLAVA_BUILD=OFF",
    ),
]
