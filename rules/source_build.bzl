"""Runs a project's own backend in one cell, and gets its wheel ready for the finishing step."""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:providers.bzl", "LibraryInfo", "NeedsInfo")
load("//toolchains/source:machine.bzl", "describe_machine")
load("//toolchains/source:toolchain.bzl", "LockedInfo", "MACHINE_TOOLCHAIN")
load(":action_tool.bzl", "PACKAGING_TOOLCHAIN", "run_action_tool")
load(":cell_info.bzl", "CELL_ATTRS", "CellInfo", "cell_info")
load(":cells.bzl", "archs_for", "source_cell")
load(":matrix.bzl", "SameCellInfo")
load(":native_code.bzl", "native_code", "native_code_aspect")
load(":provenance.bzl", "provenance")
load(":sandbox.bzl", "needs_full_sandbox", "source_cache_requirements")
load(":version.bzl", "cell_version")

visibility("private")

_ACCELERATOR = Label("//toolchains:accelerator_type")
_HOST = Label("//toolchains:host_type")
_TORCH = Label("//toolchains:torch_type")

def _all_cores(*_):
    """Bazel starts an action that asks for more than there is when nothing else runs."""
    return {"cpu": 1024, "memory": 2048}

def _cell(ctx, code, wheels, requested):
    """The wheel's tags are known only once it is built, so it is taken to be for one Python."""
    cell = cell_info(ctx, code)
    uses_torch = cell.uses_torch or bool([wheel for wheel in wheels if wheel.cell.uses_torch])
    pure_version = cell_version(ctx, "", "")
    return CellInfo(**(structs.to_dict(cell) | {
        "archs": cell.archs if ctx.attr.extensions else requested,
        "one_python": not ctx.attr.pure,
        "pure": ctx.attr.pure,
        "pure_version": pure_version,
        "tags": ("py3", "none") if ctx.attr.pure else (cell.python.tag, cell.python.abi_tag),
        "uses_torch": uses_torch,
        "version": pure_version if ctx.attr.pure else cell_version(ctx, cell.config.name, cell.torch),
    }))

def _run_backend(ctx, mode, cell, wheels, requested):
    """Returns the outputs by their field of source/request.py, and the `machine`'s files."""
    accelerator = ctx.toolchains[_ACCELERATOR]
    archs = ctx.attr._archs[BuildSettingInfo].value
    locked = {"conda": ctx.attr.locked_conda, "requirements": ctx.attr.locked_requirements}
    machine, files = describe_machine(
        cell,
        accelerator = accelerator.accelerator if accelerator else None,
        archs = archs,
        archs_are_requested = bool(requested) and mode == "build",
        host = ctx.toolchains[_HOST].host,
        # A reading finds out which are needed, and must not change with them.
        libraries = native_code(ctx.attr.deps).libraries.to_list() if mode == "build" else [],
        sdks = ctx.toolchains[MACHINE_TOOLCHAIN].folders | {"tools": ctx.toolchains[PACKAGING_TOOLCHAIN].sdk} |
               {name: target[LockedInfo].folder for name, target in locked.items() if target[LockedInfo].folder},
        torch = ctx.toolchains[_TORCH],
    )
    suffixes = {"wheel": "zip"} | ({"native_files": "tar", "reading": "json"} if mode == "read" else {})
    outputs = {name: ctx.actions.declare_file("{}/{}.{}".format(ctx.label.name, mode, suffix)) for name, suffix in suffixes.items()}
    request = ctx.actions.declare_file("{}/{}.request".format(ctx.label.name, mode))
    ctx.actions.write(request, json.encode({"native_files": "", "reading": ""} | machine | {
        "arch_variable": cell.config.arch_variable,
        "archs": archs,
        "build_requires": ctx.attr.build_requires,
        "conda": ctx.attr.conda,
        "config": cell.config.name,
        "env": ctx.attr.env,
        "label": ctx.attr.wheel_label,
        "needs_full_sandbox": needs_full_sandbox(ctx),
        "pure": ctx.attr.pure,
        "python": cell.python.name,
        "srcs": [file.path for file in ctx.files.srcs],
        "version": ctx.attr.version or None,
        "wheels": [wheel.folder.path for wheel in wheels],
    } | {name: file.path for name, file in outputs.items()}))
    run_action_tool(
        ctx,
        ["source", mode, request.path],
        execution_requirements = {"block-network": ""} | source_cache_requirements(ctx),
        inputs = [request] + files + ctx.files.srcs + [wheel.folder for wheel in wheels],
        mnemonic = "SourceRead" if mode == "read" else "SourceCompile",
        outputs = outputs.values(),
        progress_message = "{} the project for {} and Python {}".format(mode.title() + "ing", cell.config.name, cell.python.name),
        resource_set = resource_set(512) if mode == "read" or ctx.attr.pure else _all_cores,
    )
    return struct(machine = files, **outputs)

