"""CPython's headers, each release with a pybind11 that supports it."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "PYTHONS")
load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:providers.bzl", "NeedsInfo")
load("//toolchains:types.bzl", "PYTHON", "optional")

visibility("//...")

def _python_toolchain_impl(ctx):
    abi = PYTHONS[ctx.label.name].abi_tag.removeprefix("cp")
    return [platform_common.ToolchainInfo(
        cc_info = sdk_cc_info(ctx, includes = ["python"]),
        extension_suffix = ".cpython-{}-{}-linux-gnu.so".format(abi, ctx.attr._platform[BuildSettingInfo].value),
        name = ctx.label.name,
        pybind11 = sdk_cc_info(ctx, includes = ["pybind11", "python"]),
        sdk = ctx.file.sdk,
    )]

python_toolchain = rule(
    implementation = _python_toolchain_impl,
    attrs = {
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_platform": attr.label(default = "//toolchains:cell_platform"),
    },
)

def _current_pybind11_impl(ctx):
    python = ctx.toolchains[PYTHON]
    return [python.pybind11 if python else CcInfo(), NeedsInfo(axis = "python", torch = [])]

current_pybind11 = rule(
    implementation = _current_pybind11_impl,
    toolchains = optional(PYTHON),
)
