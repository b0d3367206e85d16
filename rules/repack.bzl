"""Changes one cell's upstream wheel, ready for the finishing step."""

load("//toolchains:compile_action.bzl", "project_path")
load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:types.bzl", "PACKAGING", "REPACK_TOOLS")
load("//toolchains/locked:toolchain.bzl", "LockedInfo")
load(":action_tool.bzl", "run_request")
load(":cell_info.bzl", "CELL_ATTRS", "cell_info")
load(":native_code.bzl", "native_code", "native_code_aspect")
load(":symbols.bzl", "SYMBOLS_ATTRS", "without_symbols")

visibility("private")

def _added_files(ctx, code):
    placed = [(extension.path, extension.file) for extension in code.extensions.to_list()]
    for dep in ctx.attr.extensions:
        if not native_code([dep]).extensions:
            fail("{} is in `extensions`, and is no py_extension. Other files belong in `add`.".format(dep.label))
    for target, path in ctx.attr.add.items():
        files = target.files.to_list()
        if [file for file in files if file.is_directory]:
            fail("{} is a generated folder, and `add` takes files.".format(target.label))
        if len(files) != 1 and not path.endswith("/"):
            fail("{} has {} files, so its place in `add` must be a folder: '{}/'.".format(target.label, len(files), path))
        placed += [(path + file.basename if path.endswith("/") else path, file) for file in files]
    return placed

def _licence_name(ctx, file):
    path = project_path(file).removeprefix(ctx.label.package + "/")
    top, _, rest = path.partition("/")
    return rest if rest and top.lower() in ["licences", "licenses"] else path

def _repack_impl(ctx):
    code = native_code(ctx.attr.extensions)
    tools = ctx.toolchains[REPACK_TOOLS].folder
    upstream = ctx.attr.wheel[LockedInfo].folder or fail("{} has no wheel for the Python of this build.".format(ctx.attr.upstream))
    added = _added_files(ctx, code)
    stripped = without_symbols(ctx, [file for _, file in added] + ctx.files.bundle)
    cell = cell_info(ctx, code, ctx.attr.upstream, ctx.files.add + ctx.files.bundle + ctx.files.patches + [upstream], stripped.symbols)
    output = ctx.actions.declare_file("{}/payload-0-{}-{}-linux_x86_64.whl".format(ctx.label.name, *cell.tags))

    # The fields of gpuwheel.actions.wheel.repack.Changes.
    request = {
        "add": [[path, stripped.files[file].path] for path, file in added],
        "add_requirements": ctx.attr.add_requirements,
        "bundle": [stripped.files[file].path for file in ctx.files.bundle],
        "distribution": ctx.attr.distribution or None,
        "drop": ctx.attr.drop,
        "drop_requirements": ctx.attr.drop_requirements,
        "licences": [[_licence_name(ctx, file), file.path] for file in ctx.files.license_files],
        "output": output.path,
        "patches": [file.path for file in ctx.files.patches],
        "tools": tools.path,
        "upstream": upstream.path,
    }
    given = stripped.files.values() + ctx.files.license_files + ctx.files.patches
    run_request(
        ctx,
        "wheel.repack:repack",
        ctx.label.name + ".request.json",
        request,
        # The output is not compressed, so making it again is cheaper than storing it.
        execution_requirements = {"no-cache": "", "no-remote": ""},
        inputs = [tools, upstream] + given,
        mnemonic = "WheelRepack",
        outputs = [output],
        progress_message = "Repacking {} for Python {}".format(ctx.attr.upstream, cell.python.name),
        resource_set = resource_set(1024),
    )
    return [cell, DefaultInfo(files = depset([output]))]

repack = rule(
    implementation = _repack_impl,
    attrs = CELL_ATTRS | SYMBOLS_ATTRS | {
        "add": attr.label_keyed_string_dict(allow_files = True),
        "add_requirements": attr.string_list(),
        "bundle": attr.label_list(allow_files = True),
        "distribution": attr.string(),
        "drop": attr.string_list(),
        "drop_requirements": attr.string_list(),
        "extensions": attr.label_list(aspects = [native_code_aspect]),
        "license_files": attr.label_list(allow_files = True),
        "patches": attr.label_list(allow_files = True),
        "upstream": attr.string(mandatory = True),
        "wheel": attr.label(providers = [LockedInfo], mandatory = True),
    },
    toolchains = [PACKAGING, REPACK_TOOLS],
)