def _runtimes(cell):
    """With torch, its own requirements bring the others."""
    own = struct(requires = cell.config.requires, runpaths = cell.config.runpaths, sonames = cell.config.runtime_libraries)
    torch = [{"requires": [], "runpaths": ["torch/lib"], "sonames": ["libc10*.so", "libtorch*.so"]}] if cell.torch else []
    return torch + [
        {"requires": [] if cell.torch else each.requires, "runpaths": each.runpaths, "sonames": each.sonames}
        for each in [own] + cell.libraries
    ]

def _assemble(ctx, cell, code, wheel, reading):
    extensions = {each.path.partition(".")[0].replace("/", "."): each.file for each in code.extensions.to_list()}
    machine = ctx.toolchains[MACHINE_TOOLCHAIN].folders["machine"]
    conda = ctx.attr.locked_conda[LockedInfo].folder
    output = ctx.actions.declare_file("{}/payload-0-{}-{}-linux_x86_64.whl".format(ctx.label.name, *cell.tags))
    request = ctx.actions.declare_file(ctx.label.name + "/assemble.request")

    # The fields of gpuwheel.source.assemble.Assembly.
    ctx.actions.write(request, json.encode({
        "conda": conda.path if conda else None,
        "distribution": ctx.attr.distribution or None,
        "extensions": {module: file.path for module, file in extensions.items()},
        "label": ctx.attr.wheel_label,
        "machine": machine.path,
        "output": output.path,
        "reading": reading.path if reading else None,
        "runtimes": _runtimes(cell),
        "wheel": wheel.path,
    }))
    run_action_tool(
        ctx,
        ["source", "assemble", request.path],
        execution_requirements = source_cache_requirements(ctx),
        inputs = [file for file in [request, machine, wheel, conda, reading] if file] + extensions.values(),
        mnemonic = "SourceAssemble",
        outputs = [output],
        progress_message = "Assembling the {} wheel for Python {}".format(cell.config.name, cell.python.name),
        resource_set = resource_set(512),
    )
    return output

def _check_attributes(ctx):
    for dep in ctx.attr.deps:
        if not (SameCellInfo in dep or NeedsInfo in dep or LibraryInfo in dep or dep.label.repo_name == Label(":x").repo_name):
            fail("{} is in the `deps` of {}, which takes wheels and gpuwheel's own labels.".format(dep.label, ctx.attr.wheel_label))
    for dep in ctx.attr.extensions:
        if not native_code([dep]).extensions:
            fail("{} is in the `extensions` of {}, and is no py_extension.".format(dep.label, ctx.attr.wheel_label))
    if ctx.attr.pure and ctx.attr.extensions:
        fail("{} has both `pure` and `extensions`. Remove one.".format(ctx.attr.wheel_label))

def _source_build_impl(ctx):
    _check_attributes(ctx)
    code = native_code(ctx.attr.deps + ctx.attr.extensions)
    wheels = [dep[SameCellInfo].wheel for dep in ctx.attr.deps if SameCellInfo in dep]
    requested = archs_for(cell_info(ctx, code).config, ctx.attr._arch[BuildSettingInfo].value)
    cell = _cell(ctx, code, wheels, requested)
    read = _run_backend(ctx, "read", cell, wheels, requested)
    built = read if ctx.attr.extensions else _run_backend(ctx, "build", cell, wheels, requested)
    output = _assemble(ctx, cell, code, built.wheel, read.reading if ctx.attr.extensions else None)
    return [
        CellInfo(**(structs.to_dict(cell) | {
            "provenance": provenance(depset(built.machine, transitive = [code.inputs]), ctx.files.srcs, [wheel.folder for wheel in wheels]),
            "reading": [read.reading, read.native_files],
        })),
        DefaultInfo(files = depset([output])),
    ]

source_build = rule(
    implementation = _source_build_impl,
    attrs = CELL_ATTRS | {
        "build_requires": attr.string_list(),
        "conda": attr.string_list(),
        "deps": attr.label_list(aspects = [native_code_aspect]),
        "distribution": attr.string(),
        "env": attr.string_dict(),
        "extensions": attr.label_list(aspects = [native_code_aspect]),
        "locked_conda": attr.label(providers = [LockedInfo], mandatory = True),
        "locked_requirements": attr.label(providers = [LockedInfo], mandatory = True),
        "pure": attr.bool(),
        "srcs": attr.label_list(allow_empty = False, allow_files = True),
        "version": attr.string(),
        "wheel_label": attr.string(mandatory = True),
        "_arch": attr.label(default = "//:arch"),
        "_archs": attr.label(default = "//toolchains:cell_archs"),
    },
    cfg = source_cell,
    toolchains = [MACHINE_TOOLCHAIN, PACKAGING_TOOLCHAIN, _HOST] +
                 [config_common.toolchain_type(each, mandatory = False) for each in [_ACCELERATOR, _TORCH]],
)
