"""What a project's own build finds in its sandbox: programs, variables, CUDA and conda."""

import json
import re

import pytest

from support.sdks import binutil, run
from support.setup_projects import module

pytestmark = pytest.mark.slow

# The body of `build` runs in place of build_ext's own, and returns facts for the wheel to hold.
SETUP = """
import json, os, shutil, subprocess, sysconfig
from pathlib import Path
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from steps import build

class Build(build_ext):
    def build_extension(self, extension):
        super().build_extension(extension)
        folder = Path(self.build_lib, "probe").absolute()
        (folder / "facts.json").write_text(json.dumps(build(folder)))

setup(name="probe", version="1", packages=["probe"], cmdclass={{"build_ext": Build}}, {})
"""
STEPS = """
import os, shutil, subprocess, sysconfig

def run(command, **variables):
    environment = os.environ | variables
    return subprocess.check_output(command, shell=True, text=True, env=environment).strip()
"""
PLAIN = 'ext_modules=[Extension("probe.plain", ["plain.c"])]'


def probe(projects, steps, files, extensions=PLAIN):
    project = projects.existing()
    project.write({"plain.c": module("plain", "1"), "probe/__init__.py": ""})
    project.write({"setup.py": SETUP.format(extensions), "steps.py": STEPS + steps} | files)
    return project


def facts_of(wheel):
    return json.loads(wheel.members["probe/facts.json"])


HOST_EXTENSIONS = """
    libraries=[("part", {"sources": ["part.c"], "cflags": ["-flto"]})],
    ext_modules=[Extension("probe.plain", ["plain.c"], extra_link_args=["-flto"])],
    options={"build_py": {"compile": True}},
"""
HOST_STEPS = """
def build(folder):
    run("cmake -GNinja -B by-cmake && cmake --build by-cmake")
    run("meson setup by-meson -Db_lto=true -Dbuildtype=release && ninja -C by-meson")
    run(f"cp by-cmake/by_cmake.so by-cmake/libpart.a by-meson/by_meson.*.so {folder}")
    date = "echo __DATE__ | {} -E -P -"
    run("echo | cc -shared -xc - -Wl,--no-as-needed -lm -o needy.so")
    return {
        # Its addresses differ in each run.
        "ldd": run("ldd needy.so > needs && sed 's/(0x.*//' needs"),
        "unused": run("ldd -u -r needy.so || true"),
        "epoch": os.getenv("SOURCE_DATE_EPOCH"),
        "date": run(date.format("cc")),
        "own date": run(date.format("cc"), SOURCE_DATE_EPOCH="1700000000"),
        "conda's date": run(date.format("x86_64-conda-linux-gnu-cc")),
        "cmake": open("by-cmake/values").read(),
        "headers": [
            "-I" + sysconfig.get_path("include"),
            run("pkg-config --cflags python3"),
            run("python3-config --includes").split()[0],
        ],
        "import caches": run("find . -name __pycache__ -not -path './build/*'"),
    }
"""
HOST_FILES = {
    "pyproject.toml": '[build-system]\nrequires = ["setuptools", "cmake", "meson"]\n',
    "part.c": "int part(void) { return 40; }\n",
    **{
        f"{name}.c": module(name, f"part() + {number}", "int part(void);")
        for number, name in enumerate(["plain", "by_cmake", "by_meson"])
    },
    "own.cmake": "set(FROM_TOOLCHAIN own)\n",
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.24)
        project(probe C)
        include(CheckIPOSupported)
        check_ipo_supported()
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        set(CMAKE_POSITION_INDEPENDENT_CODE ON)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        add_library(part STATIC part.c)
        Python_add_library(by_cmake MODULE by_cmake.c)
        target_link_libraries(by_cmake PRIVATE part)
        file(WRITE ${CMAKE_BINARY_DIR}/values "${FROM_ARGS} ${FROM_TOOLCHAIN}")
    """,
    "meson.build": """
        project('probe', 'c')
        part = static_library('part', 'part.c', pic: true)
        python = import('python').find_installation(pure: false)
        python.extension_module('by_meson', 'by_meson.c', link_with: part)
    """,
}
HOST_FLAGS = ["--env=CMAKE_ARGS=-D FROM_ARGS=given", "--env=CMAKE_TOOLCHAIN_FILE=own.cmake"]


@pytest.fixture(scope="module")
def host_wheel(projects):
    return probe(projects, HOST_STEPS, HOST_FILES, HOST_EXTENSIONS).build(*HOST_FLAGS).wheel()


def test_setuptools_cmake_and_meson_optimise_at_link_time(host_wheel, environment, tmp_path):
    code = """
        from probe import plain, by_cmake, by_meson
        print(plain.answer(), by_cmake.answer(), by_meson.answer())
    """
    assert environment.install_wheel(host_wheel).evaluate(code) == "40 41 42"
    (tmp_path / "libpart.a").write_bytes(host_wheel.members["probe/libpart.a"])
    assert ".gnu.lto_part" in run(binutil("readelf"), "--wide", "-S", tmp_path / "libpart.a")


def test_only_the_compilers_get_the_fixed_date_and_the_builds_own_wins(host_wheel):
    facts = facts_of(host_wheel)
    assert facts["epoch"] is None
    assert (facts["date"], facts["own date"]) == ('"Jan  2 1980"', '"Nov 14 2023"')


def test_ldd_lists_a_librarys_needs_and_those_that_it_does_not_use(host_wheel):
    facts = facts_of(host_wheel)
    assert re.search(r"libm\.so\.6 => /", facts["ldd"])
    assert facts["unused"].startswith("Unused direct dependencies:")
    assert "libm.so.6" in facts["unused"]


def test_condas_name_for_the_compiler_is_ours(host_wheel):
    assert facts_of(host_wheel)["conda's date"] == '"Jan  2 1980"'


def test_pkg_config_and_python_config_name_pythons_headers(host_wheel):
    from_sysconfig, *others = facts_of(host_wheel)["headers"]
    assert others == [from_sysconfig] * 2


def test_cmake_gets_both_its_arguments_and_the_users_toolchain_file(host_wheel):
    assert facts_of(host_wheel)["cmake"] == "given own"


def test_byte_code_is_written_only_where_the_project_asks_for_it(host_wheel):
    assert "probe/__pycache__/__init__.cpython-311.pyc" in host_wheel.payload
    assert facts_of(host_wheel)["import caches"] == ""


def test_lto_objects_and_archives_have_the_same_bytes_elsewhere(host_wheel, projects):
    elsewhere = probe(projects, HOST_STEPS, HOST_FILES, HOST_EXTENSIONS)
    assert elsewhere.build(*HOST_FLAGS, "--no-cache").wheel().members == host_wheel.members


def test_condas_mpicc_compiles_and_links(projects):
    steps = "def build(folder):\n    return run('mpicc version.c -o version && ./version')\n"
    source = '#include <mpi.h>\n#include <stdio.h>\nint main() { printf("%d", MPI_VERSION); }\n'
    project = probe(projects, steps, {"version.c": source})
    assert facts_of(project.build("--conda=mpich 4.*").wheel()) == "4"


CUDA_STEPS = """
def build(folder):
    import torch
    run(f"nvcc -shared -Xcompiler=-fPIC bare.cu -lcurand -o {folder}/libbare.so")
    run(f"cmake -GNinja -B out -DCMAKE_PREFIX_PATH={torch.utils.cmake_prefix_path}")
    run(f"cmake --build out && cp out/libkernel.so {folder}")
    return open("out/values").read()
