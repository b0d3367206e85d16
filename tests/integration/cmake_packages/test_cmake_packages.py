"""Unchanged builds find the SDKs' programs and CMake packages where their makers put them."""

import shutil

import pytest

from support.marks import slow_except
from support.recordings import NOT_REPLAYED
from support.small_wheels import KERNEL, MODULE, PRINT_ANSWER, vendor_libraries
from support.sycl import GEMM

PYPROJECT = """
    [build-system]
    requires = ["scikit-build-core"]
    build-backend = "scikit_build_core.build"
    [project]
    name = "small"
    version = "1"
"""
CMAKE = """
    cmake_minimum_required(VERSION 3.24)
    project(small C {languages})
    find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
    python_add_library(small MODULE module.c {source} WITH_SOABI)
    install(TARGETS small DESTINATION .)
"""
ANSWER = 'extern "C" const char* answer() { return "42"; }\n'
HIP = "#include <hip/hip_runtime.h>\n" + KERNEL + ANSWER
ROCMS = ["rocm5.7", "rocm6.1", "rocm6.4", "rocm7.2"]


@pytest.fixture(scope="module")
def build(projects):
    """Builds a module from one source, in a project whose Bazel server the tests share."""
    project = projects.existing()

    def run(languages, lines, name, source, *options, **expect):
        shutil.rmtree(project.folder)
        cmake = CMAKE.format(languages=languages, source=name) + lines
        files = {"CMakeLists.txt": cmake, "module.c": MODULE, "pyproject.toml": PYPROJECT}
        project.write(files | {name: source})
        built = project.build(project.path, *options, **expect)
        assert NOT_REPLAYED not in built.stderr
        return built

    return run


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cu124", "cu130"])
def test_cccl(build, config, environment):
    lines = "find_package(CCCL CONFIG REQUIRED)\ntarget_link_libraries(small PRIVATE CCCL::CCCL)"
    source = "#include <cuda/std/array>\n#include <thrust/version.h>\n" + KERNEL + ANSWER
    wheel = build("CXX CUDA", lines, "k.cu", source, f"--config={config}", "--arch=9.0").wheel()
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


@pytest.mark.slow
@pytest.mark.parametrize("config", ["cu118", "cu132"])
def test_cudas_libraries_are_found_by_cmake_and_by_a_bare_nvcc(build, config):
    lines = """
        find_package(CUDAToolkit REQUIRED)
        find_library(CUDNN cudnn REQUIRED)
        target_link_libraries(small PRIVATE CUDA::cufft CUDA::cublasLt CUDA::nvml ${CUDNN} nccl)
    """
    headers = "cublasLt cuda_profiler_api cudnn cufft nccl nvml nvtx3/nvToolsExt"
    source = "".join(f"#include <{name}.h>\n" for name in headers.split()) + KERNEL + ANSWER
    source += "int f(int* n) { return cufftGetVersion(n) + cudnnGetVersion() + ncclGetVersion(n); }"
    source += "int g() { return nvmlInit(); }"
    wheel = build("CXX CUDA", lines, "k.cu", source, f"--config={config}", "--arch=9.0").wheel()
    assert {"libcudnn.so.9", "libnccl.so.2", "libnvidia-ml.so.1"} < vendor_libraries(wheel)
    required = " ".join(wheel.metadata.get_all("Requires-Dist"))
    assert all(f"nvidia-{name}" in required for name in ("cudnn", "cufft", "nccl"))


@pytest.mark.parametrize("config", slow_except(ROCMS, "rocm7.2"))
def test_hip_as_a_language(build, config, environment):
    lines = f"""
        find_package(hip {config[4:]} REQUIRED)
        target_link_libraries(small PRIVATE hip::host)
    """
    wheel = build("CXX HIP", lines, "k.hip", HIP, f"--config={config}", "--arch=gfx90a").wheel()
    assert wheel.vendor_archs() == {"gfx90a"}
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


