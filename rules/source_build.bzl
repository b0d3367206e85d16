"""Runs a project's own backend in one cell, and gets its wheel ready for the finishing step."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "PACKAGES", "sdk_of")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:platforms.bzl", "platform_suffix")
load("//toolchains:providers.bzl", "LibraryInfo", "NeedsInfo")
load("//toolchains:types.bzl", "EMULATOR", "HOST", "INTERPRETER", "SYSTEM", "accelerator_of", "optional")
load("//toolchains/locked:toolchain.bzl", "LockedInfo")
load(":action_tool.bzl", "run_request")
load(":additions.bzl", "AdditionsInfo", "NO_ADDITIONS")
load(":cell_info.bzl", "CELL_ATTRS", "CellInfo", "SameCellInfo", "cell_info", "merged_groups")
load(":cells.bzl", "source_cell")
load(":editor.bzl", "recorded_editor_files")
load(":lookup.bzl", "archs_for")
load(":native_code.bzl", "native_code", "native_code_aspect")
load(":provenance.bzl", "provenance")
load(":sandbox.bzl", "SANDBOX_ATTRS", "SANDBOX_TOOLCHAINS", "describe_sandbox", "source_cache_requirements")
load(":source_rounds.bzl", "run_backend")
load(":symbols.bzl", "SYMBOLS_ATTRS", "without_symbols")

visibility("private")

def _has_another_torch(cell, built_torch):
    """Returns whether a dep's cell has a torch other than `built_torch`, which is None for a locked one."""
    if not built_torch:
        return bool(cell.built_torch)
    if not cell.built_torch:
        return cell.uses_torch
    return cell.built_torch.wheel.folder != built_torch.wheel.folder

def _wheels(ctx, cell):
    """Returns the wheels that it is built against, which must agree on their torch."""
    deps = {dep.label: dep[SameCellInfo].wheel for dep in ctx.attr.deps if SameCellInfo in dep}

    # A pure project is tied to no torch, and so can take that of its `deps`.
    cells = [cell] + ([wheel.cell for wheel in deps.values()] if ctx.attr.pure else [])
    own = ([each.built_torch for each in cells if each.built_torch] + [None])[0]
    for label, wheel in deps.items():
        if _has_another_torch(wheel.cell, own):
            fail("{} is in the `deps` of {}, and is built against another torch. Give both the same `torch` and `configs`.".format(label, ctx.attr.wheel_label))
    return (deps | ({own.label: own.wheel} if own else {})).values()

def _cell(ctx, cell, wheels):
    """Returns the CellInfo of a source_wheel."""

    # The wheel's tags are known only once it is built, so it is taken to be for one Python.
    uses_torch = cell.uses_torch or bool([wheel for wheel in wheels if wheel.cell.uses_torch])
    return CellInfo(**(structs.to_dict(cell) | {
        "archs": cell.archs if ctx.attr.extensions else archs_for(cell.config, ctx.attr._arch[BuildSettingInfo].value),
        "env": ctx.attr.env | json.decode(ctx.attr._env[BuildSettingInfo].value),
        "from_source": True,
        "host": ctx.toolchains[HOST].host,
        "one_python": not ctx.attr.pure,
        "pure": ctx.attr.pure,
        "torch_toolchain": _torch([cell] + [wheel.cell for wheel in wheels]),
        "tags": ("py3", "none") if ctx.attr.pure else (cell.python.tag, cell.python.abi_tag),
        "uses_torch": uses_torch,
    }))

def _torch(cells):
    """Returns the torch toolchain of the `deps`, or None."""

    # A toolchain of this rule's own would be fetched for every project.
    return ([cell.torch_toolchain for cell in cells if cell.torch_toolchain] + [None])[0]

def _conda(ctx, config):
    """Returns the folder of the conda packages, or None if none are locked that fit the config."""
    for folder in [entry[LockedInfo].folder for entry in ctx.attr.locked_conda if entry[LockedInfo].folder]:
        # An older lock may have one CUDA release for every config.
        majors = [each["version"].split(".")[0] for each in PACKAGES[sdk_of(folder)] if each["name"] == "cuda-version"]
        if config.vendor != "cuda" or majors in [[], config.version.split(".")[:1]]:
            return folder
    return None

