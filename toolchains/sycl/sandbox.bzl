"""The SDK as a project's own build expects it. rules/sandbox.bzl has the fields."""

visibility("private")

_HOME = "{root}/toolkit"

def _variables(archs):
    homes = {name: _HOME for name in ["CMPLR_ROOT", "ONEAPI_ROOT", "SYCL_HOME"]}
    return homes | {"TORCH_XPU_ARCH_LIST": ",".join([arch for arch in archs if arch != "spir64"]), "USE_XPU": "1"}

def _compiler(host, flags, _archs):
    return {
        "archs_need": "-fsycl",
        "debug_flags": host.debug_flags,
        "env": {"PATH": "{root}/inputs/ocloc/bin:$PATH"},
        "flags": host.clang_flags + host.flags + flags.always,
        "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
    }

def sycl_sandbox(ctx):
    return struct(
        compiler = _compiler,
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = [["toolkit/include", "sdk/include"], ["toolkit/lib", "sdk/runtime"]],
        links = {},
        more_inputs = {"ocloc": ocloc for ocloc in ctx.files.ocloc},
        variables = _variables,
    )
