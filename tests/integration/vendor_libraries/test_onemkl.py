"""oneMKL and OpenCL, whose calls really run, on the CPU."""

import shutil

import pytest

from support.small_wheels import PRINT_ANSWER, add_user
from support.sycl import GEMM, TORCH_2_11_PINS

pytestmark = pytest.mark.slow


def test_a_gemm_runs_from_an_installed_wheel_beside_torchs_pins(project, environment):
    wheel = project.build(add_user(project, GEMM, ["onemkl"], "sycl"), "--config=xpu").wheel()
    assert project.run("verify", wheel.path, "--json").json["wheels"][0]["faults"] == []
    environment.install_wheel(wheel, *TORCH_2_11_PINS).offer_cpu_as_sycl_device()
    assert environment.evaluate(PRINT_ANSWER) == "19 22 43 50"
    shutil.rmtree(environment.folder)


def test_opencl_finds_the_cpu(project, environment):
    source = """
        #include <CL/cl.h>
        #include <sycl/sycl.hpp>
        void launch(sycl::queue& queue) { queue.single_task([] {}); }
        extern "C" const char* answer() {
          cl_uint count = 0;
          return clGetPlatformIDs(0, 0, &count) || !count ? "none" : "found";
        }
    """
    wheel = project.build(add_user(project, source, ["opencl"], "sycl"), "--config=xpu").wheel()
    assert "[libOpenCL.so.1]" in wheel.readelf("--dynamic")
    environment.install_wheel(wheel).offer_cpu_as_sycl_device()
    assert environment.evaluate(PRINT_ANSWER) == "found"
