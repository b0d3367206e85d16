"""The SDK as a project's own build expects it. rules/sandbox.bzl has the fields."""

load(":torch.bzl", "LIBRARY_FOLDERS")

visibility("private")

_HOME = "{root}/toolkit"

def _variables(archs):
    homes = {name: _HOME for name in ["HIP_PATH", "ROCM_HOME", "ROCM_PATH"]}
    lists = {name: ";".join(archs) for name in ["AMDGPU_TARGETS", "GPU_TARGETS", "PYTORCH_ROCM_ARCH"]}
    return homes | lists | {"FORCE_CUDA": "1", "HIP_PLATFORM": "amd", "USE_ROCM": "1"}

def _compiler(host, flags, archs):
    return {
        "debug_flags": host.debug_flags,
        "env": flags.env | {
            # Without this, `hipcc --version` looks for a GPU, and complains.
            "HCC_AMDGPU_TARGET": ",".join(archs),
            # Our SDKs lack the compiler-rt that hipcc asks for.
            "HIPCC_LINK_FLAGS_APPEND": "--rtlib=libgcc",
            "PATH": flags.env["PATH"] + ":$PATH",
        },
        "flags": host.clang_flags + host.flags + ["-isystem", _HOME + "/include"],
        "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
    }

def rocm_sandbox(config):
    parts = ["amdgcn", "bin", "include", "llvm", "share"]
    return struct(
        compiler = _compiler,
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = [["toolkit/" + part, "sdk/" + part] for part in parts] +
                 [["toolkit/lib", "sdk/lib" if config.vendor_layout else "sdk/runtime"]] +
                 [["toolkit/include", "library-headers/include" + folder] for folder in LIBRARY_FOLDERS],
        links = {},
        more_inputs = {},
        variables = lambda archs: _variables(archs) | {"ROCM_VERSION": config.version},
    )
