"""Wheels for aarch64, from our rules."""

import re

import pytest

from support.emulated import EMULATED, asserting, machine_of
from support.libraries import link_library
from support.marks import slow_except
from support.sdks import ROOT
from support.small_wheels import EXTENSION, KERNEL_LIBRARY, add_wheel, vendor_libraries

ARM = "--platform=aarch64"
ANSWER = asserting("small", "small.answer == '42'")
CUDA_CONFIGS = ["cu124", "cu126", "cu128", "cu129", "cu130", "cu132"]
# It needs libstdc++'s newer functions, its exceptions, and libgcc's atomics.
CXX_LIBRARY = 'gpu_library(name = "lib", srcs = ["answer.cc"])\n'
CXX = """
    #include <atomic>
    #include <filesystem>
    #include <stdexcept>
    #include <thread>
    extern "C" const char* answer() {
      static std::string text;
      std::atomic<int> count{41};
      std::thread([&] { ++count; }).join();
      try { std::filesystem::file_size("/no such file"); }
      catch (const std::runtime_error&) { text = std::to_string(count); }
      return text.c_str();
    }
"""


@pytest.mark.parametrize("config", slow_except(["cpu", *CUDA_CONFIGS], "cu124"))
def test_each_config_gives_a_wheel_that_runs_under_the_emulator(project, config):
    library = KERNEL_LIBRARY.replace("answer.c", "answer.cc")
    target = add_wheel(project, library, files={"answer.cc": CXX})
    tested = project.test(target, ARM, f"--config={config}", "--arch=9.0", ANSWER)
    wheel = tested.wheel(platform="aarch64")
    assert tested.verdicts == [EMULATED]
    assert re.fullmatch(r"small-1.0\+\w+-cp311-cp311-(manylinux\w+_aarch64\.)+whl", wheel.name)
    assert wheel.payload == ["small.cpython-311-aarch64-linux-gnu.so"]
    assert machine_of(wheel) == "aarch64"
    # Grace runs with pages of 64 kB.
    assert set(re.findall(r"LOAD .* (\w+)$", wheel.readelf("--segments"), re.M)) == {"0x10000"}
    assert config == "cpu" or wheel.vendor_archs() == {"sm_90"}

    (verdict,) = project.run("verify", "--json", wheel.path).json["wheels"]
    assert verdict["binaries_read"]
    assert verdict["earned_tag"] in wheel.name


def test_a_cell_that_cannot_exist_is_skipped_with_its_reason(project):
    target = add_wheel(project, KERNEL_LIBRARY)
    cells = ["--config=cpu,cu121,rocm6.1", "--python=3.8,3.11", "--platform=x86_64,arm64"]
    planned = project.build(target, "--dry-run", *cells).json
    assert [
        (c["config"], c["python"]) for c in planned["wheels"] if c["platform"] == "aarch64"
    ] == [("cpu", "3.11")]
    assert {cell["reason"].partition(",")[0].partition(". ")[0] for cell in planned["skipped"]} == {
        "Python 3.8 is not locked for aarch64",
        "cu121 has no cross compiler for aarch64",
        "rocm6.1 has no cross compiler for aarch64",
    }


@pytest.mark.slow
def test_plain_bazel_gives_the_same_wheels_and_a_cc_library_sees_the_platform(projects):
    project = projects.empty()
    library = """
        cc_library(name = "lib", srcs = ["answer.c"], local_defines = select({
            "@platforms//cpu:aarch64": ["NAME=aarch64"], "@platforms//cpu:x86_64": ["NAME=x86_64"],
        }))
    """
    source = "#define S(x) #x\n#define T(x) S(x)\nconst char* answer(void) { return T(NAME); }"
    with (project.folder / "MODULE.bazel").open("a") as module:
        module.write('bazel_dep(name = "platforms", version = "0.0.10")\n')
    target = add_wheel(project, library, files={"answer.c": source})
    check = asserting("platform, small", "small.answer == platform.machine()")
    tested = project.test(target, "--platform=x86_64,aarch64", check)
    assert tested.verdicts == [("passed", ""), EMULATED]
    flags = ["--@gpuwheel//:platform=x86_64,aarch64", "--@gpuwheel//:python=3.11"]
    project.run("bazel", "build", target, *flags)
    folder = project.folder / "bazel-bin" / target[2:].replace(":", "/")
    assert {path.read_bytes() for path in folder.iterdir()} == {w.bytes for w in tested.wheels}


