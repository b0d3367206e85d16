load("@gpuwheel//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension")

gpu_library(
    name = "handlers",
    srcs = ["csrc/rms_norm_cpu.cc"] + select({
        "@gpuwheel//:is_cuda": ["csrc/rms_norm_cuda.cc"],
        "//conditions:default": [],
    }),
    hdrs = ["csrc/rms_norm.h"],
    cuda_srcs = ["csrc/rms_norm.cu"],
    deps = ["@gpuwheel//:xla_ffi"],
)

# It only hands the handlers to Python, so one build serves every release since 3.10.
py_extension(
    name = "native",
    srcs = ["csrc/module.c"],
    abi3 = "3.10",
    defines = select({
        "@gpuwheel//:is_cuda": ["WITH_CUDA"],
        "//conditions:default": [],
    }),
    module = "xla_op._native",
    deps = [":handlers"],
)

gpu_wheel(
    name = "wheel",
    configs = [
        "cpu",
        "cu121",
        "cu124",
        "cu128",
        "cu130",
    ],
    pyproject = "pyproject.toml",
    deps = [
        "xla_op/__init__.py",
        ":native",
    ],
)
