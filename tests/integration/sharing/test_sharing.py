"""One object for all Pythons, and for the torch releases of one string ABI."""

import re

import pytest

from support.environments import Environment
from support.small_wheels import EXTENSION, MODULE, PRINT_ANSWER, add_wheel

PYBIND11 = 'deps = ["@gpuwheel//:pybind11"]'

# As pybind11 leaves it: the object refers to Python, and the source has no name of its API.
DEAD_CODE = """
    void* new_dict(void) __asm__("PyDict_New");
    __attribute__((used)) static void* dead(void) { return new_dict(); }
"""
# All that must outlive its removal.
SURVIVORS = """
    #include <pybind11/pybind11.h>
    #include <stdexcept>
    #include <string>

    template <class T> T twice(T x) { return x < 0 ? throw std::range_error("caught") : x * 2; }
    template int twice<int>(int);
    template <class T> T depth(T n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }
    template long depth<long>(long);
    std::string registered;
    static int registration = (registered = "registered", 0);
    static const char entry[] __attribute__((used, section("my_entries"))) = "listed";
"""
SURVIVORS += DEAD_CODE
KERNELS = {
    "cuda": """
        template <class T> __global__ void fill(T* x) { *x = 7; }
        template __global__ void fill<int>(int*);
        int on_device() { return 7; }
    """,
    "sycl": """
        #include <sycl/sycl.hpp>
        int on_device() {
          sycl::queue queue;
          int* x = sycl::malloc_shared<int>(1, queue);
          queue.single_task([=] { *x = 7; }).wait();
          return *x;
        }
    """,
}
BINDING = """
    #include <pybind11/pybind11.h>
    template <class T> T twice(T);
    template <class T> T depth(T);
    extern std::string registered;
    extern const char __start_my_entries[];
    int on_device();
    PYBIND11_MODULE(small, m) {
      m.attr("answer") = pybind11::make_tuple(
          twice(21), depth(10L), registered, &__start_my_entries[0], on_device(), PY_MINOR_VERSION);
      m.def("twice", &twice<int>);
    }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "registration"),
    [
        ("cpu", None),
        ("cu124", "__cudaRegisterFunction"),
        ("rocm6.1", "__hipRegisterFunction"),
        ("xpu", "__sycl_register_lib"),
    ],
)
def test_what_is_live_survives_in_a_shared_object(project, tmp_path, config, registration):
    host = 'select({"@gpuwheel//:is_cpu": ["host.cc"], "//conditions:default": []})'
    sources = f'srcs = {host}, cuda_srcs = ["kernel.cu"], sycl_srcs = ["sycl.cc"]'
    files = {
        "host.cc": SURVIVORS + "int on_device() { return 7; }",
        "kernel.cu": SURVIVORS + KERNELS["cuda"],
        "sycl.cc": SURVIVORS + KERNELS["sycl"],
        "binding.cc": BINDING,
    }
    library = f'gpu_library(name = "lib", {sources}, {PYBIND11})\n'
    target = add_wheel(project, library, EXTENSION.replace("module.c", "binding.cc"), files=files)
    # Neither is the Python that libraries are compiled against.
    built = project.build(target, f"--config={config}", "--python=3.9,3.13", "--arch=9.0,gfx942")
    assert built.json["compiles"] == 1 + 2
    for python in ("3.9", "3.13"):
        wheel = built.wheel(python=python)
        environment = Environment(tmp_path / python, python).install_wheel(wheel)
        if config == "xpu":
            environment.offer_cpu_as_sycl_device()
        printed = environment.evaluate(
            f"{PRINT_ANSWER}\ntry: small.twice(-1)\nexcept ValueError as error: print(error)"
        )
        assert printed == f"(42, 55, 'registered', 'listed', 7, {python[2:]})\ncaught"
    if registration:
        assert wheel.vendor_archs() == set(wheel.entry["archs"])
        assert registration in wheel.readelf("--dyn-syms")
    if config in ("cu124", "rocm6.1"):
        assert "_Z4fillIiEvPT_" in wheel.readelf("--dyn-syms")


@pytest.mark.slow
def test_an_object_with_very_many_sections_keeps_its_symbols(project, environment):
    code = "#include <Python.h>\n" + "".join(f"int v{n} = 1;\n" for n in range(70_000))
    code += DEAD_CODE + 'const char* answer(void) { return "42"; }'
    wheel = project.build(add_wheel(project, files={"answer.c": code})).wheel()
    assert len(re.findall(r" v\d+$", wheel.readelf("--dyn-syms"), re.MULTILINE)) == 70_000
    assert "PyDict_New" not in wheel.readelf("--dyn-syms")
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


def test_mentions_and_unused_code_do_not_count(project, environment):
    code = """
        #include "pybind11/pybind11.h"
        namespace py = pybind11;
        // Not PY_VERSION_HEX.
        #ifdef _WIN32
        PyMODINIT_FUNC PyInit_small() { return nullptr; }
        #endif
        extern "C" const char* answer() { return INT_MAX ? "PY_VERSION_HEX" : ""; }
    """
    files = {
        "answer.cc": code,
        "unused.h": "PY_VERSION_HEX",
        "without_headers.c": "int PY_OFFSET;",
        "plain.s": ".data",
    }
    library = f'gpu_library(name = "lib", srcs = {list(files)}, {PYBIND11})\n'
    built = project.build(add_wheel(project, library, files=files), "--debug", "--python=3.9,3.11")
    assert built.json["compiles"] == 3 + 2
    wheel = built.wheel(python="3.11")
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "PY_VERSION_HEX"
    assert "PyErr_" not in wheel.readelf("--dyn-syms")


TORCH_FREE = 'gpu_library(name = "lib", srcs = ["answer.cc"], uses_torch = False{})\n'
WITH_TORCH = EXTENSION.replace('":lib"', '":lib", "@gpuwheel//:torch"')


@pytest.mark.slow
def test_a_library_free_of_torch_is_compiled_once_for_each_string_abi(project):
    answer = """
        #include <string>
        extern "C" const char* answer() { return _GLIBCXX_USE_CXX11_ABI ? "new abi" : "old abi"; }
    """
    files = {"answer.cc": answer, "module.c": MODULE}
    target = add_wheel(project, TORCH_FREE.format(""), WITH_TORCH, files=files)
    label = "--local-version={config}.torch{torch}"
    built = project.build(target, "--torch=2.4.0,2.5.0,2.7.0", label)
    assert built.json["compiles"] == 2 + 3
    for torch, text in {"2.4.0": b"old abi", "2.5.0": b"old abi", "2.7.0": b"new abi"}.items():
        assert text in b"".join(built.wheel(torch=torch).members.values())
    alone = project.build(target, "--torch=2.5.0", label, "--no-cache").wheel()
    assert alone.bytes == built.wheel(torch="2.5.0").bytes


@pytest.mark.parametrize(
    ("deps", "message"),
    [
        ("", "answer.cc refers to torch's at::get_num_threads()"),
        (', deps = [":between"]', "has `uses_torch = False`, but depends on @gpuwheel//:torch"),
    ],
)
def test_a_library_that_is_not_free_of_torch_is_refused(project, deps, message):
    code = "namespace at { int get_num_threads(); }\nint f() { return at::get_num_threads(); }"
    libraries = 'cc_library(name = "between", deps = ["@gpuwheel//:torch"])\n'
    target = add_wheel(
        project, libraries + TORCH_FREE.format(deps), WITH_TORCH, files={"answer.cc": code}
    )
    assert message in project.build(target, "--torch=2.5.0", expect=1).stderr
