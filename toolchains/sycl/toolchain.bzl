"""The icpx toolchain."""

load("//toolchains:compile_action.bzl", "declare_object")
load(
    "//toolchains:device.bzl",
    "DEVICE_MEMORY",
    "TOOLCHAIN_ATTRS",
    "add_clang_flags",
    "editor_path",
    "flags_for",
    "run_device_compiler",
    "run_device_link_step",
    "sdk_cc_info",
)
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load(":flags.bzl", "icpx_flags")
load(":sandbox.bzl", "sycl_sandbox")

visibility("private")

_HEADER_FOLDERS = ["include/sycl/stl_wrappers", "include", "opt/compiler/include"]

# icpx defaults to fast maths, unlike every other compiler here. A project's own build keeps that.
_RULES_FLAGS = ["-fsycl", "-fp-model=precise"]

def _compile_one(accelerator, request, src):
    output = declare_object(request, src)
    args = request.actions.args().add_all(_RULES_FLAGS)

    # icpx would find these by their absolute paths, which then enter __FILE__.
    args.add_all(_HEADER_FOLDERS, before_each = "-isystem", format_each = accelerator.inputs["sdk"].path + "/%s")
    if request.torch:  # Its headers leave out the first folder of some of SYCL's.
        args.add("-idirafter", accelerator.inputs["sdk"].path + "/include/sycl")
    add_clang_flags(args, accelerator.host, request)
    args.add_all(["-c", src, "-o", output])
    run_device_compiler(accelerator, request, src, output, args, memory = DEVICE_MEMORY, mnemonic = "SyclCompile")
    return output

def _link_device_image(accelerator, request, objects):
    """Links one library's kernels, so that no later link can lose them or need repeat this."""
    host, sdk, icpx = accelerator.host, accelerator.inputs["sdk"], flags_for(accelerator, request)
    flags = _RULES_FLAGS + icpx.always + icpx.arch + ["-fsycl-link", "--target=" + host.triple, "-Wno-unused-command-line-argument"]
    return run_device_link_step(
        accelerator,
        request,
        "device-image.o",
        sdk.path + "/" + icpx.program,
        flags + host.flags + request.copts + objects + ["-o"],
        objects,
        "SyclLink",
        env = {"PATH": ":".join([each.path + "/bin" for each in accelerator.tools.ocloc + [sdk]])},
        memory = DEVICE_MEMORY.plain,
    )

def _compile(accelerator, request):
    objects = [_compile_one(accelerator, request, src) for src in request.srcs]
    return objects + [_link_device_image(accelerator, request, objects)]

def _icpx_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = sdk_cc_info(ctx, includes = ["include"], libraries = ("runtime", ["sycl", "sycl-devicelib-host"])),
        compile = _compile,
        # Only Intel's clang knows SYCL, and its host side is plain C++.
        editor = struct(language = "c++", files = [], flags = [
            "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
            "-isystem" + editor_path(ctx.file.sdk.path + "/include"),
        ]),
        flags = icpx_flags,
        host = ctx.attr._host[HostInfo],
        inputs = {"sdk": ctx.file.sdk, "stamp.h": ctx.file.stamp},
        languages = ["sycl"],
        sandbox = sycl_sandbox(ctx),
        sdks = [ctx.file.sdk] + ctx.files.ocloc,
        tools = struct(ocloc = ctx.files.ocloc),
    ))]

icpx_toolchain = rule(
    implementation = _icpx_toolchain_impl,
    attrs = TOOLCHAIN_ATTRS | {
        "ocloc": attr.label_list(allow_files = True),
        "_mkl_package": attr.label(default = ":MKLConfig.cmake", allow_single_file = True),
    },
)
