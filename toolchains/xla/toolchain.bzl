"""The headers of XLA's FFI. As a toolchain, they are fetched only when a build uses them."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:types.bzl", "XLA")

visibility("//...")

def _xla_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(cc_info = sdk_cc_info(ctx, includes = ["include"]))]

xla_toolchain = rule(
    implementation = _xla_toolchain_impl,
    attrs = {"sdk": attr.label(allow_single_file = True, mandatory = True)},
)

def _current_xla_ffi_impl(ctx):
    return [ctx.toolchains[XLA].cc_info]

current_xla_ffi = rule(implementation = _current_xla_ffi_impl, provides = [CcInfo], toolchains = [XLA])
