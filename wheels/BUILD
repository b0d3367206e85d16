load("//:defs.bzl", "gpu_library", "gpu_wheel", "py_extension", "repacked_wheel", "source_wheel", "wheel_bundle")

# sphericart 2.0.4: upstream's CPU and SYCL sources, under a small binding of ours.

gpu_library(
    name = "sphericart",
    srcs = ["@sphericart//:cpu_sources"],
    hdrs = ["sphericart_sycl/on_device.h"],
    sycl_copts = ["-fsycl-device-code-split=per_kernel"],
    sycl_srcs = [
        "sphericart_sycl/on_device.cc",
        "@sphericart//:sycl_sources",
    ],
    tags = ["manual"],
    deps = ["@sphericart//:headers"],
)

py_extension(
    name = "sphericart_native",
    srcs = ["sphericart_sycl/bindings.cc"],
    module = "sphericart_sycl._native",
    tags = ["manual"],
    deps = [
        ":sphericart",
        "//:pybind11",
    ],
)

gpu_wheel(
    name = "sphericart_sycl",
    configs = ["xpu"],
    metadata_files = ["@sphericart//:licences"],
    pyproject = "sphericart_sycl/pyproject.toml",
    deps = [
        "sphericart_sycl/src/sphericart_sycl/__init__.py",
        ":sphericart_native",
    ],
)

# exllamav2 0.0.11, unpatched. Upstream's wheel holds these sources, and compiles them on first use.

gpu_library(
    name = "exllamav2_kernels",
    srcs = ["@exllamav2//:host_sources"],
    copts = ["-O3"],
    cuda_copts = ["-O3"],
    cuda_srcs = ["@exllamav2//:cuda_sources"],
    hip_copts = [
        "-O3",
        "-DHIPBLAS_USE_HIP_HALF",
    ],
    tags = ["manual"],
    deps = [
        "//:cublas",
        "//:curand",
        "//:torch",
        "@exllamav2//:headers",
    ],
)

py_extension(
    name = "exllamav2_native",
    srcs = ["@exllamav2//:exllamav2/exllamav2_ext/ext.cpp"],
    copts = ["-O3"],
    module = "exllamav2_ext",
    tags = ["manual"],
    deps = [":exllamav2_kernels"],
)

gpu_wheel(
    name = "exllamav2",
    configs = [
        "cu124",
        "rocm6.1",
        "rocm7.2",
    ],
    metadata_files = ["@exllamav2//:LICENSE"],
    pyproject = "exllamav2/pyproject.toml",
    tags = ["manual"],
    version_file = "@exllamav2//:exllamav2/version.py",
    deps = [
        ":exllamav2_native",
        "@exllamav2//:python_sources",
    ],
)

# Triton 3.1.0 for ROCm. It has no source distribution, so libtriton is upstream's binary.

py_extension(
    name = "triton_hip_utils",
    srcs = ["triton_rocm/hip_utils.c"],
    module = "triton.backends.amd.hip_utils",
    tags = ["manual"],
    deps = ["@triton_rocm//:driver_source"],
)

repacked_wheel(
    name = "triton_rocm",
    add = {
        "@triton_rocm//:bin/lld": "triton/backends/amd/llvm/bin/ld.lld",
        "@triton_rocm//:lib/libamdhip64.so.6": "triton/backends/amd/lib/libamdhip64.so",
    },
    # Upstream imports it without requiring it.
    add_requirements = ["setuptools"],
    bundle = ["@triton_rocm//:libraries"],
    configs = ["rocm6.1"],
    distribution = "pytorch-triton-rocm",
    drop = [
        "*.dist-info/top_level.txt",
        "triton/backends/amd/driver.c",
        "triton/backends/nvidia",
        # These make and link C sources for CUDA alone.
        "triton/tools/compile.*",
        "triton/tools/link.py",
    ],
    extensions = [":triton_hip_utils"],
    license_files = ["@triton_rocm//:licences"],
    patches = ["triton_rocm/driver.patch"],
    tags = ["manual"],
    upstream = "triton==3.1.0",
)

# torch-scatter 2.1.2, unpatched. A CUDA build is upstream's FORCE_ONLY_CUDA=1: its four
# `_cuda` libraries hold the CPU kernels too.

SCATTER_OPERATORS = [
    "scatter",
    "segment_coo",
    "segment_csr",
]

SCATTER_LIBRARIES = SCATTER_OPERATORS + ["version"]

[
    gpu_library(
        name = "torch_scatter_" + name,
        srcs = ["@torch_scatter//:csrc/%s.cpp" % name] + (
            ["@torch_scatter//:csrc/cpu/%s_cpu.cpp" % name] if name in SCATTER_OPERATORS else []
        ),
        # As upstream, link no OpenMP runtime: torch has loaded its own.
        copts = [
            "-O3",
            "-DAT_PARALLEL_OPENMP",
            "-fopenmp",
        ],
        cuda_copts = ["-O3"],
        cuda_srcs = ["@torch_scatter//:csrc/cuda/%s_cuda.cu" % name] if name in SCATTER_OPERATORS else [],
        # With these two, as upstream defines them, every source includes Python.h.
        defines = [
            "TORCH_API_INCLUDE_EXTENSION_H",
            "WITH_PYTHON",
        ] + select({
            "//:is_cuda": ["WITH_CUDA"],
            "//conditions:default": [],
        }),
        tags = ["manual"],
        deps = [
            "//:torch",
            "@torch_scatter//:headers",
        ],
    )
    for name in SCATTER_LIBRARIES
]

