load("@gpuwheel//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension")

# Compiled once for all Pythons.
gpu_library(
    name = "kernels",
    srcs = ["csrc/softmax_host.cc"] + select({
        "@gpuwheel//:is_cpu": ["csrc/no_accelerator.cc"],
        "//conditions:default": [],
    }),
    hdrs = ["csrc/softmax.h"],
    cuda_srcs = ["csrc/softmax.cu"],  # For nvcc, and translated for hipcc.
    sycl_srcs = ["csrc/softmax_sycl.cc"],
)

# Compiled for each Python.
py_extension(
    name = "native",
    srcs = ["csrc/bindings.cc"],
    module = "gpu_softmax._native",
    deps = [
        ":kernels",
        "@gpuwheel//:pybind11",
    ],
)

filegroup(
    name = "python_sources",
    srcs = glob(["src/**/*.py"]),
)

gpu_wheel(
    name = "wheel",
    pyproject = "pyproject.toml",
    deps = [
        ":native",
        ":python_sources",
    ],
)
