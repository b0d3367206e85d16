"""Lays out one cell's files as they lie in the wheel, for py_wheel."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:compile_action.bzl", "project_path")
load("//toolchains:types.bzl", "PACKAGING")
load(":cell_info.bzl", "CELL_ATTRS", "cell_info")
load(":native_code.bzl", "native_code", "native_code_aspect")
load(":python_files.bzl", "python_files_aspect", "shipped_files")
load(":symbols.bzl", "SYMBOLS_ATTRS", "without_symbols")

visibility("private")

def path_in_project(file, pyproject):
    """Returns a file's path from the folder of `pyproject`, or else from its repository's root."""
    return project_path(file).removeprefix(project_path(pyproject).removesuffix(pyproject.basename))

def _placed_files(ctx, code):
    placed = [(extension.path, extension.file) for extension in code.extensions.to_list()]
    extensions = {file: None for _, file in placed}
    for dep in ctx.attr.deps:
        if CcInfo in dep and not [file for file in dep.files.to_list() if ".so" in file.basename]:
            fail("{} is a library, and a wheel holds extensions. Put it in the deps of a py_extension.".format(dep.label))
    for file in shipped_files(ctx.attr.deps):
        if file not in extensions:
            path = path_in_project(file, ctx.file.pyproject)
            prefixes = [prefix.strip("/") + "/" for prefix in ctx.attr.strip_prefixes]
            matching = [prefix for prefix in prefixes if path.startswith(prefix)]
            placed.append((path.removeprefix(matching[0]) if matching else path, file))
    return placed

def _payload_impl(ctx):
    code = native_code(ctx.attr.deps)
    placed = _placed_files(ctx, code)
    stripped = without_symbols(ctx, [file for _, file in placed])
    cell = cell_info(ctx, code, symbols = stripped.symbols)
    if cell.built_torch and "torch" not in code.axes.to_list():
        fail("'{}' has a `torch`, and no extension of it depends on @gpuwheel//:torch. Add that to their `deps`.".format(ctx.label.name.removesuffix(".payload")))
    sources, links = {}, []
    for path, file in placed:
        if path in sources:
            fail("{} and {} would both be '{}' in the wheel. Rename or drop one.".format(sources[path].owner, file.owner, path))
        sources[path] = file
        links.append(ctx.actions.declare_file(ctx.label.name + "/" + path))
        ctx.actions.symlink(output = links[-1], target_file = stripped.files[file])
    python_tag, abi_tag = cell.tags
    return [
        cell,
        DefaultInfo(files = depset(links)),
        platform_common.TemplateVariableInfo({
            "WHEEL_ABI_TAG": abi_tag,
            "WHEEL_PYTHON_TAG": python_tag,
        }),
    ]

payload = rule(
    implementation = _payload_impl,
    attrs = CELL_ATTRS | SYMBOLS_ATTRS | {
        "deps": attr.label_list(allow_files = True, aspects = [native_code_aspect, python_files_aspect]),
        "pyproject": attr.label(allow_single_file = True, mandatory = True),
        "strip_prefixes": attr.string_list(),
    },
    toolchains = [PACKAGING],
)
