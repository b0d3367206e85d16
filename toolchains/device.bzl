"""Helpers for the vendors' toolchains. compile_action.bzl describes the `request` that they get."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":catalog.bzl", "CONFIGS", "sdk")
load(":compile_action.bzl", "project_path", "run_compiler", "run_step")
load(":providers.bzl", "HostInfo")
load(":types.bzl", "ACCELERATOR", "offer_by_config")

visibility("//...")

# The megabytes that a compile takes, without torch's headers and with them.
DEVICE_MEMORY = struct(plain = 1024, torch = 3072)

TOOLCHAIN_ATTRS = {
    "sdk": attr.label(allow_single_file = True, mandatory = True),
    "stamp": attr.label(
        allow_single_file = True,
        mandatory = True,
        doc = "A header that records in each object which SDK compiled it.",
    ),
    "_host": attr.label(default = "//toolchains/cc:host", providers = [HostInfo]),
}

def vendor_toolchains(name, rule, **attrs):
    """Declares the toolchain of each config of a vendor.

    Args:
      name: the vendor's, which is its folder's too.
      rule: gives an AcceleratorInfo.
      **attrs: further attributes of that rule, or functions from a config to one.
    """
    native.exports_files(["binaries.py"], visibility = ["//toolchains/packaging:__pkg__"])
    configs = [config for config in CONFIGS.values() if config.vendor == name and not config.lacks_sdk]
    for config in configs:
        own = {key: value(config) if type(value) == "function" else value for key, value in attrs.items()}

        # As "manual", it stays out of `//...`, which would fetch every SDK.
        rule(name = config.name, sdk = sdk(config.name), stamp = "stamp.h", tags = ["manual"], **own)
    offer_by_config("of_config.accelerator", ACCELERATOR, name, {config.name: config.name for config in configs})

def sdk_cc_info(ctx, includes, preferred_includes = [], defines = [], libraries = None, root = None):
    """Describes a library inside an SDK.

    Args:
      ctx: the rule's context.
      includes: its header folders.
      preferred_includes: header folders that win over the `includes` of any other library.
      defines: its macros.
      libraries: a folder, and the names of the libraries in it. They are linked by flags, since
        Bazel would give a `cc_import` a RUNPATH into its own folders.
      root: the SDK's folder, by default `ctx.file.sdk`.

    Returns:
      Its CcInfo.
    """
    root = root or ctx.file.sdk
    linker_inputs = []
    if libraries:
        folder, names = libraries
        linker_inputs.append(cc_common.create_linker_input(
            owner = ctx.label,
            additional_inputs = depset([root]),
            user_link_flags = ["-L{}/{}".format(root.path, folder)] + ["-l" + name for name in names],
        ))
    return CcInfo(
        compilation_context = cc_common.create_compilation_context(
            headers = depset([root]),
            includes = depset([root.path + "/" + folder for folder in preferred_includes]),
            # Bazel takes a header inside a directory input as declared only below a system folder.
            system_includes = depset([root.path + "/" + folder for folder in includes] + ([root.path] if preferred_includes else [])),
            defines = depset(defines),
        ),
        linking_context = cc_common.create_linking_context(linker_inputs = depset(linker_inputs)),
    )

def always_linked(libraries):
    """Returns the flags that link these libraries even if no object calls them."""
    return ["-Wl,--push-state,--no-as-needed"] + libraries + ["-Wl,--pop-state"] if libraries else []

def object_id(request, src):
    """Returns an identifier that is unique to the object, and the same in every checkout."""
    name = "{}:{}:{}".format(request.label.package, request.label.name, project_path(src))
    return "%x%x" % (hash(name) & 0xffffffff, hash(name[::-1]) & 0xffffffff)

# From release 18 on, clang names some templates otherwise than the gcc that has built torch and
# compiles host code. `Tensor::const_data_ptr<float>` would be undefined when the extension loads.
GCC_MANGLING = "-fclang-abi-compat=17"

# A plain -g would also go into the device code, out of which nothing can strip it.
CLANG_HOST_SYMBOLS = ["-Xarch_host", "-g"]

def compiler_flags(program, arguments = [], env = {}, always = [], arch = [], debug = [], object = [], source = []):
    """Describes how a device compiler is run, whoever has written the rest of the command.

    Args:
      program: its path in the SDK.
      arguments: those that come first.
      env: its variables.
      always: the flags for every compile and link.
      arch: those that choose the architectures.
      debug: those of a debug build, beyond the host's.
      object: those that make an object reproducible. `{id}` stands for `object_id`.
      source: those for a command that compiles any source.
    """
    return struct(program = program, arguments = arguments, env = env, always = always, arch = arch, debug = debug, object = object, source = source)

def flags_for(accelerator, request):
    """Returns the vendor's `compiler_flags` for one of our rules."""
    paths = {name: file.path for name, file in accelerator.inputs.items()}
    return accelerator.flags(paths, request.archs, accelerator.host.debug)

