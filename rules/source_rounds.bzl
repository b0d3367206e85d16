"""The actions that run a project's own backend: its whole build, or the rounds that record it."""

load("@bazel_skylib//lib:collections.bzl", "collections")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:platforms.bzl", "platform_suffix")
load(":action_tool.bzl", "run_request")
load(":recorded.bzl", "RecordedInfo")
load(":sandbox.bzl", "abi_flags", "source_cache_requirements")

visibility("private")

# A build whose objects have other names each time would go on deferring them.
_LAST_ROUND = 9

_MODES = {
    "build": struct(mnemonic = "SourceCompile", verb = "Building"),
    "inspect": struct(mnemonic = "SourceRead", verb = "Inspecting"),
    "last round": struct(mnemonic = "SourceCompileOrReuse", verb = "Replaying the build of"),
    "record": struct(mnemonic = "SourceCompileOrReuse", verb = "Running the build of"),
}

def _all_cores(*_):
    """Reserves every core. Bazel starts an action that asks for more than there is when nothing else runs."""
    return {"cpu": 1024, "memory": 2048}

def _run(ctx, backend, name, mode, earlier = [], objects = [], compiles_itself = False):
    """Registers one run of the backend, and returns its outputs by their fields in actions/pep517/request.py."""
    suffixes = {"wheel": "zip"} | ({} if mode == "build" else {"blobs": "tar", "compiles": "compiled", "round": "json"})
    outputs = {field: ctx.actions.declare_file("{}/{}.{}".format(ctx.label.name, name, suffix)) for field, suffix in suffixes.items()}
    cell = backend.cell
    request = backend.layout | backend.additions.request | {"blobs": "", "compiles": "", "round": ""} | {
        "archs": ctx.attr._archs[BuildSettingInfo].value,
        "build_requires": ctx.attr.build_requires,
        "conda": ctx.attr.conda,
        "config": cell.config.name,
        "earlier": [each.round.path for each in earlier],
        "env": ctx.attr.env,
        "has_extensions": bool(ctx.attr.extensions),
        "jobs": ctx.attr._jobs[BuildSettingInfo].value,
        "label": ctx.attr.wheel_label,
        "live_output": ctx.attr._live_output[BuildSettingInfo].value,
        "mode": mode,
        "objects": [file.path for file in objects if file.extension == "o"],
        "pure": ctx.attr.pure,
        "python": cell.python.name,
        "row_env": ctx.attr._env[BuildSettingInfo].value,
        "srcs": [file.path for file in ctx.files.srcs],
        "stable_torch": ctx.attr._stable_torch[BuildSettingInfo].value,
        # A recorded compile's cell has no built torch, so that all Pythons share it.
        "unit_flags": abi_flags(cell.host) if cell.built_torch else [],
        "vendor": cell.config.vendor,
        "version": ctx.attr.version or None,
        "wheels": [folder.path for folder in backend.wheels],
    } | {field: file.path for field, file in outputs.items()}
    run_request(
        ctx,
        "pep517.build:main",
        "{}/{}.request".format(ctx.label.name, name),
        request,
        execution_requirements = {"block-network": ""} | source_cache_requirements(ctx),
        inputs = backend.files + backend.additions.files + ctx.files.srcs + backend.wheels + objects + [each.round for each in earlier],
        mnemonic = _MODES[mode].mnemonic,
        outputs = outputs.values(),
        progress_message = "{} {} for {} and Python {}{}".format(_MODES[mode].verb, ctx.attr.wheel_label, cell.config.name, cell.python.name, platform_suffix(cell.platform)),
        resource_set = _all_cores if compiles_itself else resource_set(1024),
    )
    return struct(**outputs)

def run_backend(ctx, backend):
    """Registers every way to run a project's backend in one cell.

    Args:
      ctx: of a source_build.
      backend: has the `cell`, the sandbox's `layout` and `files`, the project's `additions`, and the `wheels` that it is built against.

    Returns:
      A struct of the outputs of
        built: the run that gives the wheel.
        inspection: the run that finds what the build requires.
        objects: those of the recorded compiles, with their results.
        rounds: each round, of which there is one more than `pytools` has recorded.
    """
    inspection = _run(ctx, backend, "inspection", "inspect")
    if ctx.attr.extensions:
        return struct(built = _run(ctx, backend, "placeholders", "record"), inspection = inspection, objects = [], rounds = [])
    recorded = ctx.attr._recorded[RecordedInfo].rounds.get(ctx.attr.wheel_label)
    rounds, objects, leaves_work = [_run(ctx, backend, "round0", "record")], [], False
    for deferred in recorded or []:
        objects = collections.uniq(objects + deferred.files)
        leaves_work = leaves_work or deferred.leaves_work
        mode = "last round" if len(rounds) == _LAST_ROUND else "record"
        rounds.append(_run(ctx, backend, "round{}".format(len(rounds)), mode, rounds, objects, leaves_work))
    built = _run(ctx, backend, "build", "build", compiles_itself = not ctx.attr.pure) if recorded == None else rounds[-1]
    return struct(built = built, inspection = inspection, objects = objects, rounds = rounds)
