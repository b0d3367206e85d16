"""The compiles that `pytools` has recorded of projects' own builds. None of this is public.

pytools/gpuwheel/project/recording/store.py writes the BUILD file that uses these rules.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:types.bzl", "PACKAGING", "SHARED_PYTHON", "TORCH", "optional")
load(":action_tool.bzl", "run_request")
load(":cells.bzl", "recorded_cell")
load(":sandbox.bzl", "SANDBOX_ATTRS", "SANDBOX_TOOLCHAINS", "describe_sandbox", "source_cache_requirements")

visibility("public")

RecordedInfo = provider(
    doc = "The recordings of one cell.",
    fields = {"rounds": "dict from a wheel's label to a list of structs of `files` and `leaves_work`"},
)
_CompiledInfo = provider(doc = "One compile.", fields = {"files": "the object, and then its result"})

def _recorded_compile_impl(ctx):
    python = ctx.toolchains[SHARED_PYTHON]
    sdks = {"shared-python": python.sdk if ctx.attr.is_attempt else None}
    layout, files = describe_sandbox(ctx, ctx.toolchains[TORCH], sdks, [], ctx.attr.has_conda)
    outputs = [ctx.actions.declare_file("objects/" + ctx.label.name + suffix) for suffix in [".o", ".json", ".compiled"]]
    attempt = ctx.attr.attempt[_CompiledInfo].files if ctx.attr.attempt else []

    # The fields of gpuwheel.actions.pep517.recorded.CompileRequest.
    request = layout | {
        "attempt": attempt[0].path if attempt else None,
        "blobs": ctx.file.unit.dirname,
        "object": outputs[0].path,
        "shared_python": python.name,
        "unit": ctx.file.unit.path,
    }
    run_request(
        ctx,
        "pep517.recorded:compile_recorded",
        "requests/" + ctx.label.name,
        request,
        execution_requirements = source_cache_requirements(ctx),
        inputs = [ctx.file.unit] + files + attempt + ctx.files.srcs,
        mnemonic = "RecordedCompileOrReuse",
        outputs = outputs,
        progress_message = ("Reusing or compiling " if attempt else "Compiling ") + ctx.attr.source.replace("%", "% "),
        resource_set = resource_set(ctx.attr.megabytes),
        tools = ctx.toolchains[PACKAGING].recorded_files,
    )
    return [_CompiledInfo(files = outputs[:2])]

recorded_compile = rule(
    implementation = _recorded_compile_impl,
    attrs = SANDBOX_ATTRS | {
        "attempt": attr.label(providers = [_CompiledInfo]),
        "has_conda": attr.bool(),
        "is_attempt": attr.bool(),
        "megabytes": attr.int(mandatory = True),
        "source": attr.string(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "unit": attr.label(allow_single_file = True, mandatory = True),
        "uses_torch": attr.bool(),
    },
    cfg = recorded_cell,
    toolchains = SANDBOX_TOOLCHAINS + [SHARED_PYTHON] + optional(TORCH),
)

def _recording_impl(ctx):
    files = {target.label.name: target[_CompiledInfo].files for target in ctx.attr.compiles}
    return [RecordedInfo(rounds = {ctx.attr.wheel: [
        struct(files = [file for key in each["keys"] for file in files[key]], leaves_work = each["leaves_work"])
        for each in json.decode(ctx.attr.rounds)
    ]})]

recording = rule(
    implementation = _recording_impl,
    doc = "What the rounds of one wheel have deferred, in one cell.",
    attrs = {
        "compiles": attr.label_list(providers = [_CompiledInfo]),
        "rounds": attr.string(mandatory = True),
        "wheel": attr.string(mandatory = True),
    },
)

def _recordings_impl(ctx):
    return [RecordedInfo(rounds = dict([each for dep in ctx.attr.deps for each in dep[RecordedInfo].rounds.items()]))]

recordings = rule(implementation = _recordings_impl, attrs = {"deps": attr.label_list(providers = [RecordedInfo])})

def _cell_name_impl(ctx):
    return [config_common.FeatureFlagInfo(value = "/".join([axis[BuildSettingInfo].value for axis in ctx.attr._axes]))]

cell_name = rule(
    implementation = _cell_name_impl,
    doc = "A flag for config_setting, with values like cu124/3.11/2.5.0.",
    attrs = {"_axes": attr.label_list(default = ["//toolchains:cell_" + axis for axis in ["config", "python", "torch"]])},
)
