"""The nvcc toolchain."""

load("//toolchains:compile_action.bzl", "declare_object", "project_path")
load(
    "//toolchains:device.bzl",
    "TOOLCHAIN_ATTRS",
    "defines",
    "object_id",
    "run_device_compiler",
    "sdk_cc_info",
    "user_flags",
)
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load(":machine.bzl", "cuda_machine")

visibility("private")

_TARGET = "targets/x86_64-linux"
_MEMORY = struct(plain = 1024, torch = 3072)

def _gencode(arch):
    return "-gencode=arch={},code={}".format(arch.replace("sm_", "compute_"), arch)

def _define(define):
    # nvcc splits a value at commas, and then hands it to a shell inside double quotes.
    for special in ["\\", "$", "`"]:
        define = define.replace(special, "\\\\\\" + special)
    return "-D" + define.replace(",", "\\,")

def _compile_one(accelerator, request, src):
    host, tools, context = accelerator.host, accelerator.tools, request.context
    output = declare_object(request, src)
    args = request.actions.args()
    args.add("-ccbin", "{}/bin/{}-g++".format(host.sdk.path, host.triple))
    args.add_all(host.flags + ["--sysroot=" + host.sysroot, "-no-canonical-prefixes"], before_each = "-Xcompiler")
    args.add_all(request.archs, map_each = _gencode)
    args.add("-Wno-deprecated-gpu-targets")
    if host.debug:
        args.add("--device-debug")

    # As in PyTorch's builds; its headers call constexpr host functions from kernels.
    args.add("--expt-relaxed-constexpr")

    # These three keep the process id and absolute paths out of the object.
    args.add("--objdir-as-tempdir")
    stable_name = "".join([c if c.isalnum() or c in "./-" else "_" for c in project_path(src).elems()])
    for stage in ["-Xcudafe", "-Xcicc"]:
        args.add(stage, "--orig_src_path_name=" + stable_name)
    args.add("-DGPUWHEEL_OBJECT_ID=gpuwheel_object_" + object_id(request, src))
    args.add("-include", tools.stamp)

    args.add_all(defines(host, request), map_each = _define)
    args.add_all(context.quote_includes, before_each = "-I")
    args.add_all(context.includes, before_each = "-I")
    args.add_all(context.system_includes, before_each = "-isystem")
    args.add_all(user_flags(host, request))
    args.add_all(["-x", "cu", "-c", src, "-o", output])
    run_device_compiler(
        accelerator,
        request,
        src,
        output,
        "bin/nvcc",
        args,
        # cicc would take the host's libstdc++.
        env = {"LD_LIBRARY_PATH": tools.sdk.path + "/lib"},
        memory = _MEMORY,
        mnemonic = "CudaCompile",
    )
    return output

def _compile(accelerator, request):
    return [_compile_one(accelerator, request, src) for src in request.srcs]

def _nvcc_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = sdk_cc_info(
            ctx,
            # CUDA 13 moved Thrust, CUB and libcu++ to the second.
            includes = [_TARGET + "/include", _TARGET + "/include/cccl"],
            libraries = (_TARGET + "/lib", ["cudart"]),
        ),
        compile = _compile,
        host = ctx.attr._host[HostInfo],
        languages = ["cuda"],
        machine = cuda_machine(ctx),
        tools = struct(sdk = ctx.file.sdk, stamp = ctx.file.stamp),
    ))]

nvcc_toolchain = rule(implementation = _nvcc_toolchain_impl, attrs = TOOLCHAIN_ATTRS)
