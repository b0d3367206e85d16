"""The icpx toolchain."""

load("//toolchains:compile_action.bzl", "declare_object")
load(
    "//toolchains:device.bzl",
    "TOOLCHAIN_ATTRS",
    "add_clang_flags",
    "editor_path",
    "object_id",
    "run_device_compiler",
    "run_device_link_step",
    "sdk_cc_info",
)
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load(":machine.bzl", "sycl_machine")

visibility("private")

_HEADER_FOLDERS = ["include/sycl/stl_wrappers", "include", "opt/compiler/include"]

_MEMORY = struct(plain = 1024, torch = 3072)

def _target(arch):
    return arch if arch == "spir64" else "intel_gpu_" + arch

def _sycl_flags(request):
    return [
        "-fsycl",
        "-fsycl-targets=" + ",".join([_target(arch) for arch in request.archs]),
        # Host code then needs only libsycl, so gcc can link it.
        "-no-intel-lib",
        # icpx defaults to fast maths, unlike every other compiler here.
        "-fp-model=precise",
    ]

def _compile_one(accelerator, request, src):
    tools = accelerator.tools
    output = declare_object(request, src)
    args = request.actions.args().add_all(_sycl_flags(request))

    # icpx would make up a random one.
    args.add("-Xclang", "-fsycl-unique-prefix=uid" + object_id(request, src))
    args.add("-include", tools.stamp)

    # icpx would find these by their absolute paths, which then enter __FILE__.
    args.add_all(_HEADER_FOLDERS, before_each = "-isystem", format_each = tools.sdk.path + "/%s")
    add_clang_flags(args, accelerator.host, request)
    args.add_all(["-c", src, "-o", output])
    run_device_compiler(accelerator, request, src, output, "bin/icpx", args, memory = _MEMORY, mnemonic = "SyclCompile")
    return output

def _link_device_image(accelerator, request, objects):
    """Links one library's kernels, so that no later link can lose them or need repeat this."""
    host, tools = accelerator.host, accelerator.tools
    flags = _sycl_flags(request) + ["-fsycl-link", "--target=" + host.triple, "-Wno-unused-command-line-argument"]
    return run_device_link_step(
        accelerator,
        request,
        "device-image.o",
        tools.sdk.path + "/bin/icpx",
        flags + host.flags + request.copts + objects + ["-o"],
        objects,
        "SyclLink",
        env = {"PATH": ":".join([sdk.path + "/bin" for sdk in tools.ocloc + [tools.sdk]])},
        memory = _MEMORY.plain,
    )

def _compile(accelerator, request):
    objects = [_compile_one(accelerator, request, src) for src in request.srcs]
    return objects + [_link_device_image(accelerator, request, objects)]

def _icpx_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = sdk_cc_info(ctx, includes = [], libraries = ("runtime", ["sycl", "sycl-devicelib-host"])),
        compile = _compile,
        # Only Intel's clang knows SYCL, and its host side is plain C++.
        editor = struct(language = "c++", files = [], flags = [
            "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING",
            "-isystem" + editor_path(ctx.file.sdk.path + "/include"),
        ]),
        host = ctx.attr._host[HostInfo],
        languages = ["sycl"],
        machine = sycl_machine(ctx),
        sdks = [ctx.file.sdk] + ctx.files.ocloc,
        tools = struct(sdk = ctx.file.sdk, stamp = ctx.file.stamp, ocloc = ctx.files.ocloc),
    ))]

icpx_toolchain = rule(
    implementation = _icpx_toolchain_impl,
    attrs = TOOLCHAIN_ATTRS | {"ocloc": attr.label_list(allow_files = True)},
)
