"""gpu_library: host and device code that is compiled once for all Pythons, wherever it can be."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:types.bzl", "SHARED_PYTHON")
load(":cells.bzl", "library_cell")
load(":compile.bzl", "COMPILE_ATTRS", "COMPILE_TOOLCHAINS", "compile_sources")
load(":native_code.bzl", "OwnCodeInfo", "native_code")
load(":per_python.bzl", "archive_for_python")

visibility("//")

def _gpu_library_impl(ctx):
    if not ctx.attr.uses_torch and "torch" in native_code(ctx.attr.deps).axes.to_list():
        fail("{} has `uses_torch = False`, but depends on @gpuwheel//:torch. Remove one of the two.".format(ctx.label))
    python = ctx.toolchains[SHARED_PYTHON]
    compiled = compile_sources(ctx, python, shared = True, torch_free = not ctx.attr.uses_torch)
    attempts = struct(
        folder = compiled.runner.folder,
        label = ctx.label,
        objects = compiled.objects,
        sharing_check = _sharing_check(ctx, compiled.runner),
        steps = compiled.runner.steps,
        verdicts = compiled.runner.verdicts,
    )

    # This archive is for rules such as cc_test. An extension replaces it by that of its own Python.
    linking_context, library = archive_for_python(
        ctx,
        ctx.label.name,
        compiled.cc,
        attempts,
        python,
        linking_contexts = compiled.linking_contexts,
        user_link_flags = ctx.attr.linkopts,
    )
    archives = [library.pic_static_library] if library else []
    return [
        CcInfo(compilation_context = compiled.compilation_context, linking_context = linking_context),
        DefaultInfo(files = depset(archives)),
        OwnCodeInfo(
            archs = compiled.archs,
            attempts = {archive: attempts for archive in archives},
            editor = compiled.editor,
            extensions = [],
            inputs = compiled.inputs,
        ),
    ]

def _sharing_check(ctx, runner):
    """Returns a file that can be built only if each of the library's objects serves every Python."""
    output = ctx.actions.declare_file("_objs/{}.shared".format(ctx.label.name))
    options = ["--require-shared=" + ctx.label.name, "--object=" + output.path]
    ctx.actions.run(
        arguments = runner.command[1:] + options + ["--verdict=" + file.path for file in runner.verdicts.values()] + ["--"],
        executable = runner.command[0],
        inputs = runner.inputs + runner.verdicts.values(),
        mnemonic = "SharingCheck",
        outputs = [output],
        progress_message = "Checking that %{label} serves every Python",
        toolchain = None,
    )
    return output

gpu_library = rule(
    implementation = _gpu_library_impl,
    doc = "Host and device code. Each source that does not use Python is compiled once for all Pythons.",
    attrs = COMPILE_ATTRS | {
        "uses_torch": attr.bool(
            default = True,
            doc = "False shares its objects between the torch releases of one string ABI, and checks that it can.",
        ),
    },
    cfg = library_cell,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = COMPILE_TOOLCHAINS + [SHARED_PYTHON],
)
