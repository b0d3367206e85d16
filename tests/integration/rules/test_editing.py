"""What helps while one writes kernels: clangd's commands, and errors that name one's own lines."""

import json
import re
import subprocess

import pytest

from support.sdks import sdk
from support.setup_projects import module
from support.small_wheels import KERNEL_LIBRARY, add_wheel, package_of

pytestmark = pytest.mark.slow

HIP = """
    #include <hip/hip_runtime.h>
    __global__ void twice(float* x) { x[threadIdx.x] *= FACTOR; }
    hipError_t launch(float* x) { twice<<<1, 64>>>(x); return hipGetLastError(); }
"""
SETUP = """
    from setuptools import Extension, setup
    plain = Extension("plain", ["src/plain.c"], ["include"], define_macros=[("ONE", "1")])
    setup(name="plain", version="1", ext_modules=[plain])
"""


def commanded(project):
    entries = json.loads((project.folder / "compile_commands.json").read_text())
    return [entry["file"].removeprefix(f"{project.folder}/") for entry in entries]


def clangd_errors(project, file):
    command = [sdk("clangd") / "bin/clangd", f"--check={file}", "--check-lines=1", "--tweaks="]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True)
    assert "Compile command from CDB" in done.stderr, done.stderr
    assert "All checks completed" in done.stderr, done.stderr
    return re.findall(r"^E\[.*?\] (.*)", done.stderr, re.M)


@pytest.fixture(scope="module")
def project(projects):
    return projects.example("softmax", "Åsa était là")


def test_clangd_reads_host_cuda_and_sycl_sources(project):
    project.build("//:wheel", "--config=cu124,xpu", "--arch=9.0", "--compile-commands")
    names = ["bindings.cc", "softmax.cu", "softmax_host.cc", "softmax_sycl.cc"]
    assert commanded(project) == [f"csrc/{name}" for name in names]
    # Another build changes what Bazel's execution root holds.
    project.build(add_wheel(project))
    assert [clangd_errors(project, f"csrc/{name}") for name in names] == [[]] * 4


def test_clangd_reads_hip_sources_even_when_the_build_fails(project):
    library = """
        gpu_library(
            name = "lib", srcs = ["answer.c"], hip_srcs = ["twice.hip"], hip_copts = ["-DFACTOR=2"],
        )
    """
    files = {"twice.hip": HIP, "answer.c": "const char* answer(void) {\n  return missing;\n}"}
    target = add_wheel(project, library, files=files)
    project.build(target, "--config=rocm6.1", "--arch=gfx942", "--compile-commands", expect=1)
    assert clangd_errors(project, f"{package_of(target)}/twice.hip") == []
    (error,) = clangd_errors(project, f"{package_of(target)}/answer.c")
    assert "undeclared identifier 'missing'" in error


def test_each_compiler_names_the_users_path_and_line(project):
    library = KERNEL_LIBRARY.replace("srcs = ", 'hdrs = ["inner/k.cuh"], srcs = ', 1)
    files = {
        "kernel.cu": """
            \ufeff#include "inner/k.cuh"
            __global__ void kernel(float* x) { x[0] = 1; }
            void launch(float* x) { kernel<<<1, 1>>>(x); }
            int a = in_kernel;
        """,
        "inner/k.cuh": "__global__ void other() {}\nvoid go() { other<<<1, 1>>>(); in_header; }\n",
        "sycl.cc": "\n\nint b = 0;\nint c = in_sycl;",
        "answer.c": "int d = 0;\nint e = in_host;",
    }
    target = add_wheel(project, library, files=files)
    configs = ["--config=cu124,rocm6.1,xpu", "--arch=9.0,gfx942", "--keep-going"]
    errors = project.build(target, *configs, expect=1).stderr
    places = set(re.findall(r"^(\S+?)(?:\((\d+)\)|:(\d+):\d+): error", errors, re.M))
    assert {(path.removeprefix(package_of(target)), *lines) for path, *lines in places} == {
        ("/answer.c", "", "2"),
        ("/inner/k.cuh", "2", ""),
        ("/inner/k.cuh", "", "2"),
        ("/kernel.cu", "4", ""),
        ("/kernel.cu", "", "4"),
        ("/sycl.cc", "", "2"),
    }


def test_a_project_with_no_build_file_gets_its_own_paths(projects):
    project = projects.existing()
    source = module("plain", "ONE + TWO", '#include "two.h"\n')
    project.write({"setup.py": SETUP, "src/plain.c": source, "include/two.h": "int x = oops;"})
    errors = project.build("--compile-commands", expect=1).stderr
    assert re.search(r"^include/two.h:1:\d+: error", errors, re.M)
    assert re.search(r"^src/plain.c:4:\d+: error", errors, re.M)
    assert commanded(project) == ["src/plain.c"]
    project.write({"include/two.h": "#define TWO 2"})
    assert clangd_errors(project, "src/plain.c") == []


def test_a_torch_extension_is_read_by_clangd_and_keeps_its_lines_when_translated(projects):
    project = projects.example("torch_op")
    path = project.folder / "csrc/gated_silu.cu"
    sound = path.read_text()
    path.write_text(sound + "int a = oops;\n")
    flags = ["--config=cu124,rocm6.1", "--torch=2.5.0", "--arch=9.0,gfx942", "--keep-going"]
    errors = project.build(*flags, "--compile-commands", expect=1).stderr
    assert f"\ncsrc/gated_silu.cu:{len(sound.splitlines()) + 1}:9: error" in errors
    path.write_text(sound)
    assert [clangd_errors(project, file) for file in commanded(project)] == [[], []]