"""
CUDA_FILES = {
    "pyproject.toml": '[build-system]\nrequires = ["setuptools", "cmake", "torch"]\n',
    "bare.cu": """
        #include <curand.h>
        __global__ void bare() {}
        int version(int* number) { bare<<<1, 1>>>(); return curandGetVersion(number); }
    """,
    # This call needs the --expt-relaxed-constexpr that torch's package adds.
    "kernel.cu": """
        constexpr int twice(int x) { return 2 * x; }
        __global__ void kernel(int* x) { *x = twice(*x); }
        void launch(int* x) { kernel<<<1, 1>>>(x); }
    """,
    "host.cc": "#include <cuda_runtime.h>\nint wait() { return cudaDeviceSynchronize(); }\n",
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.27)
        project(probe CXX)
        set(TORCH_CUDA_ARCH_LIST "9.0a Turing+PTX Ampere Ada")
        find_package(Torch REQUIRED)
        find_package(Torch REQUIRED)
        add_library(kernel SHARED kernel.cu host.cc)
        target_link_libraries(kernel PRIVATE ${TORCH_LIBRARIES})
        string(REGEX MATCHALL "code=[a-z_0-9]+" codes "${CMAKE_CUDA_FLAGS}")
        file(WRITE ${CMAKE_BINARY_DIR}/values "${CUDA_FOUND} ${CUDA_VERSION} ${codes}")
    """,
}


def test_a_bare_nvcc_finds_the_libraries_and_torchs_cmake_package_sets_up_cuda(projects):
    project = probe(projects, CUDA_STEPS, CUDA_FILES)
    built = project.build("--config=cu128", "--torch=2.5.0", "--arch=8.0")
    wheel = built.wheel()
    assert "[libcurand.so.10]" in wheel.readelf("--dynamic", "libbare")
    assert "[libtorch_cuda.so]" in wheel.readelf("--dynamic", "libkernel")
    assert wheel.vendor_archs("libkernel") == {"sm_80"}
    codes = "code=sm_90a;code=sm_75;code=compute_75;code=sm_80;code=sm_86;code=sm_89"
    assert facts_of(wheel) == f"TRUE 12.8 {codes}"
