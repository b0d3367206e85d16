"""The settings that gcc and the device compilers of a cell must agree on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "TORCHES", "sdk")
load("//toolchains:providers.bzl", "HostInfo")

visibility("//toolchains/...")

_TRIPLE = "x86_64-conda-linux-gnu"

def gcc_sdk(program = ""):
    """Selects the SDK that the manylinux flag asks for, or a program in it."""
    path = "bin/{}-{}".format(_TRIPLE, program) if program else ""
    return select({":manylinux2014": sdk("gcc-manylinux2014", path), "//conditions:default": sdk("gcc", path)})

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
