"""The settings that gcc and the device compilers of a cell must agree on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "LOCKED_SDKS", "TORCHES", "by_config", "sdk")
load("//toolchains:platforms.bzl", "AARCH64", "HOST_PLATFORM", "by_platform")
load("//toolchains:providers.bzl", "HostInfo", "built_torch_in")
load("//toolchains:types.bzl", "HOST")

visibility("//toolchains/...")

def _triple(platform):
    return platform + "-conda-linux-gnu"

def _gcc(config, platform, suffix):
    name = config.gcc if config else "gcc"
    if platform != HOST_PLATFORM:
        name = (config.cross if config else {}).get(platform, {"gcc": platform + "-gcc"})["gcc"]

    # One that has no such variant serves either tag.
    return name + suffix if name + suffix in LOCKED_SDKS else name

def gcc_alias(name, program = ""):
    """Declares an alias of the gcc that the platform, the config and the manylinux flag ask for, or of a program in it.

    Args:
      name: the alias's.
      program: such as "ar", or empty for the whole SDK.
    """
    for platform in [HOST_PLATFORM, AARCH64]:
        path = "bin/{}-{}".format(_triple(platform), program) if program else ""
        own = "{}.{}".format(name, platform)
        for suffix in ["", "-manylinux2014"]:
            actual = by_config(lambda config: sdk(_gcc(config, platform, suffix), path), sdk(_gcc(None, platform, suffix), path))
            native.alias(name = "{}.of_config{}".format(own, suffix), actual = actual, tags = ["manual"])
        native.alias(name = own, tags = ["manual"], actual = select({
            ":manylinux2014": own + ".of_config-manylinux2014",
            "//conditions:default": own + ".of_config",
        }))
    native.alias(name = name, tags = ["manual"], actual = by_platform(name + "." + HOST_PLATFORM, name + "." + AARCH64))

def string_abi_define(cxx11_abi):
    return "_GLIBCXX_USE_CXX11_ABI={}".format(int(cxx11_abi))

def _host_impl(ctx):
    debug = ctx.var["COMPILATION_MODE"] == "dbg"
    torch = TORCHES.get(ctx.attr._torch[BuildSettingInfo].value)

    # Every object of a torch extension needs torch's ABI, even one that never includes torch.
    built = built_torch_in(ctx.attr._built_torch)
    abi = str(int(built.cxx11_abi)) if built else ctx.attr._string_abi[BuildSettingInfo].value
    platform = ctx.attr._platform[BuildSettingInfo].value
    info = HostInfo(
        debug = debug,
        defines = ([] if debug else ["NDEBUG"]) + ([string_abi_define(abi)] if abi else []),
        flags = ["-fPIC", "-ffunction-sections", "-fdata-sections"] + (["-O0", "-g"] if debug else ["-O2"]),
        keeps_symbols = ctx.attr._keep_symbols[BuildSettingInfo].value,
        platform = platform,
        sdk = ctx.file.sdk,
        standard = "-std=c++{}".format(max(17, torch.cxx_standard if torch else 0)),
        sysroot = "{}/{}/sysroot".format(ctx.file.sdk.path, _triple(platform)),
        triple = _triple(platform),
    )
    return [info, platform_common.ToolchainInfo(host = info)]

host = rule(
    implementation = _host_impl,
    attrs = {
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_built_torch": attr.label(default = "//toolchains:built_torch"),
        "_keep_symbols": attr.label(default = ":keep_symbols"),
        "_platform": attr.label(default = "//toolchains:cell_platform"),
        "_string_abi": attr.label(default = "//toolchains:cell_string_abi"),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
)

resolved_gcc = rule(
    implementation = lambda ctx: [DefaultInfo(files = depset([ctx.toolchains[HOST].host.sdk]))],
    doc = "gcc's folder. A query would fetch every gcc that a plain attribute leads to.",
    toolchains = [HOST],
)