def _backend(ctx, cell, wheels):
    emulator = ctx.toolchains[EMULATOR]
    sdks = {
        "conda": _conda(ctx, cell.config),
        "emulated-system": emulator.system if emulator else None,
        "emulator": emulator.emulator if emulator else None,
        "python": ctx.toolchains[INTERPRETER].folder,
        "requirements": ctx.attr.locked_requirements[LockedInfo].folder,
        "whole-torch": ctx.attr.locked_whole_torch[LockedInfo].folder if cell.torch_toolchain else None,
    }
    libraries = native_code(ctx.attr.deps).libraries.to_list()
    layout, files = describe_sandbox(ctx, cell.torch_toolchain, sdks, libraries, has_conda = bool(ctx.attr.conda))
    additions = ([dep[AdditionsInfo] for dep in ctx.attr.deps if AdditionsInfo in dep] + [NO_ADDITIONS])[0]
    return struct(additions = additions, cell = cell, files = files, layout = layout, wheels = [wheel.folder for wheel in wheels])

def _round_groups(ctx, ran, wheels, torch):
    """Returns output groups. A wheel's depth is above that of each wheel that it is built against."""
    groups = merged_groups([wheel.cell.rounds for wheel in wheels])
    depth = len([name for name in groups if name.endswith("_0")])

    # It is made beside the first round, so that the compiles need not wait for it. With nothing
    # locked yet, that round is too short to be worth waiting for.
    index = [torch.index] if torch and torch.index and ctx.attr.locked_requirements[LockedInfo].folder else []
    return groups | {"gpuwheel_round_objects": depset(ran.objects)} | {
        "gpuwheel_round_{}_{}".format(depth, number): depset([each.round, each.blobs] + index)
        for number, each in enumerate(ran.rounds)
    }

def _recipe(ctx, cell, backend):
    for_python = [ctx.toolchains[INTERPRETER].folder, ctx.attr.locked_requirements[LockedInfo].folder]
    sdks = provenance(depset([file for file in backend.files if file not in for_python])).request["sdks"]
    return json.encode([cell.archs, cell.env, ctx.attr.build_requires, sdks])

def _runtimes(cell, is_stable):
    """Returns the runtimes that the wheel may link. If it is for one torch, that brings the others."""
    own = struct(needs_rpath = False, requires = cell.config.requires, runpaths = cell.config.runpaths, sonames = cell.config.runtime_libraries)
    torch = [{"needs_rpath": False, "requires": [], "runpaths": ["torch/lib"], "sonames": ["libc10*.so", "libtorch*.so"]}] if cell.torch or cell.built_torch else []
    return torch + [
        {"needs_rpath": each.needs_rpath, "requires": [] if cell.torch and not is_stable else each.requires, "runpaths": each.runpaths, "sonames": each.sonames}
        for each in [own] + cell.libraries
    ]

def _assemble(ctx, cell, extensions, wheel, round):
    rootfs = ctx.toolchains[SYSTEM].folder
    system = ctx.toolchains[EMULATOR].system if ctx.toolchains[EMULATOR] else rootfs
    conda = _conda(ctx, cell.config)
    output = ctx.actions.declare_file("{}/payload-0-{}-{}-linux_x86_64.whl".format(ctx.label.name, *cell.tags))

    # The fields of gpuwheel.actions.pep517.assemble.Assembly.
    request = {
        "conda": conda.path if conda else None,
        "distribution": ctx.attr.distribution or None,
        "extensions": {module: file.path for module, file in extensions.items()},
        "label": ctx.attr.wheel_label,
        "output": output.path,
        "platform": cell.platform,
        "provided_libraries": ctx.attr.provided_libraries,
        "rootfs": rootfs.path,
        "round": round.path if round else None,
        "runtimes": _runtimes(cell, bool(ctx.attr._stable_torch[BuildSettingInfo].value)),
        "system": system.path,
        "wheel": wheel.path,
    }
    run_request(
        ctx,
        "pep517.assemble:assemble",
        ctx.label.name + "/assemble.request",
        request,
        execution_requirements = source_cache_requirements(ctx),
        inputs = [file for file in [rootfs, system, wheel, conda, round] if file] + extensions.values(),
        mnemonic = "SourceAssemble",
        outputs = [output],
        progress_message = "Assembling the {} wheel for Python {}{}".format(cell.config.name, cell.python.name, platform_suffix(cell.platform)),
        resource_set = resource_set(512),
    )
    return output

