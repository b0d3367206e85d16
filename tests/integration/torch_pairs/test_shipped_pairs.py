"""Extensions for the pairs of torch and platform that PyTorch shipped."""

import re

import pytest

from gpuwheel.catalog.table import load_table
from support.native_code import symbols
from support.recordings import NOT_REPLAYED
from support.sdks import ROOT, sdk
from support.small_wheels import add_user

pytestmark = pytest.mark.slow

TABLE = load_table()
SETUP = """
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, {kind}

    extension = {kind}("ops", ["module.cc", "{source}"])
    commands = dict(build_ext=BuildExtension)
    setup(name="ops", version="1", ext_modules=[extension], cmdclass=commands)
"""
BINDING = """
#include <Python.h>
static PyModuleDef made = {PyModuleDef_HEAD_INIT, "ops"};
PyMODINIT_FUNC PyInit_ops() { return PyModule_Create(&made); }
"""
#: One small source, with what a kernel usually takes of torch.
KERNEL = """
    #include <ATen/core/TensorBase.h>
    #include <ATen/cuda/CUDAContext.h>
    __global__ void kernel(c10::Half* x) { *x = *x + 1; }
    void launch(c10::Half* x) { kernel<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(x); }
    const float* data(const at::TensorBase& x) { return x.const_data_ptr<float>(); }
"""
#: Each locked torch, with shipped platforms that between them cover every config.
PAIRS = {
    "2.1.0": "cu118",
    "2.3.0": "rocm5.7",
    "2.4.0": "cu121",
    "2.5.0": "rocm6.1",
    "2.6.0": "cu124",
    "2.7.0": "cu118",
    "2.8.0": "rocm6.4",
    "2.9.0": "cu129",
    "2.10.0": "cu130",
    "2.11.0": "cu128",
    "2.12.0": "cu132",
    "2.13.0": "cu126",
    "2.14.1": "rocm7.2",
}


def needed(wheel):
    return set(re.findall(r"\[lib((?:c10|torch|cud|amd|sycl).*)\]", wheel.readelf("--dynamic")))


def check_symbols(wheel, torch):
    """PyPI's libraries must define all that the extension takes of torch, but for HIP and XPU."""
    with wheel.extension() as path:
        wanted = {name for name in symbols("--undefined-only", path) if re.search("3c10|2at", name)}
    assert any("const_data_ptr" in name for name in wanted)
    lacking = wanted - symbols("--defined-only", *sdk(f"torch-{torch}").glob("lib/*.so"))
    assert [name for name in lacking if not re.search("3hip|3xpu", name)] == []


@pytest.fixture(scope="module")
def small(projects):
    made = projects.existing()
    made.write(
        {
            "setup.py": SETUP.format(kind="CUDAExtension", source="kernel.cu"),
            "module.cc": BINDING,
            "kernel.cu": KERNEL,
        }
    )
    return made


@pytest.mark.parametrize("torch", TABLE.releases["torch"])
def test_a_setup_py_builds_against_every_locked_torch(small, torch):
    config = PAIRS[torch]
    built = small.build(small.path, f"--config={config}", f"--torch={torch}", "--arch=8.0,gfx90a")
    assert "warning: PyTorch" not in built.stderr
    assert NOT_REPLAYED not in built.stderr
    assert "whole torch" not in built.stderr
    assert "-Wunused-command-line-argument" not in built.stderr
    wheel = built.wheel()
    assert wheel.vendor_archs() == {"sm_80" if config.startswith("cu") else "gfx90a"}
    check_symbols(wheel, torch)


def test_a_short_mask_for_half_is_refused_only_in_a_kernel(project):
    source = """
        #include <hip/hip_fp16.h>
        __device__ inline __half up(unsigned mask, __half x) { return __shfl_up_sync(mask, x, 1u); }
        __global__ void kernel(__half* x) { *x = SHUFFLE; }
        extern "C" const char* answer() { kernel<<<1, 1>>>(0); return 0; }
    """

    def build(shuffle, **expect):
        target = add_user(project, source.replace("SHUFFLE", shuffle), [], "hip")
        return project.build(target, "--config=rocm7.2", "--arch=gfx950", **expect)

    assert build("__shfl_up_sync(~0ull, *x, 1u)").wheel().vendor_archs() == {"gfx950"}
    assert "HIP takes a mask of 64 bits" in build("up(~0u, *x)", expect=1).stderr


def test_one_command_builds_the_example_for_all_three_vendors(projects):
    cells = ["--config=cu128,rocm7.2,xpu", "--torch=2.11", "--arch=9.0,gfx950"]
    built = projects.example("torch_op").test(*cells)
    assert {status for status, _ in built.verdicts} == {"not-tested"}
    expected = {
        "cu128": ("sm_90", {"c10_cuda.so", "cudart.so.12"}),
        "rocm7.2": ("gfx950", {"c10_hip.so", "torch_hip.so", "amdhip64.so.7"}),
        "xpu": ("spir64", {"c10_xpu.so", "torch_xpu.so", "sycl.so.8"}),
    }
    for config, (arch, libraries) in expected.items():
        wheel = built.wheel(config=config)
        assert wheel.vendor_archs() == {arch}
        assert needed(wheel) == libraries | {"c10.so", "torch_cpu.so"}
        check_symbols(wheel, "2.11.0")
        # With no runtime of its own among them, they resolve beside whatever torch pins.
        assert wheel.metadata.get_all("Requires-Dist") == ["torch==2.11.*"]
        assert f"/whl/{config}." in built.stderr


@pytest.mark.parametrize("archs", [["spir64"], ["pvc", "spir64"]], ids="+".join)
def test_a_sycl_extension_builds_unchanged(projects, archs):
    project, sources = projects.existing(), ROOT / "examples/torch_op/csrc"
    project.write(
        {
            "setup.py": SETUP.format(kind="SyclExtension", source="kernel.sycl"),
            "module.cc": (sources / "gated_silu.cc").read_text() + BINDING,
            "gated_silu.h": (sources / "gated_silu.h").read_text(),
            "kernel.sycl": (sources / "gated_silu_sycl.cc").read_text(),
        }
    )
    built = project.build(project.path, "--config=xpu", "--torch=2.11", f"--arch={archs[0]}")
    assert built.wheel().vendor_archs() == set(archs)
    assert {"c10_xpu.so", "sycl.so.8"} <= needed(built.wheel())
    check_symbols(built.wheel(), "2.11.0")
    refused = project.build(project.path, "--config=xpu", "--torch=2.14", expect=2).stderr
    assert "requires intel-sycl-rt 2026" in refused
