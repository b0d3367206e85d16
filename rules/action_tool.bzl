"""Runs pytools/gpuwheel/actions/main.py inside actions."""

visibility(["//pytools"])

PACKAGING_TOOLCHAIN = Label("//toolchains:packaging_type")

def run_action_tool(ctx, arguments, **action):
    tool = ctx.toolchains[PACKAGING_TOOLCHAIN]
    ctx.actions.run(
        arguments = tool.python[1:] + [tool.main.path] + arguments,
        executable = tool.python[0],
        toolchain = PACKAGING_TOOLCHAIN,
        tools = tool.files,
        **action
    )

def _action_tool_impl(ctx):
    tool = ctx.toolchains[PACKAGING_TOOLCHAIN]
    launcher = ctx.actions.declare_file(ctx.label.name)
    command = " ".join(['"{}"'.format(word) for word in tool.python + [tool.main.path, ctx.label.name]])
    ctx.actions.write(launcher, '#!/bin/sh\nexec {} "$@"\n'.format(command), is_executable = True)

    # Not as runfiles, among which Bazel 7 does not send a folder to a remote worker.
    return [DefaultInfo(executable = launcher, files = depset([launcher] + tool.files))]

action_tool = rule(
    implementation = _action_tool_impl,
    doc = "The subcommand of this name as an executable. py_binary would start the host's Python.",
    executable = True,
    toolchains = [PACKAGING_TOOLCHAIN],
)
