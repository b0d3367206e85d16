"""A kernel file that includes torch/extension.h and registers an operator, under each vendor.

It tests Python's version, so it is compiled for the extension's Python.
"""

import shutil

import pytest

from support.environments import Environment
from support.sdks import sdk
from support.small_wheels import LOAD

pytestmark = pytest.mark.slow

# The first with the new string ABI, which SYCL needs.
TORCH = "2.7.0"

# The lock has no ROCm or XPU torch, so this takes the headers and libraries as any other library.
BUILD = """
cc_library(
    name = "torch",
    hdrs = glob(["torch/include/**/*", "torch/pybind11/**/*"]),
    includes = ["torch/include", "torch/include/torch/csrc/api/include", "torch/pybind11"],
    additional_linker_inputs = ["torch/lib/libc10.so", "torch/lib/libtorch_cpu.so"],
    linkopts = ["-Ltorch/lib", "-lc10", "-ltorch_cpu"],
)
cc_library(name = "thrust", hdrs = glob(["rocm/include/**/*"]), includes = ["rocm/include"])
gpu_library(
    name = "ops",
    cuda_srcs = ["op.cu"],
    hip_srcs = ["op.cu"],
    sycl_srcs = ["op.cc"],
    deps = [":torch"] + select({"@gpuwheel//:is_rocm": [":thrust"], "//conditions:default": []}),
)
py_extension(name = "native", module = "native", abi_suffix = False, srcs = ["use.cc"], deps = [":ops"])
"""  # noqa: E501
OPERATOR = """
    #include <torch/extension.h>
    template <class T> T twice(T x) { return x * 2; }
    template long twice<long>(long);
    long through_the_extension(long);
    static at::Tensor scale(const at::Tensor& x) {
      TORCH_CHECK(x.dim() == 1, "one dimension");
      return x * through_the_extension(PY_MINOR_VERSION);
    }
    TORCH_LIBRARY(shared, m) { m.def("scale", &scale); }
"""
USE = "template <class T> T twice(T);\nlong through_the_extension(long x) { return twice(x); }"
CUDA_KERNEL = "__global__ void kernel(int* x) { *x = 1; }"
SYCL_KERNEL = """
    #include <sycl/sycl.hpp>
    void launch(sycl::queue& queue, int* x) { queue.single_task([=] { *x = 1; }); }
"""


@pytest.fixture(scope="module")
def project(projects):
    made = projects.empty()
    (made.folder / "torch").symlink_to(sdk(f"torch-{TORCH}"))
    (made.folder / "rocm").symlink_to(sdk("rocm-library-headers"))
    sources = {"op.cu": OPERATOR + CUDA_KERNEL, "op.cc": OPERATOR + SYCL_KERNEL, "use.cc": USE}
    made.write({"BUILD": LOAD + BUILD, **sources})
    return made


@pytest.fixture(scope="module")
def with_torch(tmp_path_factory):
    made = Environment(tmp_path_factory.mktemp("torch") / "environment", "3.12")
    yield made.install(f"torch=={TORCH}", "numpy", "intel-sycl-rt")
    shutil.rmtree(made.folder)


@pytest.mark.parametrize(
    ("config", "mode"), [("cu124", "opt"), ("cu124", "dbg"), ("rocm6.1", "opt"), ("xpu", "opt")]
)
def test_the_operator_stays_registered(project, with_torch, config, mode):
    flags = ["--@gpuwheel//:python=3.12", "--@gpuwheel//:arch=9.0,gfx942", "-c", mode]
    project.run("bazel", "build", f"--config={config}", *flags, "//:native")
    found = project.run(
        "bazel", "cquery", f"--config={config}", *flags, "--output=files", "//:native"
    )
    library = with_torch.folder / "lib/python3.12/site-packages/native.so"
    library.unlink(missing_ok=True)
    shutil.copy(project.folder / found.stdout.split()[0], library)
    runtime = {"LD_LIBRARY_PATH": str(sdk("rocm6.1-runtime") / "lib")} if "rocm" in config else {}
    script = f"""
        import torch
        torch.ops.load_library("{library}")
        print(torch.ops.shared.scale(torch.ones(2)).tolist())
        try: torch.ops.shared.scale(torch.ones(2, 2))
        except RuntimeError as error: print(error)
    """
    assert with_torch.evaluate(script, **runtime) == "[24.0, 24.0]\none dimension"
