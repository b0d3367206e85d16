"""Builds a wheel for every cell that the flags ask for."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "TORCH_RELEASES", "UPSTREAMS", "series")
load("//toolchains:platforms.bzl", "HOST_PLATFORM", "platform_suffix")
load("//toolchains:types.bzl", "PACKAGING")
load(":action_tool.bzl", "run_action_tool")
load(":built_torch.bzl", "declare_built_torch")
load(":cell_info.bzl", "SameCellInfo", "merged_groups")
load(":cells.bzl", "split_into_cells", "wheel_platform_conflict")
load(":finish.bzl", "FinishedInfo", "finish")
load(":lookup.bzl", "archs_for", "cell_choices")

visibility("private")

def inside_cells(common_attributes):
    """Returns the attributes for a target that makes sense only in a cell, which the matrix sets."""
    return {"tags": ["manual"], "testonly": common_attributes.get("testonly"), "visibility": ["//visibility:private"]}

def _describe(cell):
    return "{}, Python {}{}{}".format(cell.config.name, cell.python.name, ", torch " + cell.torch if cell.torch else "", platform_suffix(cell.platform))

def _platform_conflicts(ctx):
    """Says which requested cells were not even analysed, for their platform."""
    configs, pythons, platforms = [flag[BuildSettingInfo].value for flag in [ctx.attr._configs, ctx.attr._python, ctx.attr._platform]]
    configs = [config for config in configs if config in ctx.attr.configs or not ctx.attr.configs] or ctx.attr.configs[:1] or ["cpu"]
    return [
        "{}, Python {}{}: {}".format(config, python, platform_suffix(platform), wheel_platform_conflict(ctx.attr, config, python, platform))
        for config in configs
        for python in pythons
        for platform in platforms
        if platform != HOST_PLATFORM and wheel_platform_conflict(ctx.attr, config, python, platform)
    ]

def _wanted(ctx):
    """Picks the analysed cells that can exist: those with torch or without, as the wheel needs."""
    analysed = {key: target[FinishedInfo] for key, target in ctx.split_attr.cell.items()}
    wanted = []
    upstream = ctx.attr.upstream
    lacking = [python for python in ctx.attr._python[BuildSettingInfo].value if upstream and python not in UPSTREAMS[upstream]]
    skipped = ["{} has no wheel for Python {}".format(upstream, python) for python in lacking] + _platform_conflicts(ctx)
    for key in [key for key in analysed if key.endswith("/")]:
        config, python, platform, _ = key.split("/")
        cell = analysed[key].cell
        manylinux = None if cell.pure else ctx.attr._manylinux[BuildSettingInfo].value
        for choice in cell_choices(config, python, platform, ctx.attr._torch[BuildSettingInfo].value, ctx.attr.stable_torch, cell.uses_torch, manylinux):
            if choice.conflict:
                skipped.append("{}, Python {}{}: {}".format(config, python, platform_suffix(platform), choice.conflict))
            else:
                wanted.append(analysed[key + choice.torch])
    if not wanted:
        fail("no cell of {} can exist:\n  {}".format(ctx.label, "\n  ".join(skipped)))
    derived = {w.cell.config.name: None for w in wanted if w.cell.torch and w.cell.config.torch_from_cuda}
    notes = ["these wheels have not been loaded against the torch for {}".format(config) for config in derived]
    for line in ["skipped " + line for line in skipped] + notes:
        print(line)  # buildifier: disable=print
    return wanted

def _distinct(wheels, template, is_stable):
    """Keeps one of each identical wheel, and refuses those that are sure to share a name. Collecting finds any others."""
    by_name = {}
    for wheel in wheels:
        cell = wheel.cell
        config = "{config}" in template and not cell.pure and cell.config.name
        torch = "{torch}" in template and not is_stable and ".".join(cell.torch.split(".")[:2])

        # Even a wheel with no extension may hold prebuilt binaries for its platform.
        first = by_name.setdefault((config, torch, cell.tags, wheel.platform), wheel)
        identical = cell.pure or (not cell.one_python and (cell.config, cell.torch) == (first.cell.config, first.cell.torch))
        if first != wheel and not identical:
            fail(("the wheels for ({}) and ({}) would have the same file name. Build one of them, " +
                  "or set --@gpuwheel//:local_version={{config}}.torch{{torch}}.").format(_describe(first.cell), _describe(cell)))
    return by_name.values()

def _check_device_code(ctx, cell):
    # The audit looks into a wheel whose device code we may not have compiled.
    if cell.pure or not cell.config.archs or ((cell.upstream or cell.from_source) and not cell.archs):
        return

    # It may use NVRTC or the driver with no kernel of its own, which the audit checks too.
    if cell.libraries and not cell.archs:
        return
    if not cell.archs:
        fail(("{} would be labelled {} with no device code in it. Give a library sources for {}, " +
              "or leave {} out of the wheel's `configs`.").format(ctx.label, cell.config.name, cell.config.compiler, cell.config.name))
    missing = [arch for arch in archs_for(cell.config, ctx.attr._arch[BuildSettingInfo].value) if arch not in cell.archs]
    if missing:
        fail(("{} would hold no code for {}, since its libraries set their own `archs` ({}). " +
              "Change those, or the request.").format(ctx.label, ", ".join(missing), ", ".join(cell.archs)))

def _wheel_matrix_impl(ctx):
    if ctx.attr._config[BuildSettingInfo].value:
        analysed = [target[FinishedInfo] for target in ctx.split_attr.cell.values()]
        fitting = [wheel for wheel in analysed if wheel.cell.uses_torch == bool(wheel.cell.torch)]
        return [SameCellInfo(wheel = (fitting or analysed)[0])]
    wanted = _wanted(ctx)
    wheels = _distinct(wanted, ctx.attr._local_version[BuildSettingInfo].value, bool(ctx.attr.stable_torch))
    for wheel in wheels:
        _check_device_code(ctx, wheel.cell)
    files = [file for wheel in wheels for file in [wheel.folder, wheel.report]]

    # A wheel cannot be installed without its torch. One for many Pythons needs that of each.
    torches = [wheel.cell.built_torch.wheel for wheel in wanted if wheel.cell.built_torch]
    of_torches = [file for torch in torches for file in [torch.folder, torch.report]]
    collected = ctx.actions.declare_directory(ctx.label.name)
    run_action_tool(
        ctx,
        ["wheel.collect:collect_cells", collected.path, str(ctx.label)] + [wheel.report.path for wheel in wheels + torches],
        # Copying is cheaper than caching the wheels a second time.
        execution_requirements = {"no-cache": "", "no-remote": ""},
        inputs = files + of_torches,
        mnemonic = "WheelCollect",
        outputs = [collected],
    )
    return [
        DefaultInfo(files = depset([collected])),
        # `pytools` takes the cells one by one, so that it can deliver some when others fail.
        OutputGroupInfo(
            gpuwheel_cells = depset(files + [folder for wheel in wheels for folder in wheel.cell.symbols]),
            gpuwheel_commands = depset(transitive = [wheel.cell.editor for wheel in wheels]),
            gpuwheel_inspections = depset([file for wheel in wheels for file in wheel.cell.inspection]),
            gpuwheel_torches = depset(of_torches + [folder for torch in torches for folder in torch.cell.symbols]),
            **merged_groups([wheel.cell.rounds for wheel in wheels])
        ),
    ]

wheel_matrix = rule(
    implementation = _wheel_matrix_impl,
    attrs = {
        # As a label, it would be analysed outside the cells too.
        "built_torch": attr.string(),
        "cell": attr.label(cfg = split_into_cells, providers = [FinishedInfo], mandatory = True),
        "configs": attr.string_list(),
        # `pytools` reads these five before it builds.
        "pyproject": attr.label(allow_single_file = True),
        "stable_torch": attr.string(),
        "upstream": attr.string(),
        "version": attr.string(),
        "version_file": attr.label(allow_single_file = True),
        "_arch": attr.label(default = "//:arch"),
        "_config": attr.label(default = "//toolchains:cell_config"),
        "_configs": attr.label(default = "//:config"),
        "_local_version": attr.label(default = "//:local_version"),
        "_manylinux": attr.label(default = "//:manylinux"),
        "_platform": attr.label(default = "//:platform"),
        "_python": attr.label(default = "//:python"),
        "_torch": attr.label(default = "//:torch"),
    },
    toolchains = [PACKAGING],
)

def _check_stable_torch(name, oldest):
    parts = oldest.split(".") if type(oldest) == "string" else []
    if len(parts) != 2 or not all([part.isdigit() for part in parts]) or series(oldest) < [2, 9]:
        fail('`stable_torch` of \'{}\' must be a minor release from 2.9 on, in quotes, like "2.10"'.format(name))
    if series(oldest) not in [series(release) for release in TORCH_RELEASES]:
        fail("'{0}' is checked against torch {1}, which is not locked. Run `pytools lock --torch={1}`.".format(name, oldest))

def finished_wheels(name, assembled, configs, common_attributes, upstream = None, stable_torch = None, torch = None, **finishing):
    """Declares the last steps of every kind of wheel: the finishing step, and the matrix over it.

    Args:
      name: the wheel's.
      assembled: the target that gives the wheel to finish.
      configs: the wheel's attribute.
      common_attributes: its `tags` and the like.
      upstream: its attribute.
      stable_torch: its attribute.
      torch: its attribute.
      **finishing: attributes of the finishing step.
    """
    if stable_torch and torch:
        fail("'{}' has both `torch`, which ties it to one build, and `stable_torch`. Remove one.".format(name))
    if stable_torch:
        _check_stable_torch(name, stable_torch)
    inner = inside_cells(common_attributes)
    built_torch = declare_built_torch(name, torch, inner) if torch else None
    finish(name = name + ".cell", assembled = assembled, built_torch = built_torch, stable_torch = stable_torch, **({"payload": assembled} | finishing | inner))
    project = {key: finishing[key] for key in ["pyproject", "version", "version_file"] if "pyproject" in finishing}
    wheel_matrix(name = name, built_torch = str(built_torch or ""), cell = name + ".cell", configs = configs, stable_torch = stable_torch, upstream = upstream, **(project | common_attributes))