@pytest.mark.slow
@pytest.mark.parametrize("config", ["rocm6.1", "rocm7.2"])
@pytest.mark.parametrize("compiler", ["hipcc", "amdclang++"])
def test_hip_as_cxx_with_a_library(build, config, compiler):
    lines = """
        find_package(hip REQUIRED)
        find_package(hipblas 0.50 REQUIRED)
        find_package(hipcub REQUIRED)
        find_package(miopen QUIET)
        if(miopen_FOUND AND hip_VERSION VERSION_LESS 6.4)
          message(FATAL_ERROR "this config has no MIOpen")
        endif()
        target_link_libraries(small PRIVATE hip::device roc::hipblas hip::hipcub)
    """
    source = "#include <hipblas/hipblas.h>\nint f() { return hipblasCreate(0); }\n" + HIP
    options = [f"--config={config}", f"--env=CXX={compiler}"]
    wheel = build("CXX", lines, "k.cpp", source, *options, "--arch=gfx90a,gfx1100").wheel()
    assert wheel.vendor_archs() == {"gfx90a", "gfx1100"}
    assert {name.partition(".")[0] for name in vendor_libraries(wheel)} == {"libhipblas"}


@pytest.mark.slow
def test_torchs_package_sets_up_hip(build):
    lines = """
        find_package(Torch REQUIRED)
        find_package(Torch REQUIRED)
        set(facts ${PYTORCH_FOUND_HIP} ${ROCM_VERSION_DEV_INT} ${PYTORCH_ROCM_ARCH})
        if(NOT facts STREQUAL "TRUE;70200;gfx950")
          message(FATAL_ERROR "${facts}")
        endif()
        target_link_libraries(small PRIVATE ${TORCH_LIBRARIES})
    """
    source = f"""
        #include <c10/hip/HIPStream.h>
        #include <hipblas/hipblas.h>
        static_assert(USE_ROCM && __HIP_NO_HALF_OPERATORS__ && TORCH_HIP_VERSION == 702);
        int f() {{ return hipblasSetStream(0, c10::hip::getCurrentHIPStream()); }}
        {HIP}
    """
    options = ["--config=rocm7.2", "--torch=2.11", "--arch=gfx950"]
    undeclared = build("CXX HIP", lines, "k.hip", source, *options, expect=1).stderr
    assert "Add torch to `build-requires`" in undeclared
    wheel = build("CXX HIP", lines, "k.hip", source, *options, "--build-requires=torch").wheel()
    assert wheel.vendor_archs() == {"gfx950"}
    assert all(f"[lib{name}.so" in wheel.readelf("--dynamic") for name in ("c10_hip", "hipblas"))


@pytest.mark.slow
def test_torchs_package_sets_up_sycl(build):
    lines = """
        find_package(Torch REQUIRED)
        find_package(Torch REQUIRED)
        if(NOT PYTORCH_FOUND_XPU OR NOT SYCL_COMPILER_VERSION EQUAL 20250302)
          message(FATAL_ERROR "no XPU")
        endif()
        target_link_libraries(small PRIVATE ${TORCH_LIBRARIES})
    """
    source = "#include <c10/xpu/XPUStream.h>\n" + ANSWER
    source += "void f() { c10::xpu::getCurrentXPUStream().queue().wait(); }\n"
    options = ["--config=xpu", "--torch=2.11", "--build-requires=torch"]
    wheel = build("CXX", lines, "host.cpp", source, *options).wheel()
    assert all(f"[lib{name}.so" in wheel.readelf("--dynamic") for name in ("c10_xpu", "sycl"))


@pytest.mark.slow
def test_intel_sycl_with_icx_opencl_and_onemkl(build, environment):
    lines = """
        find_package(IntelSYCL REQUIRED)
        find_package(OpenCL REQUIRED)
        find_package(MKL REQUIRED)
        add_sycl_to_target(TARGET small SOURCES gemm.cpp)
        target_link_libraries(small PRIVATE MKL::MKL_SYCL::BLAS OpenCL::OpenCL)
    """
    options = ["--config=xpu", "--env=CC=icx", "--env=CXX=icpx"]
    wheel = build("CXX", lines, "gemm.cpp", GEMM, *options).wheel()
    environment.install_wheel(wheel).offer_cpu_as_sycl_device()
    assert environment.evaluate(PRINT_ANSWER) == "19 22 43 50"
    shutil.rmtree(environment.folder)
