"""Finishes one cell's wheel: metadata, audit, final name and canonical zip."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "TORCHES", "series")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:platforms.bzl", "platform_suffix")
load("//toolchains:types.bzl", "PACKAGING")
load(":action_tool.bzl", "run_request")
load(":cell_info.bzl", "CellInfo")
load(":labels.bzl", "label_text")
load(":payload.bzl", "path_in_project")
load(":sandbox.bzl", "source_cache_requirements")
load(":version.bzl", "VERSION_ATTRS", "versioning")

visibility("private")

FinishedInfo = provider(
    doc = "One finished wheel. Its name is known only after the audit, so it lies in a folder.",
    fields = {
        "cell": "CellInfo",
        "folder": "File: holds the wheel",
        "platform": "str: the requested one, though a pure project is built on the host's",
        "report": "File: JSON that tells `pytools` of the wheel",
    },
)

def _oldest_torch(stable_torch):
    """Returns the SDK of the first release of that series, whose headers say what it has."""
    builds = [build for build in TORCHES if stable_torch and series(build) == series(stable_torch)]
    return Label("//toolchains/torch:{}.release".format(builds[0])) if builds else None

def _stable_torch(ctx, cell):
    """Returns the request's `stable_torch`."""
    oldest = ctx.attr.stable_torch
    if oldest and not cell.uses_torch:
        fail("{} has `stable_torch`, and does not depend on @gpuwheel//:torch. Remove that.".format(ctx.label))
    if not (oldest and cell.torch):
        return None
    if series(cell.torch) < series(oldest):
        fail("{} needs torch {} or newer, and is built with {}.".format(ctx.label, oldest, cell.torch))
    return {"headers": ctx.file._oldest_torch.path + "/include", "oldest": oldest}

def _finish_impl(ctx):
    cell = ctx.attr.payload[CellInfo]
    config = cell.config
    folder = ctx.actions.declare_directory(ctx.label.name)
    report = ctx.actions.declare_file(ctx.label.name + ".json")
    version_file = ctx.file.version_file
    requires = config.requires + [text for library in cell.libraries for text in library.requires]
    platform = ctx.attr._platform[BuildSettingInfo].value
    stable_torch = _stable_torch(ctx, cell)

    # The fields of gpuwheel.actions.wheel.request.FinishRequest.
    request = {
        "archs": cell.archs,
        "assembled": ctx.file.assembled.path,
        "built_torch": cell.built_torch.request if cell.built_torch else None,
        "config": None if cell.pure else config.name,
        "debug": ctx.var["COMPILATION_MODE"] == "dbg",
        "extensions": cell.extensions,
        "folder": folder.path,
        "glibc": config.glibc,
        "known_archs": [] if cell.pure else config.archs,
        "manylinux": ctx.attr._manylinux[BuildSettingInfo].value,
        "metadata_files": {path_in_project(file, ctx.file.pyproject): file.path for file in ctx.files.metadata_files},
        "platform": platform,
        "provenance": cell.provenance.request,
        "provided_libraries": ctx.attr.provided_libraries + [glob for library in cell.libraries for glob in library.sonames],
        "pyproject": ctx.file.pyproject.path if ctx.file.pyproject else None,
        "python": cell.python.name if cell.one_python else None,
        "recipe": cell.recipe,
        "report": report.path,
        # One torch brings its own runtime, and a newer one may bring another. Upstream's binaries
        # have their own requirements, and a source_wheel has added those that it needs.
        "requires": depset(requires).to_list() if cell.extensions and not cell.from_source and (stable_torch or not cell.torch) else [],
        "runtime_conflict": config.torch_builds[cell.platform][cell.torch]["runtime_conflict"] if cell.torch else None,
        "runtime_libraries": config.runtime_libraries,
        "sdk": "{} {}".format(config.vendor, config.version) if cell.archs or cell.from_source else None,
        "stable_torch": stable_torch,
        "symbols": [each.path for each in cell.symbols],
        "sysroot": cell.host.sysroot if cell.from_source else None,
        "target": label_text(ctx.label).removesuffix(".cell"),
        "torch": cell.torch or None,
        "vendor": config.vendor,
        "version": ctx.attr.version or None,
        "version_file": version_file.path if version_file else None,
        "versioning": versioning(ctx),
    }
    run_request(
        ctx,
        "wheel.finish:main",
        ctx.label.name + ".request.json",
        request,
        execution_requirements = source_cache_requirements(ctx) if cell.from_source else {},
        inputs = [ctx.file.assembled] + ctx.files.pyproject + ctx.files.metadata_files + ctx.files.version_file + cell.provenance.files + cell.sharing_checks +
                 ([cell.host.sdk] if cell.from_source else []) + ctx.files._oldest_torch,
        mnemonic = "WheelFinish",
        outputs = [folder, report],
        progress_message = "Auditing the {} wheel for Python {}{}".format(config.name, cell.python.name, platform_suffix(platform)),
        resource_set = resource_set(2048 if cell.upstream or cell.from_source else 256),
    )
    return [FinishedInfo(cell = cell, folder = folder, platform = platform, report = report)]

finish = rule(
    implementation = _finish_impl,
    attrs = VERSION_ATTRS | {
        "assembled": attr.label(allow_single_file = [".whl"], mandatory = True),
        "built_torch": attr.label(doc = "For `pytools`, whose query cannot follow the flag that stands for it."),
        "metadata_files": attr.label_list(allow_files = True),
        "payload": attr.label(providers = [CellInfo], mandatory = True),
        "provided_libraries": attr.string_list(),
        "pyproject": attr.label(allow_single_file = True, doc = "Without it, the assembled wheel has the metadata."),
        "stable_torch": attr.string(),
        "version": attr.string(),
        "version_file": attr.label(allow_single_file = True),
        "_manylinux": attr.label(default = "//:manylinux"),
        "_oldest_torch": attr.label(allow_single_file = True, default = _oldest_torch),
        "_platform": attr.label(default = "//toolchains:cell_platform"),
    },
    toolchains = [PACKAGING],
)
