"""Keeps a project's own build out of every cache, unless it must run in a full sandbox."""

visibility("private")

def needs_full_sandbox(ctx):
    """Returns whether a project's own build must fail where it gets no namespaces."""

    # pytools/gpuwheel/bazel/host.py defines this.
    return ctx.var.get("gpuwheel_sandbox") == "full"

def source_cache_requirements(ctx):
    """Returns the execution requirements of an action whose outputs hold a project's own build."""

    # In a weak sandbox, the result may depend on the host's files and network, which no key covers.
    return {} if needs_full_sandbox(ctx) else {"no-cache": ""}
