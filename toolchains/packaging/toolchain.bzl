"""The locked interpreter, and the code with which actions compile, assemble and finish."""

load("//toolchains:catalog.bzl", "by_config", "sdk")

visibility("private")

# Ignore the host's Python settings, and write no bytecode into the SDK.
_PYTHON_FLAGS = ["-I", "-B", "-X", "utf8"]

def action_tools(with_torch):
    return by_config(lambda config: sdk(config.torch_action_tools if with_torch else config.action_tools), sdk("action-tools"))

def _packaging_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(
        # Apart, so that a change to the packaging recompiles nothing.
        compile_files = [ctx.file.main, ctx.file.sdk] + ctx.files.compile_srcs,
        files = [ctx.file.main, ctx.file.sdk] + ctx.files.srcs,
        main = ctx.file.main,
        python = [ctx.file.sdk.path + "/bin/python"] + _PYTHON_FLAGS,
        recorded_files = [ctx.file.main, ctx.file.sdk] + ctx.files.recorded_srcs,
        sdk = ctx.file.sdk,
    )]

packaging_toolchain = rule(
    implementation = _packaging_toolchain_impl,
    attrs = {
        "compile_srcs": attr.label_list(allow_files = True),
        "main": attr.label(allow_single_file = True, mandatory = True),
        "recorded_srcs": attr.label_list(allow_files = True),
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True),
    },
)
