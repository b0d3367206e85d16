"""The headers of XLA's FFI. As a toolchain, they are fetched only when a build uses them."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:types.bzl", "XLA")

visibility("//...")

def _current_xla_ffi_impl(ctx):
    return [sdk_cc_info(ctx, includes = ["include"], root = ctx.toolchains[XLA].folder)]

current_xla_ffi = rule(implementation = _current_xla_ffi_impl, provides = [CcInfo], toolchains = [XLA])
