"""For the BUILD files that `pytools` generates in its cache. None of this is public."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":cells.bzl", "extension_cell", "library_cell")
load(":compile.bzl", "COMPILE_ATTRS", "COMPILE_TOOLCHAINS", "compile_sources")
load(":gpu_library.bzl", "library_providers")

visibility("public")

_PYTHON = Label("//toolchains:python_type")
_SHARED_PYTHON = Label("//toolchains:shared_python_type")

_AttemptsInfo = provider(doc = "Objects that may serve every Python.", fields = {"attempts": "see compile_action.bzl"})

def _attempts_impl(ctx):
    attempts = {}
    compile_sources(ctx, ctx.toolchains[_SHARED_PYTHON], attempts = attempts, shared = True, translate = False)
    return [_AttemptsInfo(attempts = attempts)]

_attempts = rule(
    implementation = _attempts_impl,
    attrs = COMPILE_ATTRS | {"uses_torch": attr.bool(default = True)},
    cfg = library_cell,
    fragments = ["cpp"],
    toolchains = COMPILE_TOOLCHAINS + [_SHARED_PYTHON],
)

def _objects_impl(ctx):
    attempts = ctx.attr.attempts[_AttemptsInfo].attempts
    return library_providers(ctx, compile_sources(ctx, ctx.toolchains[_PYTHON], attempts = attempts, translate = False))

_objects = rule(
    implementation = _objects_impl,
    attrs = COMPILE_ATTRS | {"abi3": attr.string(), "attempts": attr.label(providers = [_AttemptsInfo])},
    cfg = extension_cell,
    fragments = ["cpp"],
    toolchains = COMPILE_TOOLCHAINS + [_PYTHON],
)

def extension_objects(name, bindings = [], **attrs):
    """A library whose sources are compiled once if the proof holds, and else for each Python.

    Args:
      name: the target's name.
      bindings: the sources for which the proof need not be tried.
      **attrs: those of a gpu_library. The project's build has done any translation to HIP.
    """
    tried = {key: [src for src in srcs if src not in bindings] for key, srcs in attrs.items() if key.endswith("srcs")}
    _attempts(name = name + ".shared", **(attrs | tried))
    _objects(name = name, attempts = name + ".shared", **attrs)

def _cell_name_impl(ctx):
    return [config_common.FeatureFlagInfo(value = "/".join([axis[BuildSettingInfo].value for axis in ctx.attr._axes]))]

cell_name = rule(
    implementation = _cell_name_impl,
    doc = "A flag for config_setting, with values like cu124/3.11/2.5.0.",
    attrs = {"_axes": attr.label_list(default = ["//toolchains:cell_" + axis for axis in ["config", "python", "torch"]])},
)
