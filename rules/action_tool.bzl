"""Runs functions of pytools/gpuwheel/actions inside actions. pytools/action.py says how they are named."""

load("//toolchains:types.bzl", "PACKAGING")

visibility([
    "//pytools",
    "//toolchains/torch",
])

def run_action_tool(ctx, arguments, tools = None, **action):
    tool = ctx.toolchains[PACKAGING]
    ctx.actions.run(
        arguments = tool.python[1:] + [tool.main.path] + arguments,
        executable = tool.python[0],
        toolchain = PACKAGING,
        tools = tools or tool.files,
        **action
    )

def run_request(ctx, function, path, fields, inputs, arguments = [], input_sets = [], **action):
    """Writes the fields into a JSON file at `path`, and runs a function on that. `input_sets` has depsets of further inputs."""
    request = ctx.actions.declare_file(path)
    ctx.actions.write(request, json.encode(fields))
    run_action_tool(ctx, [function, request.path] + arguments, inputs = depset([request] + inputs, transitive = input_sets), **action)

def _action_tool_impl(ctx):
    tool = ctx.toolchains[PACKAGING]
    launcher = ctx.actions.declare_file(ctx.label.name)
    command = " ".join(['"{}"'.format(word) for word in tool.python + [tool.main.path, ctx.attr.function]])
    ctx.actions.write(launcher, '#!/bin/sh\nexec {} "$@"\n'.format(command), is_executable = True)

    # Not as runfiles, among which Bazel 7 does not send a folder to a remote worker.
    return [DefaultInfo(executable = launcher, files = depset([launcher] + tool.files))]

action_tool = rule(
    implementation = _action_tool_impl,
    doc = "A function as an executable. py_binary would start the host's Python.",
    attrs = {"function": attr.string(mandatory = True)},
    executable = True,
    toolchains = [PACKAGING],
)
