"""A ROCm extension against a libc10_hip.so that is built from torch 2.6.0's own source.

This checks the names that gpuwheel's derived headers lead to. It is not PyTorch's ROCm build.
"""

import shutil
import sys

import pytest

from gpuwheel.catalog.catalog import Catalog
from support.environments import Environment
from support.native_code import symbols
from support.sdks import ROOT, binutil, run, sdk

pytestmark = pytest.mark.slow

TRANSLATE = """
import os, sys
sys.path.insert(0, sys.argv[1])
from hipify.hipify_python import hipify
here = os.getcwd()
hipify(here, output_directory=here, includes=[here + "/c10/cuda/*"], hip_clang_launch=True)
"""
USE = """
    import ctypes, torch, torch_op
    print(torch_op.gated_silu(torch.zeros(2), torch.ones(2)).tolist())
    print(torch._C._dispatch_has_kernel_for_dispatch_key("torch_op::gated_silu", "CUDA"))
    count = ctypes.CDLL("libc10_hip.so")._ZN3c103hip12device_countEv
    count.restype = ctypes.c_int8
    print(count() >= 0)
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    folder = shutil.copytree(sdk("torch-hip-sources"), tmp_path_factory.mktemp("torch") / "source")
    torch, rocm = sdk("torch-2.6.0"), sdk("rocm6.4")
    run(sys.executable, "-B", "-c", TRANSLATE, torch / "utils", cwd=folder)
    (folder / "c10/hip/impl/hip_cmake_macros.h").write_text("#define C10_HIP_BUILD_SHARED_LIBS\n")
    abi = int(Catalog.load(ROOT).torches["2.6.0"].cxx11_abi)
    macros = f"_GLIBCXX_USE_CXX11_ABI={abi} USE_ROCM __HIP_PLATFORM_AMD__ ROCM_VERSION=60403"
    flags = ["-std=c++17", "-shared", "-fPIC", "-fvisibility=hidden", "-DTORCH_HIP_VERSION=604"]
    flags += [*(f"-D{macro}" for macro in macros.split()), "-Wl,--no-undefined", "-pthread"]
    flags += ["-I.", "-Iaten/src", f"-I{torch}/include", f"-I{rocm}/include"]
    links = ["-L.", f"-L{torch}/lib", f"-L{rocm}/lib", "-lc10", "-lamdhip64", "-ldl"]

    def link(name, *sources):
        own = [f"-Wl,-soname,{name}", "-o", name]
        run(binutil("g++"), *flags, *own, *sources, *links, cwd=folder)

    c10 = [*folder.glob("c10/hip/*.cpp"), "c10/hip/impl/HIPGuardImpl.cpp"]
    link("libc10_hip.so", "-DC10_HIP_BUILD_MAIN_LIB", *c10)
    # Every use of the device guard needs this one file of torch_hip.
    allocator = "aten/src/ATen/hip/impl/HIPCachingAllocatorMasqueradingAsCUDA.cpp"
    link("libtorch_hip.so", "-fvisibility=default", allocator, "-lc10_hip")
    return folder


def test_the_extension_has_no_undefined_symbol_and_loads(projects, libraries, tmp_path):
    cell = ["--config=rocm6.4", "--torch=2.6.0", "--arch=gfx942"]
    wheel = projects.example("torch_op").build(*cell).wheel()
    with wheel.extension() as path:
        # The linker gives a version to what it finds in the C and C++ runtimes, and in HIP's.
        wanted = {name for name in symbols("--undefined-only", path) if "@" not in name}
    wanted -= symbols("--defined-only", *sdk("torch-2.6.0").glob("lib/lib*[0u].so"))
    assert any("getCurrentHIPStream" in name for name in wanted)
    assert wanted - symbols("--defined-only", *libraries.glob("*.so")) == set()

    environment = Environment(tmp_path / "environment")
    try:
        environment.install_wheel(wheel, "torch==2.6.0", "numpy", "--no-cache")
        environment.variables["LD_LIBRARY_PATH"] += f":{libraries}"
        assert environment.evaluate(USE).splitlines() == ["[0.0, 0.0]", "True", "True"]
    finally:
        shutil.rmtree(environment.folder)
