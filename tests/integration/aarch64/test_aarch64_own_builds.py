"""Wheels for aarch64, from builds that know nothing of cross-compiling."""

import pytest

from support.emulated import EMULATED, MACHINES, asserting, machine_of
from support.hosts import bubblewrap
from support.libraries import link_library
from support.project import PYTOOLS
from support.recordings import NOT_REPLAYED, recorded_units
from support.sdists import c_project
from support.setup_projects import ATTENTION, CMAKE, FLIT, PYPROJECT, module

ARM = "--platform=aarch64"
#: Each way to ask must give the platform of the wheel.
PROBING = {
    "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.24)
        project(made C CUDA)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        find_package(CUDAToolkit REQUIRED)
        try_run(IS_UNSIGNED COMPILED ${CMAKE_BINARY_DIR} ${CMAKE_SOURCE_DIR}/probe.c)
        add_executable(generate generate.c)
        add_custom_command(OUTPUT table.c COMMAND generate > table.c DEPENDS generate)
        python_add_library(native MODULE native.c table.c kernel.cu WITH_SOABI)
        target_compile_definitions(native PRIVATE IS_UNSIGNED=${IS_UNSIGNED})
        if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
          target_compile_definitions(native PRIVATE NAMED=100)
        endif()
        target_link_libraries(native PRIVATE CUDA::curand)
        install(TARGETS native DESTINATION .)
    """,
    "probe.c": "int main(void) { return (char)-1 > 0; }",
    "generate.c": """
        #include <stdio.h>
        int main(void) { printf("int table = %d;", (char)-1 > 0 ? 10 : 0); }
    """,
    "native.c": module("native", "NAMED + table + IS_UNSIGNED", "extern int table;"),
    "kernel.cu": """
        #include <curand.h>
        __global__ void kernel() {}
        void launch(int* version) { curandGetVersion(version); kernel<<<1, 1>>>(); }
    """,
}
MESON = {
    "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy"),
    "meson.build": """
        project('made', 'c')
        is_unsigned = meson.get_compiler('c').run('int main(void) { return (char)-1 > 0; }')
        named = host_machine.cpu_family() == 'aarch64' ? 10 : 0
        import('python').find_installation(pure: false).extension_module(
          'native', 'native.c', install: true,
          c_args: '-DFOUND=@0@'.format(named + is_unsigned.returncode()))
    """,
    "native.c": module("native", "FOUND"),
}


def existing(projects, files):
    project = projects.existing()
    project.write(files)
    return project


def test_setuptools_builds_both_platforms_and_each_sees_its_own(projects):
    head = """
        import pathlib, platform, subprocess
        assert subprocess.getoutput("uname -m") == platform.machine()
        pathlib.Path("found.h").write_text(f"#define FOUND {len(platform.machine())}")
    """
    project = existing(projects, c_project("made", "FOUND", head, '#include "found.h"'))
    check = asserting("made, platform", "made.answer() == len(platform.machine())")
    tested = project.test("--platform=x86_64,aarch64", check)
    assert NOT_REPLAYED not in tested.stderr
    assert not [unit for unit in recorded_units(project.path) if "LD_PRELOAD" in unit.variables]
    assert tested.verdicts == [("passed", ""), EMULATED]
    assert [machine_of(tested.wheel(platform=each)) for each in MACHINES] == list(MACHINES)


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cu126", "cu128", "cu130"])
def test_cmake_runs_its_probes_and_its_generator_as_aarch64(projects, config):
    check = asserting("native", "native.answer() == 111")
    tested = existing(projects, PROBING).test(ARM, f"--config={config}", "--arch=9.0", check)
    assert NOT_REPLAYED not in tested.stderr
    assert (tested.verdicts, tested.wheel().vendor_archs()) == ([EMULATED], {"sm_90"})


@pytest.mark.slow
@pytest.mark.parametrize("way", ["auto", "general"])
def test_meson_does_too_and_gives_the_same_bytes_from_two_folders(projects, way):
    check = asserting("native", "native.answer() == 11")
    tested = existing(projects, MESON).test(ARM, f"--way={way}", check)
    assert tested.verdicts == [EMULATED]
    again = existing(projects, MESON).build(ARM, f"--way={way}", "--", "--disk_cache=")
    assert again.wheel().bytes == tested.wheel().bytes


@pytest.mark.slow
def test_openmp_is_bundled_for_aarch64(projects):
    check = asserting("made.native", "made.native.answer() == 2")
    tested = existing(projects, CMAKE).test(ARM, "--config=cpu,cu124", "--arch=8.6", check)
    assert tested.verdicts == [EMULATED] * 2
    assert machine_of(tested.wheel(config="cpu"), "libgomp-") == "aarch64"


@pytest.mark.slow
def test_a_library_of_conda_is_aarch64s_and_is_bundled(projects):
    files = c_project("made", "png_access_version_number() > 10600", c_head="#include <png.h>")
    files["setup.py"] = files["setup.py"].replace("['m.c']", "['m.c'], libraries=['png']")
    tested = existing(projects, files).test(
        ARM, "--conda=libpng", asserting("made", "made.answer()")
    )
    assert tested.verdicts == [EMULATED]
    assert machine_of(tested.wheel(), "libpng.*-") == "aarch64"


@pytest.mark.slow
def test_a_cuda_extension_of_torch_loads_beside_the_torch_for_aarch64(projects):
    files = ATTENTION | {"setup.py": ATTENTION["setup.py"].replace("12.4", "13.0")}
    check = asserting("torch, attention._C", "attention._C.answer() == 42")
    tested = existing(projects, files).test(ARM, "--config=cu130", "--torch=2.11.0", check)
    assert NOT_REPLAYED not in tested.stderr
    assert (tested.verdicts, tested.wheel().vendor_archs()) == ([EMULATED], {"sm_80", "sm_90"})


@pytest.mark.slow
def test_a_build_that_computes_gets_the_whole_torch_for_aarch64(projects):
    head = """
        import pathlib, torch
        pathlib.Path("found.h").write_text(f"#define FOUND {int(torch.ones(42).sum())}")
    """
    project = existing(projects, c_project("made", "FOUND", head, '#include "found.h"'))
    tested = project.test(ARM, "--torch=2.5.0", asserting("made", "made.answer() == 42"))
    assert tested.verdicts == [EMULATED]
    project.run("lock", ARM, "--torch=2.5.0", "--python=3.11")
    assert "2.5.0 on aarch64" in (project.folder / "pytools.lock").read_text()


@pytest.mark.slow
def test_a_pure_project_gives_one_wheel_unless_it_holds_a_binary_for_the_host(projects):
    project = existing(projects, {"pyproject.toml": FLIT.format("made"), "made/__init__.py": ""})
    tested = project.test("--platform=x86_64,aarch64")
    assert tested.wheel(platform=None).name == "made-1.0-py3-none-any.whl"
    assert [detail.startswith(EMULATED[1]) for _, detail in tested.verdicts] == [False, True]
    link_library(project.folder / "made", "tool")
    assert "holds made/tool, built for x86_64" in project.build(ARM, expect=4).stderr


@pytest.mark.slow
def test_a_host_with_no_user_namespaces_can_cross_compile_too(projects):
    project = existing(projects, c_project("made"))
    project.command = (*bubblewrap("--disable-userns"), *PYTOOLS)
    tested = project.test(ARM, asserting("made", "made.answer() == 42"))
    assert "user namespaces" in tested.stderr
    assert tested.verdicts == [EMULATED]
