"""The compiles that `pytools` has recorded of projects' own builds. None of this is public.

pytools/gpuwheel/project/recording/build_file.py writes the BUILD file that uses these rules.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:memory.bzl", "resource_set", "with_lean_headers")
load("//toolchains:types.bzl", "PACKAGING", "SHARED_PYTHON", "TORCH", "optional")
load(":action_tool.bzl", "run_request")
load(":cells.bzl", "recorded_cell", "recorded_name")
load(":sandbox.bzl", "SANDBOX_ATTRS", "SANDBOX_TOOLCHAINS", "describe_sandbox", "source_cache_requirements")

visibility("public")

RecordedInfo = provider(
    doc = "The recordings of one cell.",
    fields = {"rounds": "dict from a wheel's label to a list of structs of `files` and `leaves_work`"},
)
_CompiledInfo = provider(doc = "One compile.", fields = {"files": "the object, and then its result"})
_TurnsInfo = provider(doc = "What each compile waits for.", fields = {"files": "dict from its name to an empty file"})

def _turns_impl(ctx):
    files, last = {}, ctx.actions.declare_file("turns/first")
    python = ctx.toolchains[PACKAGING].python

    # Bazel runs the first action that it finds ready. In this pause, another thread finds them all.
    pause = "import sys, time; time.sleep(0.25 + len(sys.argv) / 500); open(sys.argv[1], 'w')"
    ctx.actions.run(
        arguments = python[1:] + ["-c", pause, last.path] + ctx.attr.compiles,
        executable = python[0],
        execution_requirements = {"no-cache": ""},
        inputs = [ctx.toolchains[PACKAGING].sdk],
        mnemonic = "CompileOrder",
        outputs = [last],
        progress_message = "Putting the compiles in order",
        toolchain = PACKAGING,
    )
    for name in ctx.attr.compiles:
        files[name] = ctx.actions.declare_file("turns/" + name)
        ctx.actions.expand_template(template = last, output = files[name])
        last = files[name]
    return [_TurnsInfo(files = files)]

turns = rule(
    implementation = _turns_impl,
    doc = """Makes compiles start in about this order, though Bazel has no priorities.

    Each takes an empty file that is copied from that of the one before, so they become ready in
    turn. None waits for another to end, and the order is in no cache key.
    """,
    attrs = {"compiles": attr.string_list()},
    toolchains = [PACKAGING],
)

def _recorded_compile_impl(ctx):
    python = ctx.toolchains[SHARED_PYTHON]
    sdks = {"shared-python": python.sdk if ctx.attr.is_attempt else None}
    layout, files = describe_sandbox(ctx, ctx.toolchains[TORCH], sdks, [], ctx.attr.has_conda)
    outputs = [ctx.actions.declare_file("objects/" + ctx.label.name + suffix) for suffix in [".o", ".json", ".compiled", ".fallback"]]
    attempt = ctx.attr.attempt[_CompiledInfo].files if ctx.attr.attempt else []
    index = ctx.toolchains[TORCH].index if ctx.toolchains[TORCH] else None

    # The fields of gpuwheel.actions.pep517.recorded.CompileRequest.
    request = layout | {
        "attempt": attempt[0].path if attempt else None,
        "blobs": ctx.file.unit.dirname,
        "object": outputs[0].path,
        "shared_python": python.name,
        "torch_index": index.path if index else None,
        "unit": ctx.file.unit.path,
    }
    run_request(
        ctx,
        "pep517.recorded:compile_recorded",
        "requests/" + ctx.label.name,
        request,
        # `--timings` finds the name here.
        arguments = ["--source=" + ctx.attr.source],
        execution_requirements = source_cache_requirements(ctx),
        input_sets = [each[DefaultInfo].files for each in ctx.attr.srcs],
        inputs = [ctx.file.unit, ctx.attr.turns[_TurnsInfo].files[ctx.label.name]] + files + attempt + ([index] if index else []),
        mnemonic = "RecordedCompileOrReuse",
        outputs = outputs,
        progress_message = ("Reusing or compiling " if attempt else "Compiling ") + ctx.attr.source.replace("%", "% "),
        resource_set = resource_set(with_lean_headers(ctx.attr.megabytes) if index else ctx.attr.megabytes),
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
        "turns": attr.label(providers = [_TurnsInfo], mandatory = True),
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
    return [config_common.FeatureFlagInfo(value = recorded_name(*[axis[BuildSettingInfo].value for axis in ctx.attr._axes]))]

cell_name = rule(
    implementation = _cell_name_impl,
    doc = "A flag for config_setting, with values like cu124/3.11/2.5.0 or cpu/3.11//aarch64.",
    attrs = {"_axes": attr.label_list(default = ["//toolchains:cell_" + axis for axis in ["config", "python", "torch", "platform"]])},
)
