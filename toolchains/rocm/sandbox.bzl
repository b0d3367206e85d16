"""The SDK as a project's own build expects it. rules/sandbox.bzl has the fields."""

load(":flags.bzl", "clang_of", "clang_paths", "has_perl_hipcc")
load(":torch.bzl", "LIBRARY_FOLDERS")

visibility("private")

_HOME = "{root}/toolkit"
_PROGRAMS = ["{root}/inputs/tools/bin/python", "-ISB", "{root}/inputs/programs.py"]
_CMAKE_PACKAGES = [
    "hipblas",
    "hipblas-common",
    "hipblaslt",
    "hipcub",
    "hipfft",
    "hiprand",
    "hiprtc",
    "hipsolver",
    "hipsparse",
    "miopen",
    "rccl",
    "rocblas",
    "rocprim",
    "rocthrust",
]

# AMD's clang copes with this flag. Upstream's, since 18, inlines before it simplifies, and then all
# but hangs in a kernel of Composable Kernel (llvm/llvm-project#86332). Without it, it inlines later.
_NO_EARLY_INLINING = {"-amdgpu-early-inline-all=true": "-amdgpu-early-inline-all=false"}

def _variables(config, archs):
    homes = {name: _HOME for name in ["HIP_PATH", "ROCM_HOME", "ROCM_PATH"]}
    lists = {name: ";".join(archs) for name in ["AMDGPU_TARGETS", "GPU_TARGETS", "PYTORCH_ROCM_ARCH"]}
    return homes | lists | {
        "FORCE_CUDA": "1",
        "HIPCXX": _HOME + "/bin/amdclang++",
        "HIP_PLATFORM": "amd",
        "ROCM_VERSION": config.version,
        "USE_ROCM": "1",
    }

def _compilers(config, host, flags, archs):
    clang = "{root}/inputs/sdk/" + clang_of(config)
    shared = {
        "debug_flags": host.debug_flags,
        "env": flags.env | {
            # Without this, `hipcc --version` looks for a GPU, and complains.
            "HCC_AMDGPU_TARGET": ",".join(archs),
            # Our SDKs lack the compiler-rt that hipcc asks for.
            "HIPCC_LINK_FLAGS_APPEND": "--rtlib=libgcc",
            "PATH": flags.env["PATH"] + ":$PATH",
        },
        "flags": host.clang_flags + host.flags + flags.always + ["-isystem", _HOME + "/include"],
        "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
        "replacements": {} if config.vendor_layout or has_perl_hipcc(config) else _NO_EARLY_INLINING,
    }

    # CMake takes the folder that these report for ROCm's, and looks for its packages there.
    plain = shared | {"device_commands": r"(^| )(-x ?hip|--hip-link|\S+\.hip)( |$)"}
    return {
        "amdclang": plain | {"command": [clang] + clang_paths(_HOME)},
        "amdclang++": plain | {"command": [clang, "--driver-mode=g++"] + clang_paths(_HOME)},
        "hipcc": shared | ({} if has_perl_hipcc(config) else {"command": _PROGRAMS + ["hipcc", _HOME, clang] + flags.arguments}),
    }

def _programs(archs):
    compilers = {
        "toolkit/{}/{}".format(folder, name): ["{}/bin/amd{}".format(_HOME, name.removeprefix("amd"))]
        for folder in ["llvm/bin", "lib/llvm/bin"]
        for name in ["clang", "clang++", "amdclang", "amdclang++"]
    }
    return compilers | {
        "toolkit/bin/hipconfig": _PROGRAMS + ["hipconfig", _HOME],
        # As torch does in a build, it reports a GPU for each architecture.
        "toolkit/bin/rocm_agent_enumerator": _PROGRAMS + ["rocm_agent_enumerator", ",".join(archs)],
    }

def _cmake_layout():
    files = {name: name + "-config.cmake" for name in ["hip", "hip-lang"]} | {name: "library-config.cmake" for name in _CMAKE_PACKAGES}
    return [
        ["toolkit/lib/cmake/{0}/{0}-config{1}.cmake".format(name, suffix), source]
        for name, file in files.items()
        for suffix, source in [("", file), ("-version", "version.cmake")]
    ]

def rocm_sandbox(config, files):
    parts = [".info", "amdgcn", "bin", "include", "llvm", "share"]
    return struct(
        compilers = lambda host, flags, archs: _compilers(config, host, flags, archs),
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = _cmake_layout() + [["toolkit/" + part, "sdk/" + part] for part in parts] +
                 [["toolkit/lib", "sdk/runtime" if has_perl_hipcc(config) else "sdk/lib"]] +
                 [["toolkit/include", "library-headers/include" + folder] for folder in LIBRARY_FOLDERS],
        links = {},
        more_inputs = {file.basename: file for file in files},
        programs = _programs,
        variables = lambda archs: _variables(config, archs),
    )
