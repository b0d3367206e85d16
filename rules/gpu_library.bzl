"""gpu_library: host and device code that does not depend on the Python version."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":cells.bzl", "library_cell")
load(":compile.bzl", "COMPILE_ATTRS", "COMPILE_TOOLCHAINS", "compile_sources")
load(":native_code.bzl", "OwnCodeInfo", "native_code")

visibility("//")

_SHARED_PYTHON = Label("//toolchains:shared_python_type")

def _gpu_library_impl(ctx):
    if not ctx.attr.uses_torch and "torch" in native_code(ctx.attr.deps).axes.to_list():
        fail("{} has `uses_torch = False`, but depends on @gpuwheel//:torch. Remove one of the two.".format(ctx.label))
    return library_providers(ctx, compile_sources(
        ctx,
        python = ctx.toolchains[_SHARED_PYTHON],
        shared = True,
        torch_free = not ctx.attr.uses_torch,
    ))

def library_providers(ctx, compiled):
    """Archives the result of `compile_sources`.

    Args:
      ctx: the rule's context.
      compiled: that result.

    Returns:
      The rule's providers.
    """
    linking_context, linked = cc_common.create_linking_context_from_compilation_outputs(
        name = ctx.label.name,
        actions = ctx.actions,
        # Kernels and torch operators register themselves, so nothing else refers to them.
        alwayslink = True,
        compilation_outputs = compiled.outputs,
        disallow_dynamic_library = True,
        linking_contexts = compiled.linking_contexts,
        user_link_flags = ctx.attr.linkopts,
        **compiled.cc
    )
    library = linked.library_to_link
    return [
        CcInfo(compilation_context = compiled.compilation_context, linking_context = linking_context),
        DefaultInfo(files = depset([library.pic_static_library] if library else [])),
        OwnCodeInfo(archs = compiled.archs, editor = compiled.editor, extensions = [], inputs = compiled.inputs),
    ]

gpu_library = rule(
    implementation = _gpu_library_impl,
    doc = "Host and device code, compiled once for all Pythons.",
    attrs = COMPILE_ATTRS | {
        "uses_torch": attr.bool(
            default = True,
            doc = "False shares its objects between the torch releases of one string ABI, and checks that it can.",
        ),
    },
    cfg = library_cell,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = COMPILE_TOOLCHAINS + [_SHARED_PYTHON],
)
