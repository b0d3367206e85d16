"""wheel_bundle: for each cell, a folder of wheels with a manifest."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "PACKAGES", "TORCHES", "UPSTREAMS", "sdk_of")
load("//toolchains:types.bzl", "PACKAGING")
load("//toolchains/locked:toolchain.bzl", "LockedInfo")
load(":action_tool.bzl", "run_action_tool")
load(":cell_info.bzl", "SameCellInfo", "merged_groups")
load(":cells.bzl", "split_into_bundles")
load(":labels.bzl", "label_text")
load(":matrix.bzl", "inside_cells")
load(":prebuilt.bzl", "prebuilt_wheel")

visibility("//")

_BundleInfo = provider(
    doc = "One cell of a bundle.",
    fields = {
        "files": "list of File: the request, and the wheels' folders and reports",
        "is_wanted": "bool: it can exist, and has a torch just if its wheels need one",
        "request": "File",
        "rounds": "those of its wheels' CellInfo",
    },
)

def _member(target):
    """Returns the fields of gpuwheel.actions.wheel.manifest.Member, and its files."""
    if SameCellInfo in target:
        return _built_member(target.label, target[SameCellInfo].wheel)
    folder = target[LockedInfo].folder
    return {"folder": folder.path, "kind": "prebuilt", "package": PACKAGES[sdk_of(folder)][0], "report": None, "repository": "", "target": label_text(target.label)}, [folder]

def _built_member(label, wheel):
    cell, source = wheel.cell, wheel.cell.provenance.origin
    fields = {"folder": wheel.folder.path, "kind": "built", "package": None, "report": wheel.report.path, "repository": "", "target": label_text(label)}
    if cell.upstream:
        fields |= {"kind": "repacked", "package": PACKAGES[UPSTREAMS[cell.upstream][cell.python.name]["sdk"]][0]}
    elif source:
        fields |= {"package": PACKAGES[source.sdk][0], "repository": source.repository}
    return fields, [wheel.folder, wheel.report] + cell.symbols

def _bundle_cell_impl(ctx):
    config, python, torch = [axis[BuildSettingInfo].value for axis in ctx.attr._axes]
    built = {dep.label: dep[SameCellInfo].wheel.cell for dep in ctx.attr.wheels if SameCellInfo in dep}

    # It holds the very torch that its wheels require, which --debug does not reach.
    torches = {cell.built_torch.label: cell.built_torch.wheel for cell in built.values() if cell.built_torch}
    members = [_built_member(label, wheel) for label, wheel in torches.items()]
    members += [_member(target) for target in ctx.attr.torch + ctx.attr.wheels if target.label not in torches]
    cells = [cell for label, cell in built.items() if label not in torches]
    uses_torch = ctx.attr.torch or [cell for cell in cells if cell.uses_torch]

    # One target gives a torch for each config.
    builds = {cell.built_torch.wheel.folder: None for cell in cells if cell.built_torch}
    if len(builds) + (1 if uses_torch else 0) > 1:
        fail("the wheels of {} are for several torches, and pip can install only one. Give them all the same `torch` and `configs`, and the bundle no `torch`.".format(label_text(ctx.label).removesuffix(".cell")))
    conflict = [cell for cell in cells if cell.extensions] and CONFIGS[config].manylinux_conflicts.get(ctx.attr._manylinux[BuildSettingInfo].value)
    request = ctx.actions.declare_file(ctx.label.name + ".bundle")

    # The fields of gpuwheel.actions.wheel.manifest.Bundle.
    ctx.actions.write(request, json.encode({
        "config": config,
        "members": [fields for fields, _ in members],
        "python": python,
        "run": json.decode(ctx.attr._run[BuildSettingInfo].value),
        "target": label_text(ctx.label).removesuffix(".cell"),
        "torch": torch or None,
        "torch_cuda": TORCHES[torch].cuda if torch else None,
        "vendor": CONFIGS[config].vendor,
    }))
    files = [request] + [file for _, own in members for file in own]
    is_wanted = bool(uses_torch) == bool(torch) and not conflict
    return [_BundleInfo(files = files, is_wanted = is_wanted, request = request, rounds = merged_groups([cell.rounds for cell in cells]))]

_bundle_cell = rule(
    implementation = _bundle_cell_impl,
    attrs = {
        "torch": attr.label_list(),
        "wheels": attr.label_list(allow_empty = False, providers = [[LockedInfo], [SameCellInfo]]),
        "_axes": attr.label_list(default = ["//toolchains:cell_" + axis for axis in ["config", "python", "torch"]]),
        "_manylinux": attr.label(default = "//:manylinux"),
        "_run": attr.label(default = "@gpuwheel_run//:state"),
    },
)

def _bundle_matrix_impl(ctx):
    cells = [target[_BundleInfo] for target in ctx.split_attr.cell.values() if target[_BundleInfo].is_wanted]
    if not cells:
        fail("no cell of {} can exist, for its torch or its manylinux tag. See `pytools configs`.".format(ctx.label))
    files = [file for cell in cells for file in cell.files]
    folder = ctx.actions.declare_directory(ctx.label.name)
    run_action_tool(
        ctx,
        ["wheel.collect:collect_bundles", folder.path] + [cell.request.path for cell in cells],
        execution_requirements = {"no-cache": "", "no-remote": ""},
        inputs = files,
        mnemonic = "WheelBundle",
        outputs = [folder],
    )

    # `pytools` fills the folders itself, so that it can deliver some wheels when others fail.
    groups = OutputGroupInfo(gpuwheel_bundles = depset(files), **merged_groups([cell.rounds for cell in cells]))
    return [DefaultInfo(files = depset([folder])), groups]

bundle_matrix = rule(
    implementation = _bundle_matrix_impl,
    attrs = {
        "cell": attr.label(cfg = split_into_bundles, mandatory = True),
        "configs": attr.string_list(),
        "torch": attr.string(),
    },
    toolchains = [PACKAGING],
)

def wheel_bundle(name, wheels, configs = [], torch = None, **kwargs):
    """Collects wheels for each requested config, Python and torch, into folders below `name`.

    Args:
      name: the target's name.
      wheels: wheel targets, and the prebuilt wheels of `sdks.source`. It may be a select.
      configs: the configs that it supports, the first being its default. Empty means all.
      torch: a release, which the bundle then holds and its wheels are built against.
      **kwargs: common attributes, such as `tags` and `visibility`.
    """
    if torch and torch.count(".") < 2:
        fail("`torch` of '{}' must be a whole release, like 2.6.0".format(name))
    inner = inside_cells(kwargs)
    if torch:
        prebuilt_wheel(name = name + ".torch", release = "torch=={torch}", **inner)
    _bundle_cell(name = name + ".cell", torch = [name + ".torch"] if torch else [], wheels = wheels, **inner)
    bundle_matrix(name = name, cell = name + ".cell", configs = configs, torch = torch, **kwargs)
