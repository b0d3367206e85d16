"""The SDK as a project's own build expects it. rules/sandbox.bzl has the fields."""

load("//toolchains:device.bzl", "host_program")
load("//toolchains:providers.bzl", "HostInfo")

visibility("private")

_HOME = "{root}/toolkit"

def _variables(archs):
    homes = {name: _HOME for name in ["CMPLR_ROOT", "ONEAPI_ROOT", "SYCL_HOME"]}
    return homes | {
        "LD_LIBRARY_PATH": "{root}/sycl-runtime",
        "LIBRARY_PATH": _HOME + "/lib",
        "TORCH_XPU_ARCH_LIST": ",".join([arch for arch in archs if arch != "spir64"]),
        "USE_XPU": "1",
    }

def _compilers(host, flags, _archs):
    icpx = {
        "debug_flags": host.debug_flags,
        "device_commands": "(^| )-fsycl( |$)",
        "env": {"GPUWHEEL_NESTED_INCLUDE": "{root}/inputs/host_stamp.h", "PATH": "{root}/inputs/ocloc/bin:$PATH"},
        # The SDK's own folder is not enough, since the libraries' headers are laid over it.
        "flags": host.clang_flags + host.flags + flags.always + ["-idirafter", _HOME + "/include"],
        "link_flags": host.link_flags + ["-L{}/lib".format(_HOME)],
    }
    return {"icpx": icpx, "icx": icpx | {"command": ["{root}/inputs/sdk/bin/icx"]}}

def _loadable_runtime(ctx):
    """Returns a runtime on which a program starts only if it calls nothing of SYCL's.

    IntelSYCL's CMake package runs such a program, and the SDK's own runtime is a stub for links.
    """
    host, library = ctx.attr._host[HostInfo], ctx.actions.declare_file(ctx.label.name + ".runtime/libsycl.so.8")
    source = ctx.actions.declare_file("runtime.c", sibling = library)
    ctx.actions.write(source, "void __sycl_register_lib(void* p) {}\nvoid __sycl_unregister_lib(void* p) {}\n")
    ctx.actions.run(
        arguments = ["-shared", "-fPIC", "-nostdlib", source.path, "-o", library.path],
        executable = host_program(host, "gcc"),
        inputs = [host.sdk, source],
        mnemonic = "LibraryStub",
        outputs = [library],
        toolchain = None,
    )
    return library

def _host_stamp(ctx):
    """Returns the stamp as icpx expands it, for the gcc that `-fsycl-host-compiler` starts."""
    stamp = ctx.actions.declare_file(ctx.label.name + ".host_stamp.h")
    ctx.actions.run(
        arguments = ["-E", "-P", "-nostdinc", "-x", "c++", ctx.file.stamp.path, "-o", stamp.path],
        executable = ctx.file.sdk.path + "/bin/icpx",
        inputs = [ctx.file.sdk, ctx.file.stamp],
        mnemonic = "SyclStamp",
        outputs = [stamp],
        toolchain = None,
    )
    return stamp

def sycl_sandbox(ctx):
    return struct(
        compilers = _compilers,
        folders = {"include": "toolkit/include", "lib": "toolkit/lib"},
        layout = [
            ["sycl-runtime/libsycl.so.8", "libsycl.so.8"],
            ["toolkit/include", "sdk/include"],
            ["toolkit/lib", "sdk/runtime"],
            ["toolkit/lib/cmake/mkl/MKLConfig.cmake", "MKLConfig.cmake"],
        ],
        links = {},
        more_inputs = {
            "MKLConfig.cmake": ctx.file._mkl_package,
            "host_stamp.h": _host_stamp(ctx),
            "libsycl.so.8": _loadable_runtime(ctx),
        } | {"ocloc": ocloc for ocloc in ctx.files.ocloc},
        programs = lambda _archs: {},
        variables = _variables,
    )
