"""The hipcc toolchain."""

load("//toolchains:catalog.bzl", "CONFIGS", "sdk")
load("//toolchains:compile_action.bzl", "declare_object")
load(
    "//toolchains:device.bzl",
    "DEVICE_MEMORY",
    "TOOLCHAIN_ATTRS",
    "add_clang_flags",
    "editor_path",
    "flags_for",
    "host_program",
    "object_id",
    "run_device_compiler",
    "run_device_link_step",
    "sdk_cc_info",
    "user_flags",
)
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load("//toolchains:types.bzl", "PACKAGING")
load(":flags.bzl", "clang_of", "has_perl_hipcc", "hipcc_flags")
load(":hipify.bzl", "with_amds_translator", "with_torchs_translator")
load(":sandbox.bzl", "rocm_sandbox")
load(":torch.bzl", "TRANSLATOR_ATTRS", "translator_script")

visibility("private")

def perl_of(config):
    return sdk(config.name if has_perl_hipcc(config) else "perl")

def _compile_one(accelerator, request, src):
    output = declare_object(request, src)
    args = request.actions.args()

    # nvcc includes its runtime's header unasked, and CUDA sources rely on that.
    args.add("-include", "hip/hip_runtime.h")
    add_clang_flags(args, accelerator.host, request)
    args.add_all(["-x", "hip", "-c", request.translated.get(src, src), "-o", output])
    run_device_compiler(accelerator, request, src, output, args, memory = DEVICE_MEMORY, mnemonic = "HipCompile")
    return output

def _link_device_code(accelerator, request, objects):
    """Links one rule's kernels, and returns one object that has the host code too."""
    host, sdk = accelerator.host, accelerator.inputs["sdk"]
    clang = sdk.path + "/" + accelerator.tools.clang
    flags = ["--no-default-config", "--rocm-path=" + sdk.path, "-no-canonical-prefixes"]
    flags += ["--target=" + host.triple, "--ld-path=" + host_program(host, "ld")]
    flags += flags_for(accelerator, request).arch

    # The machine code is made only now. lld 17 crashes at -O0, whose functions are marked to stay as they are.
    flags += [flag for flag in host.flags + user_flags(host, request) if flag.startswith("-O") and flag != "-O0"]
    flags += ["-fgpu-rdc", "--hip-link", "-no-hip-rt", "-nostdlib", "-r", "-Wl,-z,noexecstack"]
    linked = run_device_link_step(
        accelerator,
        request,
        "device-link.o",
        clang,
        flags + objects + ["-o"],
        objects,
        "HipLink",
        env = {"PATH": clang.rpartition("/")[0]},
        memory = DEVICE_MEMORY.plain,
    )

    # clang expects one such link in a program, and so gives these the same names in each.
    own = object_id(request, request.srcs[0])
    renames = ["--redefine-sym={0}={0}_{1}".format(name, own) for name in ["__hip_fatbin", "__hip_gpubin_handle"]]
    return run_device_link_step(accelerator, request, "device-image.o", host_program(host, "objcopy"), renames + [linked], [linked], "HipLink")

def _prepare(accelerator, request, language, srcs):
    # Whoever gives `hip_srcs` has written the host sources for HIP too.
    srcs = [src for src in srcs if src.extension.lower() != "s"]
    if request.torch and srcs and language != "hip":
        return with_torchs_translator(accelerator.tools.translator, request, srcs)
    return request

def _compile(accelerator, request):
    if request.language == "cuda" and not request.translated:
        request = with_amds_translator(accelerator.tools.translator, accelerator.inputs["sdk"], accelerator.tools.perl, request)
    objects = [_compile_one(accelerator, request, src) for src in request.srcs]
    relocatable = [flag for flag in request.copts if flag in ["-fgpu-rdc", "-fno-gpu-rdc"]][-1:] == ["-fgpu-rdc"]
    return [_link_device_code(accelerator, request, objects)] if relocatable else objects

def _hipcc_toolchain_impl(ctx):
    config = CONFIGS[ctx.label.name]
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = sdk_cc_info(
            ctx,
            defines = ["__HIP_PLATFORM_AMD__"],
            includes = ["include"],
            libraries = ("runtime" if has_perl_hipcc(config) else "lib", ["amdhip64"]),
        ),
        compile = _compile,
        editor = struct(language = "hip", files = [], flags = [
            "--cuda-host-only",
            "--rocm-path=" + editor_path(ctx.file.sdk.path),
            "-nogpulib",
            "-includehip/hip_runtime.h",
        ]),
        flags = hipcc_flags(config),
        host = ctx.attr._host[HostInfo],
        inputs = {"half_shuffles.h": ctx.file._half_shuffles, "sdk": ctx.file.sdk, "stamp.h": ctx.file.stamp},
        languages = ["hip", "cuda"],
        sandbox = rocm_sandbox(config, ctx.files.sandbox_files),
        prepare = _prepare,
        sdks = [ctx.file.sdk] + ctx.files.perl,
        tools = struct(
            clang = clang_of(config),
            perl = ctx.file.perl,
            translator = translator_script(ctx),
        ),
    ))]

hipcc_toolchain = rule(
    implementation = _hipcc_toolchain_impl,
    attrs = TOOLCHAIN_ATTRS | TRANSLATOR_ATTRS | {
        "perl": attr.label(allow_single_file = True, mandatory = True),
        "sandbox_files": attr.label_list(allow_files = True),
        "_half_shuffles": attr.label(default = ":half_shuffles.h", allow_single_file = True),
    },
    toolchains = [PACKAGING],
)
