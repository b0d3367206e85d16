"""Lays out one cell's files as they lie in the wheel, for py_wheel."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "PYTHONS")
load("//toolchains:compile_action.bzl", "project_path")
load(":native_code.bzl", "native_code", "native_code_aspect")
load(":version.bzl", "VERSION_ATTRS", "cell_version")

visibility("private")

CellInfo = provider(
    doc = "One cell of a wheel's matrix, and what the wheel makes of it.",
    fields = {
        "abi3": "from the catalog: the oldest Python that it serves, if every extension is abi3",
        "archs": "list of str: those of its device code",
        "config": "from the catalog",
        "extensions": "dict from path in the wheel to the extension's `abi3`",
        "pure": "bool: it has no extension, so it is the same in every cell",
        "python": "from the catalog",
        "torch": "str; empty for none",
        "uses_torch": "bool",
        "version": "struct; see version.bzl",
    },
)

def path_in_project(file, pyproject):
    """Returns a file's path from the folder of `pyproject`, or else from its repository's root."""
    return project_path(file).removeprefix(project_path(pyproject).removesuffix(pyproject.basename))

def _cell(ctx, code):
    config = CONFIGS[ctx.attr._config[BuildSettingInfo].value]
    torch = ctx.attr._torch[BuildSettingInfo].value
    pure = not code.extensions
    extensions = {extension.path: extension.abi3 for extension in code.extensions.to_list()}
    oldest = [python for name, python in PYTHONS.items() if name in extensions.values()]
    return CellInfo(
        abi3 = oldest[-1] if oldest and all(extensions.values()) else None,
        archs = [arch for arch in config.archs if arch in code.archs.to_list()],
        config = config,
        extensions = extensions,
        pure = pure,
        python = PYTHONS[ctx.attr._python[BuildSettingInfo].value],
        torch = torch,
        uses_torch = "torch" in code.axes.to_list(),
        version = cell_version(ctx, "" if pure else config.name, torch),
    )

def wheel_tags(cell):
    """Returns the Python tag and the ABI tag."""
    if cell.pure:
        return "py3", "none"
    return (cell.abi3.tag, "abi3") if cell.abi3 else (cell.python.tag, cell.python.abi_tag)

def _placed_files(ctx, code):
    placed = [(extension.path, extension.file) for extension in code.extensions.to_list()]
    extensions = {file: None for _, file in placed}
    for dep in ctx.attr.deps:
        if CcInfo in dep and not [file for file in dep.files.to_list() if ".so" in file.basename]:
            fail("{} is a library, and a wheel holds extensions. Put it in the deps of a py_extension.".format(dep.label))
    infos = [dep[DefaultInfo] for dep in ctx.attr.deps]
    files = depset(transitive = [info.files for info in infos] + [info.default_runfiles.files for info in infos])
    for file in files.to_list():
        if file not in extensions:
            path = path_in_project(file, ctx.file.pyproject)
            prefixes = [prefix.strip("/") + "/" for prefix in ctx.attr.strip_prefixes]
            matching = [prefix for prefix in prefixes if path.startswith(prefix)]
            placed.append((path.removeprefix(matching[0]) if matching else path, file))
    return placed

def _payload_impl(ctx):
    code = native_code(ctx.attr.deps)
    cell = _cell(ctx, code)
    sources, links = {}, []
    for path, file in _placed_files(ctx, code):
        if path in sources:
            fail("{} and {} would both be '{}' in the wheel. Rename or drop one.".format(sources[path].owner, file.owner, path))
        sources[path] = file
        links.append(ctx.actions.declare_file(ctx.label.name + "/" + path))
        ctx.actions.symlink(output = links[-1], target_file = file)
    python_tag, abi_tag = wheel_tags(cell)
    return [
        cell,
        DefaultInfo(files = depset(links)),
        platform_common.TemplateVariableInfo({
            "WHEEL_ABI_TAG": abi_tag,
            "WHEEL_PYTHON_TAG": python_tag,
            "WHEEL_VERSION": "0+" + cell.version.local if cell.version.local else "0",
        }),
    ]

payload = rule(
    implementation = _payload_impl,
    attrs = VERSION_ATTRS | {
        "deps": attr.label_list(allow_files = True, aspects = [native_code_aspect]),
        "pyproject": attr.label(allow_single_file = True, mandatory = True),
        "strip_prefixes": attr.string_list(),
        "_config": attr.label(default = "//toolchains:cell_config"),
        "_python": attr.label(default = "//toolchains:cell_python"),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
)
