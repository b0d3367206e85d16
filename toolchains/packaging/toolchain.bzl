"""The locked interpreter and the code with which actions assemble and finish wheels."""

visibility("private")

def _packaging_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(
        files = [ctx.file.main, ctx.file.sdk] + ctx.files.srcs,
        main = ctx.file.main,
        sdk = ctx.file.sdk,
    )]

packaging_toolchain = rule(
    implementation = _packaging_toolchain_impl,
    attrs = {
        "main": attr.label(allow_single_file = True, mandatory = True),
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "srcs": attr.label_list(allow_files = True),
    },
)
