"""torch's headers and libraries."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "TORCHES")
load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:providers.bzl", "NeedsInfo")
load("//toolchains/cc:host.bzl", "string_abi_define")

visibility("//...")

_TYPE = Label("//toolchains:torch_type")

# What torch.utils.cpp_extension adds for each vendor.
_LIBRARIES = {"cuda": ["c10_cuda", "torch_cuda"]}
_DEFINES = {"cuda": [
    "__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "__CUDA_NO_HALF2_OPERATORS__",
    "__CUDA_NO_HALF_CONVERSIONS__",
    "__CUDA_NO_HALF_OPERATORS__",
]}

def _torch_toolchain_impl(ctx):
    torch = TORCHES[ctx.label.name]
    vendor = ctx.attr._vendor[BuildSettingInfo].value
    return [platform_common.ToolchainInfo(cc_info = sdk_cc_info(
        ctx,
        defines = [string_abi_define(torch.cxx11_abi)] + torch.pybind11_defines + _DEFINES.get(vendor, []),
        includes = ["include", "include/torch/csrc/api/include"],
        # The link keeps only those that are used.
        libraries = ("lib", ["c10", "torch_cpu"] + _LIBRARIES.get(vendor, []) + ["torch_python"]),
        # Tensors pass through pybind11 only if it is torch's own, even beside //:pybind11.
        preferred_includes = ["pybind11"],
    ))]

torch_toolchain = rule(
    implementation = _torch_toolchain_impl,
    attrs = {
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_vendor": attr.label(default = "//toolchains:cell_vendor"),
    },
)

def _resolved_torch_impl(ctx):
    torch = ctx.toolchains[_TYPE]

    # A cell without torch is analysed only to find out whether its wheel needs one.
    return [torch.cc_info if torch else CcInfo()]

resolved_torch = rule(
    implementation = _resolved_torch_impl,
    toolchains = [config_common.toolchain_type(_TYPE, mandatory = False)],
)

def _current_torch_impl(ctx):
    return [BuildSettingInfo(value = ctx.build_setting_value), NeedsInfo(axis = "torch"), ctx.attr._resolved[CcInfo]]

current_torch = rule(
    implementation = _current_torch_impl,
    # A build setting cannot resolve toolchains itself.
    attrs = {"_resolved": attr.label(default = "//toolchains/torch:resolved")},
    build_setting = config.string_list(flag = True),
)