@pytest.mark.slow
def test_bazel_7_gives_the_same_wheel(projects):
    project = projects.example("softmax")
    cell = [ARM, "--config=cu124", "--arch=9.0"]
    expected = project.build(*cell).wheel().bytes
    project.write({".bazelversion": "7.7.1"})
    assert project.build(*cell).wheel().bytes == expected


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cpu", "cu126"])
def test_manylinux2014_and_abi3_hold_there_too(project, config):
    library = KERNEL_LIBRARY.replace("answer.c", "answer.cc")
    extension = EXTENSION.replace("deps", 'abi3 = "3.8", deps')
    target = add_wheel(project, library, extension, files={"answer.cc": CXX})
    cells = [ARM, f"--config={config}", "--manylinux=2014", "--python=3.9,3.13"]
    tested = project.test(target, *cells, ANSWER)
    assert "-cp38-abi3-manylinux2014_aarch64" in tested.wheel().name
    assert tested.verdicts == [EMULATED] * 2


@pytest.mark.slow
def test_every_locked_python_loads_its_wheel(project):
    tested = project.test(add_wheel(project), ARM, "--python=3.9,3.10,3.12,3.13,3.14,3.14t", ANSWER)
    assert tested.verdicts == [EMULATED] * 6


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cu128", "cu130"])
def test_relocatable_device_code_links(project, config):
    library = """
        gpu_library(
            name = "lib", srcs = ["answer.c"], cuda_srcs = ["a.cu", "b.cu"], cuda_copts = ["-dc"],
        )
    """
    files = {
        "a.cu": "__device__ int one() { return 1; }",
        "b.cu": "__device__ int one();\n__global__ void kernel(int* x) { *x = one(); }",
    }
    target = add_wheel(project, library, files=files)
    tested = project.test(target, ARM, f"--config={config}", "--arch=9.0", ANSWER)
    assert (tested.verdicts, tested.wheel().vendor_archs()) == ([EMULATED], {"sm_90"})


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cu128", "cu130"])
def test_a_vendor_library_is_linked_and_answers_under_the_emulator(project, config):
    source = """
        #include <curand.h>
        #include <string>
        extern "C" const char* answer() {
          int version = 0;
          return curandGetVersion(&version) == CURAND_STATUS_SUCCESS && version ? "42" : "";
        }
    """
    library = 'gpu_library(name = "lib", cuda_srcs = ["a.cu"], deps = ["@gpuwheel//:curand"])\n'
    target = add_wheel(project, library, files={"a.cu": source})
    tested = project.test(target, ARM, f"--config={config}", ANSWER)
    assert "libcurand.so.10" in vendor_libraries(tested.wheel())
    assert tested.verdicts == [EMULATED]


@pytest.mark.slow
def test_a_prebuilt_library_for_the_host_fails_the_audit(project):
    wheel = 'gpu_wheel(name = "wheel", pyproject = "pyproject.toml", deps = [":native", "own.so"])'
    target = add_wheel(project, wheel=wheel)
    link_library(project.folder / target[2:].partition(":")[0], "own.so")
    assert "holds own.so, built for x86_64" in project.build(target, ARM, expect=4).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "torch", "verdict"),
    [("cpu", "2.5.0", "passed"), ("cu128", "2.9.0", "not-tested"), ("cu130", "2.11.0", "passed")],
)
def test_the_torch_example_is_right_under_the_emulator(projects, config, torch, verdict):
    check = f"--test-command=python {ROOT}/tests/support/check_torch_op.py cpu"
    cell = [f"--config={config}", f"--torch={torch}", "--arch=9.0"]
    tested = projects.example("torch_op").test(ARM, *cell, check)
    assert [status for status, _ in tested.verdicts] == [verdict]
    assert machine_of(tested.wheel()) == "aarch64"
    assert config == "cpu" or tested.wheel().vendor_archs() == {"sm_90"}
