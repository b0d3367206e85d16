"""cuDNN, NCCL and the other libraries of NVIDIA's, under every CUDA config."""

import re
import shutil

import pytest

from gpuwheel.catalog.table import load_table
from support.small_wheels import KERNEL, PRINT_ANSWER, add_user, vendor_libraries

pytestmark = pytest.mark.slow

CONFIGS = {name: each for name, each in load_table().configs.items() if each.vendor == "cuda"}

USES_ALL = """
    #include <cublasLt.h>
    #include <cublas_v2.h>
    #include <cuda.h>
    #include <cuda_profiler_api.h>
    #include <cudnn.h>
    #include <cufft.h>
    #include <curand.h>
    #include <cusolverDn.h>
    #include <cusparse.h>
    #include <cute/layout.hpp>
    #include <cutlass/util/exceptions.h>
    #include <nccl.h>
    #include <nvml.h>
    #include <nvrtc.h>
    #include <nvtx3/nvToolsExt.h>
    static_assert(decltype(cute::size(cute::Shape<cute::_2, cute::_4>{}))::value == 8, "");
    int use(int* n) {
      nvtxRangePushA("use");
      return cublasLtGetVersion() + cublasCreate(0) + cuInit(0) + cudaProfilerStart() +
             cudnnGetVersion() + cufftGetVersion(n) + curandGetVersion(n) + cusolverDnCreate(0) +
             cusparseCreate(0) + ncclGetVersion(n) + nvmlInit() + nvrtcVersion(n, n);
    }
    extern "C" const char* answer() { return "42"; }
"""
VERSIONS = """
    #include <cublasLt.h>
    #include <cudnn.h>
    #include <cufft.h>
    #include <cusolverDn.h>
    #include <nccl.h>
    #include <nvtx3/nvToolsExt.h>
    #include <cstdio>
    extern "C" const char* answer() {
      static char text[64];
      int fft = 0, solver = 0, nccl = 0;
      nvtxRangePushA("answer");
      cufftGetProperty(MAJOR_VERSION, &fft);
      cusolverGetProperty(MAJOR_VERSION, &solver);
      ncclGetVersion(&nccl);
      snprintf(text, sizeof text, "%zu %zu %d %d %d", cublasLtGetVersion() / 10000,
               cudnnGetVersion() / 10000, fft, solver, nccl / 10000);
      return text;
    }
"""


@pytest.mark.parametrize("config", CONFIGS)
def test_every_library_compiles_and_links(project, config):
    target = add_user(project, USES_ALL + KERNEL, CONFIGS[config].libraries)
    wheel = project.build(target, f"--config={config}", "--arch=8.0").wheel()
    names = "cublas cublasLt cuda cudart cudnn cufft curand cusolver cusparse nccl nvidia-ml nvrtc"
    linked = {re.match(r"lib([\w-]+)", each)[1] for each in vendor_libraries(wheel)}
    assert linked == set(names.split())
    assert "cudnnGetVersion@libcudnn.so.9" in wheel.readelf("--dyn-syms")
    assert project.run("verify", wheel.path, "--json").json["wheels"][0]["faults"] == []


@pytest.mark.parametrize(
    ("config", "majors"),
    [("cu118", "11 9 10 11 2"), ("cu126", "12 9 11 11 2"), ("cu132", "13 9 12 12 2")],
)
def test_they_load_from_the_packages_that_the_wheel_requires(project, environment, config, majors):
    names = ["cublaslt", "cudnn", "cufft", "cusolver", "nccl", "nvtx"]
    target = add_user(project, VERSIONS + KERNEL, names)
    wheel = project.build(target, f"--config={config}", "--arch=8.0").wheel()
    try:
        assert environment.install_wheel(wheel, "--no-cache").evaluate(PRINT_ANSWER) == majors
    finally:
        shutil.rmtree(environment.folder)


def test_cudnn_is_refused_beside_a_torch_that_brings_version_8(project):
    target = add_user(project, KERNEL, ["cudnn", "torch"])
    refused = project.build(target, "--config=cu121", "--torch=2.1.0", expect=1).stderr
    assert "Build for torch 2.4 or newer" in refused


@pytest.mark.parametrize(("torch", "code"), [("2.9.0", 22707), ("2.11.0", 22809)])
def test_a_torch_extension_gets_the_nccl_that_its_torch_brings(project, torch, code):
    source = f"#include <nccl.h>\nstatic_assert(NCCL_VERSION_CODE == {code});\n"
    source += 'extern "C" const char* answer() { return ""; }'
    target = add_user(project, source + KERNEL, ["nccl", "torch"])
    built = project.build(target, "--config=cu130", f"--torch={torch}", "--arch=8.0")
    assert built.wheel().vendor_archs() == {"sm_80"}
