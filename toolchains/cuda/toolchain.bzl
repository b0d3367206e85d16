"""The nvcc toolchain."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "LOCKED_SDKS", "sdk")
load("//toolchains:compile_action.bzl", "declare_object", "project_path")
load(
    "//toolchains:device.bzl",
    "DEVICE_MEMORY",
    "TOOLCHAIN_ATTRS",
    "defines",
    "editor_path",
    "flags_for",
    "host_program",
    "run_device_compiler",
    "run_device_link_step",
    "sdk_cc_info",
    "user_flags",
)
load("//toolchains:platforms.bzl", "AARCH64", "HOST_PLATFORM", "by_platform")
load("//toolchains:providers.bzl", "AcceleratorInfo", "HostInfo")
load(":flags.bzl", "TARGET", "nvcc_flags")
load(":options.bzl", "nvcc_options", "without_phase")
load(":sandbox.bzl", "cuda_sandbox")

visibility("private")

def _define(define):
    # nvcc splits a value at commas, and then hands it to a shell inside double quotes.
    for special in ["\\", "$", "`"]:
        define = define.replace(special, "\\\\\\" + special)
    return "-D" + define.replace(",", "\\,")

def _host_compiler_flags(host):
    flags = ["-ccbin", host_program(host, "g++")]
    if host.platform != HOST_PLATFORM:
        # nvcc would look in a folder of that platform's, for headers that are the same.
        flags += ["--target-directory", TARGET.removeprefix("targets/")]
    for flag in host.flags + (["-g"] if host.keeps_symbols else []) + ["--sysroot=" + host.sysroot, "-no-canonical-prefixes"]:
        flags += ["-Xcompiler", flag]
    return flags

def _memory(request, threads):
    # One thread makes both sm_90 and compute_90.
    archs = len({arch.partition("_")[2]: None for arch in request.archs})
    at_once = min(threads or archs, archs)
    return struct(plain = DEVICE_MEMORY.plain * at_once, torch = DEVICE_MEMORY.torch * at_once)

def _compile_one(accelerator, request, src, options):
    host, context = accelerator.host, request.context
    output = declare_object(request, src)
    args = request.actions.args()
    args.add_all(_host_compiler_flags(host))

    # As in PyTorch's builds; its headers call constexpr host functions from kernels.
    args.add("--expt-relaxed-constexpr")

    # The source's absolute path would enter the object. In the build sandbox that path never varies.
    stable_name = "".join([c if c.isalnum() or c in "./-" else "_" for c in project_path(src).elems()])
    for stage in ["-Xcudafe", "-Xcicc"]:
        args.add(stage, "--orig_src_path_name=" + stable_name)

    args.add_all(defines(host, request), map_each = _define)
    args.add_all(context.quote_includes, before_each = "-I")
    args.add_all(context.includes, before_each = "-I")
    args.add_all(context.system_includes, before_each = "-isystem")
    args.add_all(without_phase(user_flags(host, request)))
    args.add_all(["-x", "cu", "-c", src, "-o", output])
    run_device_compiler(accelerator, request, src, output, args, memory = _memory(request, options.threads), mnemonic = "CudaCompile")
    return output

def _libraries(inputs):
    """Returns the SDK that has the runtime's libraries, and their folder in it."""
    return (inputs["runtime"], "lib") if "runtime" in inputs else (inputs["sdk"], TARGET + "/lib")

def _link_device_code(accelerator, request, objects, options):
    """Links one rule's kernels, with a copy of the device runtime that no other rule's clashes with."""
    host, compiler, nvcc = accelerator.host, accelerator.inputs["sdk"], flags_for(accelerator, request)
    runtime, folder = _libraries(accelerator.inputs)
    libraries = "{}/{}".format(runtime.path, folder)

    def step(name, program, args, objects, **action):
        return run_device_link_step(accelerator, request, name, program, args, objects, "CudaLink", **action)

    flags = _host_compiler_flags(host) + nvcc.always + nvcc.arch + nvcc.debug + options.link_flags
    flags += (["-L" + libraries] if runtime != compiler else []) + ["--device-link"] + objects + ["-o"]
    linked = step("device-link.o", compiler.path + "/" + nvcc.program, flags, objects, env = nvcc.env, memory = DEVICE_MEMORY.plain)

    # Of several like groups the final link keeps one, and the others' local symbols would dangle.
    flags = ["-r", "--force-group-allocation", linked, libraries + "/libcudadevrt.a", "-o"]
    whole = step("device-runtime.o", host_program(host, "ld"), flags, [linked])
    return step("device-image.o", host_program(host, "objcopy"), [
        "--wildcard",
        "--keep-global-symbol=__cudaRegisterLinkedBinary_*",
        "--localize-symbol=*_cuda_device_runtime_*",
        # The runtime has code for every architecture, which the audit must not take for the wheel's.
        "--rename-section=__nv_relfatbin=.rodata.cudadevrt",
        whole,
    ], [whole])

def _compile(accelerator, request):
    options = nvcc_options(request.copts)
    objects = [_compile_one(accelerator, request, src, options) for src in request.srcs]
    return objects + ([_link_device_code(accelerator, request, objects, options)] if options.relocatable else [])

def _editor(ctx):
    # clang's own headers include this one of cuRAND, which few builds fetch.
    stand_in = ctx.actions.declare_file(ctx.label.name + ".clangd/curand_mtgp32_kernel.h")
    ctx.actions.write(stand_in, "")
    return struct(language = "cuda", files = [stand_in], flags = [
        "--cuda-host-only",
        "--cuda-path=" + editor_path(ctx.file.sdk.path + "/" + TARGET),
        "--no-cuda-version-check",
        "-nocudalib",
        "-Wno-unknown-cuda-version",
        "-idirafter" + editor_path(stand_in.dirname),
    ])

def _nvcc_toolchain_impl(ctx):
    inputs = {"sdk": ctx.file.sdk, "stamp.h": ctx.file.stamp} | {"runtime": each for each in ctx.files.cross_runtime}
    runtime, folder = _libraries(inputs)

    # CUDA 13 moved Thrust, CUB and libcu++ to the second.
    headers = sdk_cc_info(ctx, includes = [TARGET + "/include", TARGET + "/include/cccl"])
    libraries = sdk_cc_info(ctx, includes = [], libraries = (folder, ["cudart"]), root = runtime)
    return [platform_common.ToolchainInfo(accelerator = AcceleratorInfo(
        cc_info = CcInfo(compilation_context = headers.compilation_context, linking_context = libraries.linking_context),
        compile = _compile,
        editor = _editor(ctx),
        flags = nvcc_flags,
        host = ctx.attr._host[HostInfo],
        inputs = inputs,
        languages = ["cuda"],
        sandbox = cuda_sandbox(is_cross = "runtime" in inputs),
        sdks = [ctx.file.sdk] + ctx.files.cross_runtime,
    ))]

nvcc_toolchain = rule(
    implementation = _nvcc_toolchain_impl,
    attrs = TOOLCHAIN_ATTRS | {"cross_runtime": attr.label_list(allow_files = True)},
)

def cross_runtime(config):
    """Selects the SDK with the runtime of a platform that is not the host's."""
    name = config.cross.get(AARCH64, {}).get("runtime")
    return by_platform([], [sdk(name)] if name in LOCKED_SDKS else [])
