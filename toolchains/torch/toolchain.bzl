"""torch's headers and libraries."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "TORCHES_BY_PLATFORM", "by_config", "sdk", "series")
load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:providers.bzl", "HostInfo", "NeedsInfo")
load("//toolchains:types.bzl", "PACKAGING", "TORCH", "optional")
load("//toolchains/cc:host.bzl", "string_abi_define")
load("//toolchains/rocm:torch.bzl", "TRANSLATOR_ATTRS")
load(":derived.bzl", "derived_torch")
load(":index.bzl", "HEADER_FOLDERS")

visibility("//...")

def _library_headers_of(config):
    if not (config.torch_from_cuda and config.library_headers) or config.lacks_sdk:
        return []

    # An SDK from the vendor may hold some of them itself, and those are of the right release.
    return ([sdk(config.name)] if config.vendor_layout else []) + [sdk(config.library_headers)]

def library_headers():
    """Selects the SDKs with the libraries' headers, which a derived torch's headers include."""
    return by_config(_library_headers_of, [])

def _stable_defines(oldest):
    """Returns the macro under which torch's headers offer only the stable ABI of that release."""
    if not oldest:
        return []
    major, minor = series(oldest)
    return ["TORCH_TARGET_VERSION=0x%x" % (major << 56 | minor << 48)]

def torch_cc_info(ctx, folder, defines, device_libraries):
    return sdk_cc_info(
        ctx,
        defines = defines,
        includes = ["include", "include/torch/csrc/api/include"],
        # The link keeps only those that are used.
        libraries = ("lib", ["c10", "torch_cpu"] + device_libraries + ["torch_python"]),
        # Tensors pass through pybind11 only if it is torch's own, even beside //:pybind11.
        preferred_includes = ["pybind11"],
        root = folder,
    )

def _torch_toolchain_impl(ctx):
    platform = ctx.attr._host[HostInfo].platform
    torch = TORCHES_BY_PLATFORM[platform][ctx.label.name]
    config = CONFIGS[ctx.attr._config[BuildSettingInfo].value]
    build = config.torch_builds[platform][ctx.label.name]
    defines = [string_abi_define(torch.cxx11_abi)] + torch.pybind11_defines + build["defines"] + _stable_defines(ctx.attr._stable[BuildSettingInfo].value)
    own = torch_cc_info(ctx, ctx.file.sdk, defines, [] if config.torch_from_cuda else config.torch_libraries)
    derived = derived_torch(ctx, config) if config.torch_from_cuda else None
    return [platform_common.ToolchainInfo(
        cc_info = cc_common.merge_cc_infos(cc_infos = ([derived.cc_info] if derived else []) + [own]),
        defines = build["defines"],
        derived = derived,
        device_defines = build["device_defines"],
        header_folders = [ctx.file.sdk.path + "/" + folder for folder in HEADER_FOLDERS],
        index = ctx.file.index,
        library_headers = ctx.files.library_headers,
        sdk = ctx.file.sdk,
    )]

torch_toolchain = rule(
    implementation = _torch_toolchain_impl,
    attrs = TRANSLATOR_ATTRS | {
        "index": attr.label(allow_single_file = True),
        "library_headers": attr.label_list(allow_files = True),
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_config": attr.label(default = "//toolchains:cell_config"),
        "_host": attr.label(default = "//toolchains/cc:host"),
        "_stable": attr.label(default = "//toolchains:cell_stable_torch"),
    },
    toolchains = [PACKAGING],
)

def _resolved_torch_impl(ctx):
    built = ctx.attr._built
    torch = built[platform_common.ToolchainInfo] if platform_common.ToolchainInfo in built else ctx.toolchains[TORCH]

    # A cell without torch is analysed only to find out whether its wheel needs one.
    return [torch.cc_info if torch else CcInfo(), NeedsInfo(axis = "torch", torch = [torch] if torch else [])]

resolved_torch = rule(
    implementation = _resolved_torch_impl,
    attrs = {"_built": attr.label(default = "//toolchains/torch:built")},
    toolchains = optional(TORCH),
)

_CELL_TORCH = str(Label("//toolchains:cell_torch"))

torch_release = rule(
    implementation = lambda ctx: [DefaultInfo(files = depset([ctx.toolchains[TORCH].sdk]))],
    doc = "The SDK of one build, whichever the cell has.",
    attrs = {"build": attr.string(mandatory = True)},
    cfg = transition(implementation = lambda _settings, attr: {_CELL_TORCH: attr.build}, inputs = [], outputs = [_CELL_TORCH]),
    toolchains = [TORCH],
)

def _current_torch_impl(ctx):
    resolved = ctx.attr._resolved
    return [BuildSettingInfo(value = ctx.build_setting_value), resolved[NeedsInfo], resolved[CcInfo]]

current_torch = rule(
    implementation = _current_torch_impl,
    # A build setting cannot resolve toolchains itself.
    attrs = {"_resolved": attr.label(default = "//toolchains/torch:resolved")},
    build_setting = config.string_list(flag = True),
)
