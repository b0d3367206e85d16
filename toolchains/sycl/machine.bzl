"""The SDK as a project's own build expects it. toolchains/source/sandbox.bzl has the fields."""

visibility("private")

_HOME = "{root}/toolkit"

def _variables(archs):
    homes = {name: _HOME for name in ["CMPLR_ROOT", "ONEAPI_ROOT", "SYCL_HOME"]}
    return homes | {"TORCH_XPU_ARCH_LIST": ",".join([arch for arch in archs if arch != "spir64"]), "USE_XPU": "1"}

def _compiler(host, archs):
    targets = [arch if arch == "spir64" else "intel_gpu_" + arch for arch in archs]
    return {
        "arch_flags": ["-fsycl-targets=" + ",".join(targets)],
        "archs_need": "-fsycl",
        "command": ["{root}/inputs/sdk/bin/icpx"],
        "debug_flags": host.debug_flags,
        "env": {"PATH": "{root}/inputs/ocloc/bin:$PATH"},
        # The SDK lacks Intel's own maths libraries.
        "flags": host.clang_flags + host.flags + ["-no-intel-lib"],
        "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
        "object_flags": ["-Xclang", "-fsycl-unique-prefix=uid{id}"],
        "source_flags": ["-include", "{root}/inputs/stamp.h"],
    }

def sycl_machine(ctx):
    return struct(
        compiler = _compiler,
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = [["toolkit/include", "sdk/include"], ["toolkit/lib", "sdk/runtime"]],
        links = {},
        more_inputs = {"ocloc": ocloc for ocloc in ctx.files.ocloc},
        torch_libraries = ["c10_xpu", "torch_xpu"],
        torch_reports = {},
        variables = _variables,
    )