def _check_attributes(ctx):
    for dep in ctx.attr.deps:
        if not (SameCellInfo in dep or AdditionsInfo in dep or NeedsInfo in dep or LibraryInfo in dep or dep.label.repo_name == Label(":x").repo_name):
            fail("{} is in the `deps` of {}, which takes wheels and gpuwheel's own labels.".format(dep.label, ctx.attr.wheel_label))
    for dep in ctx.attr.extensions:
        if not native_code([dep]).extensions:
            fail("{} is in the `extensions` of {}, and is no py_extension.".format(dep.label, ctx.attr.wheel_label))
    if ctx.attr.pure and ctx.attr.extensions:
        fail("{} has both `pure` and `extensions`. Remove one.".format(ctx.attr.wheel_label))

def _source_build_impl(ctx):
    _check_attributes(ctx)
    code = native_code(ctx.attr.deps + ctx.attr.extensions)
    plain = cell_info(ctx, code)
    wheels = _wheels(ctx, plain)
    cell = _cell(ctx, plain, wheels)
    backend = _backend(ctx, cell, wheels)
    ran = run_backend(ctx, backend)
    extensions = {each.path.partition(".")[0].replace("/", "."): each.file for each in code.extensions.to_list()}
    stripped = without_symbols(ctx, [ran.built.wheel] + extensions.values(), source_cache_requirements(ctx))
    extensions = {module: stripped.files[file] for module, file in extensions.items()}
    output = _assemble(ctx, cell, extensions, stripped.files[ran.built.wheel], ran.built.round if ctx.attr.extensions else None)

    # The whole torch only answers questions, and a wheel must not change when another cell has it locked.
    built_with = [file for file in backend.files if file != ctx.attr.locked_whole_torch[LockedInfo].folder]
    return [
        CellInfo(**(structs.to_dict(cell) | {
            "editor": depset(transitive = [cell.editor, recorded_editor_files(ctx, cell, accelerator_of(ctx))]),
            "inspection": [ran.inspection.round],
            "provenance": provenance(depset(built_with, transitive = [code.inputs]), ctx.files.srcs + backend.additions.patches, backend.wheels, backend.additions.sources),
            "recipe": _recipe(ctx, cell, backend),
            "rounds": _round_groups(ctx, ran, wheels, cell.torch_toolchain),
            "symbols": stripped.symbols,
        })),
        DefaultInfo(files = depset([output])),
    ]

source_build = rule(
    implementation = _source_build_impl,
    attrs = CELL_ATTRS | SANDBOX_ATTRS | SYMBOLS_ATTRS | {
        "build_requires": attr.string_list(),
        "conda": attr.string_list(),
        "deps": attr.label_list(aspects = [native_code_aspect]),
        "distribution": attr.string(),
        "env": attr.string_dict(),
        "extensions": attr.label_list(aspects = [native_code_aspect]),
        "locked_conda": attr.label_list(providers = [LockedInfo], mandatory = True),
        "locked_requirements": attr.label(providers = [LockedInfo], mandatory = True),
        "locked_whole_torch": attr.label(providers = [LockedInfo], mandatory = True),
        "provided_libraries": attr.string_list(),
        "pure": attr.bool(),
        "srcs": attr.label_list(allow_empty = False, allow_files = True),
        "version": attr.string(),
        "wheel_label": attr.string(mandatory = True),
        "_env": attr.label(default = "//toolchains/source:env"),
        "_jobs": attr.label(default = "//toolchains/source:jobs"),
        "_live_output": attr.label(default = "//toolchains/source:live_output"),
        "_recorded": attr.label(default = "@gpuwheel_recorded//:recordings"),
        "_stable_torch": attr.label(default = "//toolchains:cell_stable_torch"),
    },
    cfg = source_cell,
    toolchains = SANDBOX_TOOLCHAINS + [INTERPRETER] + optional(EMULATOR),
)
