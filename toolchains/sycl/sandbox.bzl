"""The SDK as a project's own build expects it. rules/sandbox.bzl has the fields."""

visibility("private")

_HOME = "{root}/toolkit"

def _variables(archs):
    homes = {name: _HOME for name in ["CMPLR_ROOT", "ONEAPI_ROOT", "SYCL_HOME"]}
    return homes | {
        # IntelSYCL's CMake package runs a program that is linked to the runtime.
        "LD_LIBRARY_PATH": "{root}/sycl-runtime",
        "TORCH_XPU_ARCH_LIST": ",".join([arch for arch in archs if arch != "spir64"]),
        "USE_XPU": "1",
    }

def _compilers(host, flags, _archs):
    icpx = {
        "debug_flags": host.debug_flags,
        "device_commands": "(^| )-fsycl( |$)",
        "env": {"PATH": "{root}/inputs/ocloc/bin:$PATH"},
        # The SDK's own folder is not enough, since the libraries' headers are laid over it.
        "flags": host.clang_flags + host.flags + flags.always + ["-idirafter", _HOME + "/include"],
        "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
    }
    return {"icpx": icpx, "icx": icpx | {"command": ["{root}/inputs/sdk/bin/icx"]}}

def sycl_sandbox(ctx):
    return struct(
        compilers = _compilers,
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = [
            ["sycl-runtime/libsycl.so.8", "sdk/runtime/libsycl.so"],
            ["toolkit/include", "sdk/include"],
            ["toolkit/lib", "sdk/runtime"],
            ["toolkit/lib/cmake/mkl/MKLConfig.cmake", "MKLConfig.cmake"],
        ],
        links = {},
        more_inputs = {"MKLConfig.cmake": ctx.file._mkl_package} | {"ocloc": ocloc for ocloc in ctx.files.ocloc},
        programs = lambda _archs: {},
        variables = _variables,
    )
