"""The settings that gcc and the device compilers of a cell must agree on."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "TORCHES")
load("//toolchains:providers.bzl", "HostInfo")

visibility("//toolchains/...")

TRIPLE = "x86_64-conda-linux-gnu"

def string_abi_define(torch):
    return "_GLIBCXX_USE_CXX11_ABI={}".format(int(torch.cxx11_abi))

def _host_impl(ctx):
    debug = ctx.var["COMPILATION_MODE"] == "dbg"

    # Every object of a torch extension needs torch's ABI, even one that never includes torch.
    torch = TORCHES.get(ctx.attr._torch[BuildSettingInfo].value)
    return [HostInfo(
        debug = debug,
        defines = ([] if debug else ["NDEBUG"]) + ([string_abi_define(torch)] if torch else []),
        flags = ["-fPIC", "-ffunction-sections", "-fdata-sections"] + (["-O0", "-g"] if debug else ["-O2"]),
        sdk = ctx.file.sdk,
        standard = "-std=c++{}".format(max(17, torch.cxx_standard if torch else 0)),
        sysroot = "{}/{}/sysroot".format(ctx.file.sdk.path, TRIPLE),
        triple = TRIPLE,
    )]

host = rule(
    implementation = _host_impl,
    attrs = {
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
)
