"""The headers and libraries of a torch that a source_wheel has built."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//rules:action_tool.bzl", "run_request")
load("//toolchains:catalog.bzl", "CONFIGS", "series")
load("//toolchains:providers.bzl", "built_torch_in")
load("//toolchains:types.bzl", "PACKAGING")
load(":toolchain.bzl", "torch_cc_info")

visibility("private")

def _built_torch_toolchain_impl(ctx):
    built = built_torch_in(ctx.attr._built_torch)
    if not built:
        return []
    config = CONFIGS[ctx.attr._config[BuildSettingInfo].value]
    folder = ctx.actions.declare_directory(ctx.label.name)
    run_request(
        ctx,
        "wheel.built_torch:unpack",
        ctx.label.name + ".request",
        built.request,
        arguments = [folder.path],
        # Unpacking is cheaper than caching its files a second time.
        execution_requirements = {"no-cache": ""},
        inputs = [built.wheel.folder],
        mnemonic = "TorchUnpack",
        outputs = [folder],
        progress_message = "Unpacking " + built.request["label"],
    )

    # Its own cpp_extension.py cannot be read before it is built.
    builds = config.torch_builds[built.wheel.platform]
    newest = builds[sorted(builds, key = series)[-1]]
    return [platform_common.ToolchainInfo(
        cc_info = torch_cc_info(ctx, folder, newest["defines"], config.torch_libraries),
        device_defines = newest["device_defines"],
        index = None,
        sdk = folder,
    )]

built_torch_toolchain = rule(
    implementation = _built_torch_toolchain_impl,
    doc = "Gives what the rules' compiles take from a locked torch's toolchain, if the cell's torch is built.",
    attrs = {
        "_built_torch": attr.label(default = "//toolchains:built_torch"),
        "_config": attr.label(default = "//toolchains:cell_config"),
    },
    toolchains = [PACKAGING],
)
