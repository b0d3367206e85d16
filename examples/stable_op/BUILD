load("@gpuwheel//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension")

gpu_library(
    name = "ops",
    srcs = [
        "csrc/swish.cc",
        "csrc/swish.h",
    ],
    cuda_copts = ["-DUSE_CUDA"],  # torch declares its C functions for CUDA only under this macro.
    cuda_srcs = ["csrc/swish_cuda.cu"],
    deps = ["@gpuwheel//:torch"],
)

py_extension(
    name = "native",
    abi3 = "3.10",
    abi_suffix = False,
    module = "stable_op._ops",
    deps = [":ops"],
)

gpu_wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    stable_torch = "2.10",
    deps = [
        "stable_op/__init__.py",
        ":native",
    ],
)
