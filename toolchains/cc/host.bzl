"""The settings that gcc and the device compilers of a cell must agree on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "TORCHES", "by_config", "sdk")
load("//toolchains:providers.bzl", "HostInfo")

visibility("//toolchains/...")

_TRIPLE = "x86_64-conda-linux-gnu"

def gcc_alias(name, program = ""):
    """Declares an alias of the gcc that the config and the manylinux flag ask for, or of a program in it.

    Args:
      name: the alias's.
      program: such as "ar", or empty for the whole SDK.
    """
    path = "bin/{}-{}".format(_TRIPLE, program) if program else ""
    for suffix in ["", "-manylinux2014"]:
        actual = by_config(lambda config: sdk(config.gcc + suffix, path), sdk("gcc" + suffix, path))
        native.alias(name = "{}.of_config{}".format(name, suffix), actual = actual, tags = ["manual"])
    native.alias(name = name, tags = ["manual"], actual = select({
        ":manylinux2014": name + ".of_config-manylinux2014",
        "//conditions:default": name + ".of_config",
    }))

def string_abi_define(cxx11_abi):
    return "_GLIBCXX_USE_CXX11_ABI={}".format(int(cxx11_abi))

def _host_impl(ctx):
    debug = ctx.var["COMPILATION_MODE"] == "dbg"
    torch = TORCHES.get(ctx.attr._torch[BuildSettingInfo].value)

    # Every object of a torch extension needs torch's ABI, even one that never includes torch.
    abi = ctx.attr._string_abi[BuildSettingInfo].value
    info = HostInfo(
        debug = debug,
        defines = ([] if debug else ["NDEBUG"]) + ([string_abi_define(abi)] if abi else []),
        flags = ["-fPIC", "-ffunction-sections", "-fdata-sections"] + (["-O0", "-g"] if debug else ["-O2"]),
        sdk = ctx.file.sdk,
        standard = "-std=c++{}".format(max(17, torch.cxx_standard if torch else 0)),
        sysroot = "{}/{}/sysroot".format(ctx.file.sdk.path, _TRIPLE),
        triple = _TRIPLE,
    )
    return [info, platform_common.ToolchainInfo(host = info)]

host = rule(
    implementation = _host_impl,
    attrs = {
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_string_abi": attr.label(default = "//toolchains:cell_string_abi"),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
)
