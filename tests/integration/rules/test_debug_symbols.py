"""`--debug-symbols`: a stripped, optimised wheel, whose addresses still lead to their lines."""

import re

import pytest

from support.marks import slow_except
from support.sdists import c_project
from support.sdks import binutil, run
from support.setup_projects import PYPROJECT, module
from support.small_wheels import EXTENSION, KERNEL, KERNEL_LIBRARY, add_wheel

#: `where` gives an address inside a function that is not exported, on this text's fourth line.
WHERE = """\
#ifndef __OPTIMIZE__
#error it must be optimised
#endif
__attribute__((noinline)) static void* hidden(void) { return (void*)&hidden; }
void* where(void) { return hidden(); }
const char* answer(void) { return "42"; }
"""
OFFSET_OF_WHERE = """
    import ctypes, {0}
    library = ctypes.CDLL({0}.__file__)
    library.where.restype = ctypes.c_void_p
    start = next(line for line in open("/proc/self/maps") if {0}.__file__ in line)
    print(hex(library.where() - int(start.partition("-")[0], 16)))
"""
CMAKE = {
    "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.24)
        project(made C CUDA)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        python_add_library(made MODULE m.c answer.c kernel.cu WITH_SOABI)
        target_link_options(made PRIVATE -Wl,-O1,-s)
        add_custom_command(TARGET made POST_BUILD COMMAND ${CMAKE_STRIP} $<TARGET_FILE:made>)
        install(TARGETS made DESTINATION .)
    """,
    "m.c": module("made", "1"),
    "kernel.cu": KERNEL,
}


def symbols_of(wheel, folder):
    """Returns the file that a debugger would take for the wheel's module, which is stripped."""
    assert not re.search(r"\.debug_|\.symtab", wheel.readelf("--sections"))
    build_id = re.search(r"Build ID: (\w+)", wheel.readelf("--notes"))[1]
    return folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"


def place_of(address, symbols):
    function, line = run(binutil("addr2line"), "-fse", symbols, address).split()[:2]
    return function, line


def place_of_symbol(name, symbols):
    return place_of(re.search(rf"(\w+) T {name}$", run(binutil("nm"), symbols), re.M)[1], symbols)


def test_an_address_in_the_installed_module_leads_to_its_line(project, environment, tmp_path):
    target = add_wheel(project, files={"answer.c": WHERE})
    wheel = project.build(target, f"--debug-symbols={tmp_path}/my symbols").wheel()
    address = environment.install_wheel(wheel).evaluate(OFFSET_OF_WHERE.format("small"))
    assert wheel.metadata["Version"] == "1.0+cpu"
    assert place_of(address, symbols_of(wheel, tmp_path / "my symbols")) == ("hidden", "answer.c:4")


@pytest.mark.parametrize("config", slow_except(["cu124", "rocm6.1", "rocm7.2", "xpu"], "cu124"))
def test_the_host_code_of_a_device_source_has_lines_too(project, tmp_path, config):
    sycl = """#include <sycl/sycl.hpp>
        void launch(float* x) { sycl::queue().single_task([=] { x[0] = 1; }); }"""
    target = add_wheel(project, KERNEL_LIBRARY, files={"sycl.cc": sycl})
    cell = [f"--config={config}", "--arch=9.0,gfx90a"]
    wheel = project.build(target, *cell, f"--debug-symbols={tmp_path}").wheel()
    _, line = place_of_symbol("_Z6launchPf", symbols_of(wheel, tmp_path))
    assert re.fullmatch(r"(kernel\.\w+|sycl\.cc):[23]", line)
    plain = project.build(target, *cell).wheel()
    assert wheel.vendor_archs() == plain.vendor_archs()
    assert len(wheel.bytes) < 1.05 * len(plain.bytes)


@pytest.mark.slow
def test_they_serve_aarch64_and_are_the_same_from_two_folders(projects, tmp_path):
    def build(folder):
        project = projects.example("softmax")
        cell = ["--config=cu124", "--arch=9.0", "--platform=aarch64", f"--debug-symbols={folder}"]
        wheel = project.build(*cell, "--", "--disk_cache=").wheel()
        return wheel.bytes, symbols_of(wheel, folder).read_bytes()

    assert build(tmp_path / "one") == build(tmp_path / "two")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "options"),
    [
        (c_project("made", sources=["m.c", "answer.c"]), ["--env=LDFLAGS=-s"]),
        (c_project("made", sources=["m.c", "answer.c"]), ["--way=general"]),
        (CMAKE, ["--config=cu124", "--arch=9.0"]),
    ],
    ids=["setuptools", "general", "cmake"],
)
def test_an_own_build_keeps_its_symbols_though_it_strips(
    projects, environment, tmp_path, files, options
):
    def build(*more):
        project = projects.existing()
        project.write(files | {"answer.c": WHERE})
        return project.build(*options, f"--debug-symbols={tmp_path}", *more).wheel()

    wheel = build()
    wheel.check_record()
    address = environment.install_wheel(wheel).evaluate(OFFSET_OF_WHERE.format("made"))
    assert place_of(address, symbols_of(wheel, tmp_path)) == ("hidden", "answer.c:4")
    assert build("--", "--disk_cache=").bytes == wheel.bytes


def test_a_binary_that_its_own_flag_strips_gets_a_warning(project, tmp_path):
    target = add_wheel(project, extension=EXTENSION.replace("deps", 'linkopts = ["-s"], deps'))
    assert "has no symbols to keep" in project.build(target, f"--debug-symbols={tmp_path}").stderr


def test_it_does_not_go_with_debug(project, tmp_path):
    refused = project.build(add_wheel(project), "--debug", f"--debug-symbols={tmp_path}", expect=2)
    assert "Give one of the two" in refused.stderr
