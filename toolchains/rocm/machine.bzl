"""The SDK as a project's own build expects it. toolchains/source/sandbox.bzl has the fields."""

load("//toolchains:catalog.bzl", "CONFIGS")

visibility("private")

_HOME = "{root}/toolkit"
_SDK = "{root}/inputs/sdk"

# Older translators write <hipblas.h>, with no folder.
_LIBRARY_FOLDERS = ["", "/hipblas", "/hiprand", "/hipsolver", "/hipsparse"]

def _variables(archs):
    homes = {name: _HOME for name in ["HIP_PATH", "ROCM_HOME", "ROCM_PATH"]}
    lists = {name: ";".join(archs) for name in ["AMDGPU_TARGETS", "GPU_TARGETS", "PYTORCH_ROCM_ARCH"]}
    return homes | lists | {"FORCE_CUDA": "1", "HIP_PLATFORM": "amd", "USE_ROCM": "1"}

def rocm_machine(ctx, driver):
    """Describes the SDK.

    Args:
      ctx: the toolchain rule's context.
      driver: a function from the SDK's folder to the `program`, `arguments` and `env` of hipcc.

    Returns:
      A struct.
    """
    config = CONFIGS[ctx.label.name]
    hipcc = driver(struct(path = _SDK))

    def compiler(host, archs):
        return {
            "arch_flags": ["--offload-arch=" + arch for arch in archs],
            "command": [_SDK + "/" + hipcc.program] + hipcc.arguments + ["--no-default-config", "--rocm-path=" + _SDK],
            "debug_flags": host.debug_flags,
            "env": hipcc.env | {
                # Without this, `hipcc --version` looks for a GPU, and complains.
                "HCC_AMDGPU_TARGET": ",".join(archs),
                # Our SDKs lack the compiler-rt that hipcc asks for.
                "HIPCC_LINK_FLAGS_APPEND": "--rtlib=libgcc",
                "PATH": hipcc.env["PATH"] + ":$PATH",
            },
            "flags": host.clang_flags + host.flags + ["-isystem", _HOME + "/include"],
            "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
            "object_flags": ["-cuid={id}"],
            "source_flags": ["-include", "{root}/inputs/half_shuffles.h", "-include", "{root}/inputs/stamp.h"],
        }

    parts = ["amdgcn", "bin", "include", "llvm", "share"]
    return struct(
        compiler = compiler,
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = [["toolkit/" + part, "sdk/" + part] for part in parts] +
                 [["toolkit/lib", "sdk/lib" if config.vendor_layout else "sdk/runtime"]] +
                 [["toolkit/include", "library-headers/include" + folder] for folder in _LIBRARY_FOLDERS],
        links = {},
        more_inputs = {"half_shuffles.h": ctx.file._half_shuffles},
        torch_libraries = ["c10_hip", "torch_hip"],
        torch_reports = {name: config.version + ".0" for name in ["hip", "rocm"]},
        variables = lambda archs: _variables(archs) | {"ROCM_VERSION": config.version},
    )