def defines(host, request):
    context = request.context
    return depset(host.defines, transitive = [context.defines, context.local_defines]).to_list()

def _unoptimised(flag):
    """Turns an optimisation level into -O0, even one that is meant for a later stage, as in `-Xptxas=-O3`."""
    for level in ["-O1", "-O2", "-O3", "-Ofast", "-Os"] if flag.startswith(("-O", "-X", "--")) else []:
        flag = flag.replace(level, "-O0")
    return flag

def user_flags(host, request):
    """Returns the C++ standard and the rule's copts, which cannot optimise a debug build."""
    copts = [_unoptimised(flag) for flag in request.copts] if host.debug else request.copts
    own_standard = [flag for flag in copts if flag.lstrip("-").startswith("std=")]
    return copts if own_standard else [host.standard] + copts

def add_clang_flags(args, host, request):
    """Adds to a command line what hipcc and icpx, both built on clang, take alike.

    Args:
      args: the Args to add to.
      host: HostInfo.
      request: that of the compile.
    """
    args.add("--target=" + host.triple)
    args.add("--sysroot=" + host.sysroot)
    args.add("--gcc-toolchain=" + host.sdk.path)

    # Keep the absolute paths of the cache and of the sandbox out of the object.
    args.add_all(["-no-canonical-prefixes", "-ffile-compilation-dir=."])
    args.add_all(host.flags + (CLANG_HOST_SYMBOLS if host.keeps_symbols else []))
    args.add_all(defines(host, request), format_each = "-D%s")
    args.add_all(request.context.quote_includes, before_each = "-iquote")
    args.add_all(request.context.includes, before_each = "-I")
    args.add_all(request.context.system_includes, before_each = "-isystem")
    args.add_all(user_flags(host, request))

def run_device_compiler(accelerator, request, src, output, args, **action):
    """Registers one compile, with the vendor's flags and then `args`. `action` is for `run_compiler`."""
    flags, sdk = flags_for(accelerator, request), accelerator.inputs["sdk"]
    for_object = [flag.replace("{id}", object_id(request, src)) for flag in flags.object]
    run_compiler(
        request,
        src,
        output,
        command = [sdk.path + "/" + flags.program] + flags.arguments + flags.always + flags.arch + flags.debug + for_object + flags.source + [args],
        env = flags.env,
        inputs = accelerator.inputs.values(),
        note = " for " + " ".join(request.archs),
        **action
    )

def run_device_link_step(accelerator, request, name, program, args, objects, mnemonic, env = {}, memory = 256):
    """Registers one step of the link of a rule's relocatable device code, and returns its object, `name`.

    The program reads `objects`, gets the output's path after its `args`, and takes `memory`
    megabytes.
    """
    output = request.actions.declare_file("_objs/{}/{}".format(request.label.name, name))
    run_step(
        request,
        command = [program, request.actions.args().add_all(args).add(output)],
        env = env,
        inputs = depset(accelerator.sdks),
        megabytes = memory,
        message = "Linking the device code of {}".format(request.label.name),
        mnemonic = mnemonic,
        objects = objects,
        output = output,
    )
    return output

def host_program(host, name):
    """Returns the path of gcc, or of one of the binutils."""
    return "{}/bin/{}-{}".format(host.sdk.path, host.triple, name)

def editor_path(path):
    """Marks a path in a command for clangd, which `pytools` then makes absolute."""
    return path if path.startswith("/") else "%{execroot}/" + path
