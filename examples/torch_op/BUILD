load("@gpuwheel//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension")

gpu_library(
    name = "ops",
    srcs = [
        "csrc/gated_silu.cc",
        "csrc/gated_silu.h",
    ],
    cuda_srcs = ["csrc/gated_silu.cu"],  # For nvcc, and translated for hipcc.
    sycl_srcs = ["csrc/gated_silu_sycl.cc"],
    deps = ["@gpuwheel//:torch"],
)

# The operator registers itself with torch, so there is no binding to compile for each Python.
py_extension(
    name = "native",
    abi_suffix = False,
    module = "torch_op._ops",
    deps = [":ops"],
)

gpu_wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    version_file = "torch_op/__init__.py",
    deps = [
        "torch_op/__init__.py",
        ":native",
    ],
)