[
    py_extension(
        name = "torch_scatter_%s_native" % name,
        abi_suffix = False,
        module = "torch_scatter._" + name + select({
            "//:is_cuda": "_cuda",
            "//conditions:default": "_cpu",
        }),
        tags = ["manual"],
        deps = [":torch_scatter_" + name],
    )
    for name in SCATTER_LIBRARIES
]

gpu_wheel(
    name = "torch_scatter",
    configs = [
        "cpu",
        "cu121",
        "cu124",
        "cu128",
        "cu130",
    ],
    metadata_files = ["@torch_scatter//:readme_and_licence"],
    pyproject = "torch_scatter/pyproject.toml",
    tags = ["manual"],
    deps = ["@torch_scatter//:python_sources"] + [":torch_scatter_%s_native" % name for name in SCATTER_LIBRARIES],
)

# A stack for Intel GPUs, all unpatched. torch_stack/ has the pin files. torchvision and torchaudio have
# no SYCL code, so they are `+cpu` in either bundle.

IMAGE_LIBRARIES = [
    "libjpeg-turbo",
    "libpng",
    "libwebp",
]

source_wheel(
    name = "torchvision",
    srcs = ["@torchvision"],
    conda = IMAGE_LIBRARIES,
    configs = ["cpu"],
    env = {"BUILD_VERSION": "0.21.0"},
    tags = ["manual"],
    deps = ["//:torch"],
)

source_wheel(
    name = "torchaudio",
    srcs = ["@torchaudio"],
    configs = ["cpu"],
    env = {
        # Its build would download these two.
        "BUILD_SOX": "0",
        "USE_FFMPEG": "0",
        "BUILD_VERSION": "2.6.0",
    },
    tags = ["manual"],
    deps = ["//:torch"],
)

PURE_PROJECTS = [
    "timm",
    "torchtext",
    "transformers",
]

[
    source_wheel(
        name = name,
        srcs = ["@" + name],
        pure = True,
        tags = ["manual"],
    )
    for name in PURE_PROJECTS
]

wheel_bundle(
    name = "torch_stack",
    # do not sort
    configs = [
        "xpu",
        "cpu",
    ],
    tags = ["manual"],
    torch = "2.6.0",
    wheels = [
        ":torchaudio",
        ":torchvision",
    ] + [":" + name for name in PURE_PROJECTS] + select({
        "//:is_sycl": [
            ":sphericart_sycl",
            "@triton_xpu",
        ],
        "//conditions:default": [],
    }),
)

# PyTorch 2.6.0 for the CPU, unpatched. docs/how-to/build-torch.md says what it lacks.

TORCH_PARTS_OFF = [
    "CUDA",
    "DISTRIBUTED",
    "FBGEMM",
    "ITT",
    "KINETO",
    "MKLDNN",
    "NNPACK",
    "NUMA",
    "PYTORCH_QNNPACK",
    "ROCM",
    "XNNPACK",
    "XPU",
]

source_wheel(
    name = "torch",
    srcs = ["@torch_source"],
    # CMake 4 refuses the oldest of its submodules.
    build_requires = ["cmake<4"],
    conda = [
        "cpp-httplib 0.18.*",
        "eigen 3.4.*",
        "flatbuffers 23.3.3.*",
        "libopentelemetry-cpp-headers 1.14.*",
        "libprotobuf 3.21.*",
        "nlohmann_json 3.11.*",
        "openblas 0.3.28.*",
        "sleef 3.6.*",
    ],
    configs = ["cpu"],
    env = {"USE_" + part: "0" for part in TORCH_PARTS_OFF} | {
        "BLAS": "OpenBLAS",
        "BUILD_CUSTOM_PROTOBUF": "0",
        "BUILD_TEST": "0",
        # The answer to its probe for AVX-512, for which it has no switch.
        "CMAKE_ARGS": "-DCXX_HAS_AVX512_2=OFF",
        "PYTORCH_BUILD_NUMBER": "1",
        "PYTORCH_BUILD_VERSION": "2.6.0",
        "USE_SYSTEM_EIGEN_INSTALL": "1",
        # With any value, setup.py does not look for the submodules.
        "USE_SYSTEM_LIBS": "0",
        "USE_SYSTEM_SLEEF": "1",
    },
    tags = ["manual"],
)

source_wheel(
    name = "torchvision_for_our_torch",
    srcs = ["@torchvision"],
    conda = IMAGE_LIBRARIES,
    configs = ["cpu"],
    env = {"BUILD_VERSION": "0.21.0"},
    tags = ["manual"],
    torch = ":torch",
)

wheel_bundle(
    name = "torch_from_source",
    configs = ["cpu"],
    tags = ["manual"],
    wheels = [":torchvision_for_our_torch"],
)
