"""The hipcc toolchain."""

load("//toolchains:catalog.bzl", "CONFIGS", "sdk")
load("//toolchains:compile_action.bzl", "declare_object")
load(
    "//toolchains:device.bzl",
    "TOOLCHAIN_ATTRS",
    "add_clang_flags",
    "object_id",
    "run_device_compiler",
    "sdk_cc_info",
)
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load(":hipify.bzl", "with_amds_translator", "with_torchs_translator")
load(":machine.bzl", "rocm_machine")
load(":perl.bzl", "PERL", "perl_environment")
load(":torch.bzl", "PACKAGING", "TRANSLATOR_ATTRS", "torch_translator")

visibility("private")

_MEMORY = struct(plain = 1024, torch = 3072)

def perl_of(config):
    return sdk("perl" if config.maker_layout else config.name)

def _hipcc(root):
    return struct(program = PERL, arguments = [root.path + "/bin/hipcc.pl"], env = perl_environment(root) | {
        "DEVICE_LIB_PATH": root.path + "/amdgcn/bitcode",
        "HIP_CLANG_PATH": root.path + "/bin",
        "HIP_PATH": root.path,
        "HIP_PLATFORM": "amd",
        "PATH": root.path + "/bin",
        "ROCM_PATH": root.path,
    })

def _amds_clang(root):
    """With the flags of hipcc, which is a Perl script in some releases and a program in others."""
    return struct(program = "llvm/bin/clang", env = {"PATH": root.path + "/llvm/bin"}, arguments = [
        "--driver-mode=g++",
        "--hip-path=" + root.path,
        "--hip-device-lib-path={}/amdgcn/bitcode".format(root.path),
    ] + "-mllvm -amdgpu-early-inline-all=true -mllvm -amdgpu-function-calls=false".split(" "))

def _compile_one(accelerator, request, src):
    tools = accelerator.tools
    output = declare_object(request, src)
    args = request.actions.args()
    args.add_all(tools.driver.arguments)
    args.add("--no-default-config")
    args.add("--rocm-path=" + tools.sdk.path)
    args.add_all(request.archs, format_each = "--offload-arch=%s")

    # clang would derive this id from the absolute path.
    args.add("-cuid=" + object_id(request, src))

    # nvcc includes its runtime's header unasked, and CUDA sources rely on that.
    args.add("-include", "hip/hip_runtime.h")
    args.add("-include", tools.stamp)
    add_clang_flags(args, accelerator.host, request)
    args.add_all(["-x", "hip", "-c", request.translated.get(src, src), "-o", output])
    run_device_compiler(
        accelerator,
        request,
        src,
        output,
        tools.driver.program,
        args,
        env = tools.driver.env,
        memory = _MEMORY,
        mnemonic = "HipCompile",
    )
    return output

def _prepare(accelerator, request, language, srcs):
    # Whoever gives `hip_srcs` has written the host sources for HIP too.
    srcs = [src for src in srcs if src.extension.lower() != "s"]
    if request.torch and srcs and language != "hip":
        return with_torchs_translator(accelerator.tools.torch_translator, request, srcs)
    return request

def _compile(accelerator, request):
    if request.language == "cuda" and not request.translated:
        request = with_amds_translator(accelerator.tools.sdk, accelerator.tools.perl, request)
    return [_compile_one(accelerator, request, src) for src in request.srcs]

def _hipcc_toolchain_impl(ctx):
    from_amd = CONFIGS[ctx.label.name].maker_layout
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = sdk_cc_info(
            ctx,
            defines = ["__HIP_PLATFORM_AMD__"],
            includes = ["include"],
            libraries = ("lib" if from_amd else "runtime", ["amdhip64"]),
        ),
        compile = _compile,
        host = ctx.attr._host[HostInfo],
        languages = ["hip", "cuda"],
        machine = rocm_machine(ctx, _amds_clang if from_amd else _hipcc),
        prepare = _prepare,
        tools = struct(
            driver = (_amds_clang if from_amd else _hipcc)(ctx.file.sdk),
            perl = ctx.file.perl,
            sdk = ctx.file.sdk,
            stamp = ctx.file.stamp,
            torch_translator = torch_translator(ctx),
        ),
    ))]

hipcc_toolchain = rule(
    implementation = _hipcc_toolchain_impl,
    attrs = TOOLCHAIN_ATTRS | TRANSLATOR_ATTRS | {"perl": attr.label(allow_single_file = True, mandatory = True)},
    toolchains = [PACKAGING],
)
