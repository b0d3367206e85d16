"""The hipcc toolchain."""

load("//toolchains:catalog.bzl", "CONFIGS", "sdk")
load("//toolchains:compile_action.bzl", "declare_object")
load(
    "//toolchains:device.bzl",
    "TOOLCHAIN_ATTRS",
    "add_clang_flags",
    "editor_path",
    "host_program",
    "object_id",
    "run_device_compiler",
    "run_device_link_step",
    "sdk_cc_info",
    "user_flags",
)
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load(":hipify.bzl", "with_amds_translator", "with_torchs_translator")
load(":machine.bzl", "rocm_machine")
load(":perl.bzl", "PERL", "perl_environment")
load(":torch.bzl", "PACKAGING", "TRANSLATOR_ATTRS", "translator_script")

visibility("private")

_MEMORY = struct(plain = 1024, torch = 3072)

def perl_of(config):
    return sdk("perl" if config.vendor_layout else config.name)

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
    args.add("-include", tools.half_shuffles)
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
        inputs = [tools.half_shuffles],
        memory = _MEMORY,
        mnemonic = "HipCompile",
    )
    return output

def _link_device_code(accelerator, request, objects):
    """Links one rule's kernels, and returns one object that has the host code too."""
    host, tools = accelerator.host, accelerator.tools
    clang = tools.sdk.path + "/" + tools.clang
    flags = ["--no-default-config", "--rocm-path=" + tools.sdk.path, "-no-canonical-prefixes"]
    flags += ["--target=" + host.triple, "--ld-path=" + host_program(host, "ld")]
    flags += ["--offload-arch=" + arch for arch in request.archs]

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
        memory = _MEMORY.plain,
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
        request = with_amds_translator(accelerator.tools.translator, accelerator.tools.sdk, accelerator.tools.perl, request)
    objects = [_compile_one(accelerator, request, src) for src in request.srcs]
    relocatable = [flag for flag in request.copts if flag in ["-fgpu-rdc", "-fno-gpu-rdc"]][-1:] == ["-fgpu-rdc"]
    return [_link_device_code(accelerator, request, objects)] if relocatable else objects

def _hipcc_toolchain_impl(ctx):
    from_amd = CONFIGS[ctx.label.name].vendor_layout
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = sdk_cc_info(
            ctx,
            defines = ["__HIP_PLATFORM_AMD__"],
            includes = ["include"],
            libraries = ("lib" if from_amd else "runtime", ["amdhip64"]),
        ),
        compile = _compile,
        editor = struct(language = "hip", files = [], flags = [
            "--cuda-host-only",
            "--rocm-path=" + editor_path(ctx.file.sdk.path),
            "-nogpulib",
            "-includehip/hip_runtime.h",
        ]),
        host = ctx.attr._host[HostInfo],
        languages = ["hip", "cuda"],
        machine = rocm_machine(ctx, _amds_clang if from_amd else _hipcc),
        prepare = _prepare,
        sdks = [ctx.file.sdk] + ctx.files.perl,
        tools = struct(
            clang = "llvm/bin/clang" if from_amd else "bin/clang-17",
            driver = (_amds_clang if from_amd else _hipcc)(ctx.file.sdk),
            half_shuffles = ctx.file._half_shuffles,
            perl = ctx.file.perl,
            sdk = ctx.file.sdk,
            stamp = ctx.file.stamp,
            translator = translator_script(ctx),
        ),
    ))]

hipcc_toolchain = rule(
    implementation = _hipcc_toolchain_impl,
    attrs = TOOLCHAIN_ATTRS | TRANSLATOR_ATTRS | {
        "perl": attr.label(allow_single_file = True, mandatory = True),
        "_half_shuffles": attr.label(default = ":half_shuffles.h", allow_single_file = True),
    },
    toolchains = [PACKAGING],
)
