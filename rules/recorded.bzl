"""The compiles that `pytools` has recorded of projects' own builds. None of this is public.

pytools/gpuwheel/project/recording/store.py writes the BUILD file that uses these rules.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "CONFIGS")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains/source:sandbox.bzl", "describe_sandbox")
load("//toolchains/source:toolchain.bzl", "SYSTEM_TOOLCHAIN")
load(":action_tool.bzl", "PACKAGING_TOOLCHAIN")
load(":cells.bzl", "recorded_cell")
load(":lookup.bzl", "archs_for")
load(":sandbox.bzl", "needs_full_sandbox", "source_cache_requirements")

visibility("public")

RecordedInfo = provider(
    doc = "The recordings of one cell.",
    fields = {"rounds": "dict from a wheel's label to a list of structs of `files` and `leaves_work`"},
)
_CompiledInfo = provider(doc = "One compile.", fields = {"files": "the object, and then its result"})

_ACCELERATOR = Label("//toolchains:accelerator_type")
_HOST = Label("//toolchains:host_type")
_SHARED_PYTHON = Label("//toolchains:shared_python_type")
_TORCH = Label("//toolchains:torch_type")

def _recorded_compile_impl(ctx):
    config = CONFIGS[ctx.attr._config[BuildSettingInfo].value]
    accelerator, tool, python = [ctx.toolchains[each] for each in [_ACCELERATOR, PACKAGING_TOOLCHAIN, _SHARED_PYTHON]]
    layout, files = describe_sandbox(
        struct(config = config, torch = ctx.attr._torch[BuildSettingInfo].value),
        accelerator = accelerator.accelerator if accelerator else None,
        archs = ctx.attr._archs[BuildSettingInfo].value,
        archs_are_requested = bool(archs_for(config, ctx.attr._arch[BuildSettingInfo].value)),
        has_conda = ctx.attr.has_conda,
        host = ctx.toolchains[_HOST].host,
        libraries = [],
        sdks = ctx.toolchains[SYSTEM_TOOLCHAIN].folders | {"tools": tool.sdk} | ({"shared-python": python.sdk} if ctx.attr.is_attempt else {}),
        torch = ctx.toolchains[_TORCH],
    )
    outputs = [ctx.actions.declare_file("objects/" + ctx.label.name + suffix) for suffix in [".o", ".json", ".compiled"]]
    attempt = ctx.attr.attempt[_CompiledInfo].files if ctx.attr.attempt else []
    request = ctx.actions.declare_file("requests/" + ctx.label.name)

    # The fields of gpuwheel.actions.pep517.recorded.CompileRequest.
    ctx.actions.write(request, json.encode(layout | {
        "attempt": attempt[0].path if attempt else None,
        "blobs": ctx.file.unit.dirname,
        "needs_full_sandbox": needs_full_sandbox(ctx),
        "object": outputs[0].path,
        "shared_python": python.name,
        "unit": ctx.file.unit.path,
    }))
    ctx.actions.run(
        arguments = tool.python[1:] + [tool.main.path, "source", "compile", request.path],
        executable = tool.python[0],
        execution_requirements = source_cache_requirements(ctx),
        inputs = [request, ctx.file.unit] + files + attempt + ctx.files.srcs + tool.recorded_files,
        mnemonic = "RecordedCompileOrReuse",
        outputs = outputs,
        progress_message = ("Reusing or compiling " if attempt else "Compiling ") + ctx.attr.source.replace("%", "% "),
        resource_set = resource_set(ctx.attr.megabytes),
        toolchain = PACKAGING_TOOLCHAIN,
    )
    return [_CompiledInfo(files = outputs[:2])]

recorded_compile = rule(
    implementation = _recorded_compile_impl,
    attrs = {
        "attempt": attr.label(providers = [_CompiledInfo]),
        "has_conda": attr.bool(),
        "is_attempt": attr.bool(),
        "megabytes": attr.int(mandatory = True),
        "source": attr.string(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "unit": attr.label(allow_single_file = True, mandatory = True),
        "uses_torch": attr.bool(),
        "_arch": attr.label(default = "//:arch"),
        "_archs": attr.label(default = "//toolchains:cell_archs"),
        "_config": attr.label(default = "//toolchains:cell_config"),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
    cfg = recorded_cell,
    toolchains = [PACKAGING_TOOLCHAIN, SYSTEM_TOOLCHAIN, _HOST, _SHARED_PYTHON] +
                 [config_common.toolchain_type(each, mandatory = False) for each in [_ACCELERATOR, _TORCH]],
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
