"""Describes a wheel in one cell: its tags and its native code."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "PYTHONS", "UPSTREAMS")
load("//toolchains:library.bzl", "torch_conflict")
load("//toolchains:providers.bzl", "built_torch_in")
load(":provenance.bzl", "provenance")

visibility("private")

CellInfo = provider(
    doc = "One cell of a wheel's matrix, and what the wheel makes of it.",
    fields = {
        "archs": "list of str: those of the device code that we compile",
        "built_torch": "BuiltTorchInfo, or None. With one, it has no `torch` and no `uses_torch`",
        "config": "from the catalog",
        "editor": "depset of File; see editor.bzl",
        "env": "dict: the variables that a source_wheel's build is given",
        "extensions": "dict from path in the wheel to the extension's `abi3`",
        "from_source": "bool: it is a source_wheel",
        "host": "None, but for a source_wheel: the HostInfo that it is built with",
        "inspection": "list of File: what a source_wheel's build requires",
        "libraries": "list of LibraryInfo",
        "one_python": "bool: no other Python has the same wheel",
        "platform": "str",
        "provenance": "struct; see provenance.bzl",
        "pure": "bool: it has no extension, so it is the same in every cell",
        "python": "from the catalog",
        "recipe": "str: all that a source_wheel is built from, but for its Python and its files",
        "rounds": "dict from an output group to the files of a source_wheel's round, or of its deps'",
        "sharing_checks": "list of File: they must be built before the wheel is finished",
        "symbols": "list of File: under --debug-symbols, the folder with those of its binaries",
        "tags": "the Python tag and the ABI tag",
        "torch": "str; empty for none",
        "torch_toolchain": "that of its locked torch, if it uses one",
        "upstream": "str: the wheel that it repacks, like triton==3.1.0; or empty",
        "uses_torch": "bool",
    },
)

SameCellInfo = provider(
    doc = "What a wheel gives to another that is built against it.",
    fields = {"wheel": "FinishedInfo, of the other's cell"},
)

CELL_ATTRS = {
    "_built_torch": attr.label(default = "//toolchains:built_torch"),
    "_config": attr.label(default = "//toolchains:cell_config"),
    "_platform": attr.label(default = "//toolchains:cell_platform"),
    "_python": attr.label(default = "//toolchains:cell_python"),
    "_torch": attr.label(default = "//toolchains:cell_torch"),
}

def merged_groups(dicts):
    """Returns the union of dicts from an output group to a depset."""
    names = {name: None for groups in dicts for name in groups}
    return {name: depset(transitive = [groups[name] for groups in dicts if name in groups]) for name in names}

def _tags(python, extensions, prebuilt):
    if not extensions:
        return (prebuilt["python_tag"], prebuilt["abi_tag"]) if prebuilt else ("py3", "none")
    if all(extensions.values()) and not prebuilt:
        return [oldest for name, oldest in PYTHONS.items() if name in extensions.values()][-1].tag, "abi3"
    return python.tag, python.abi_tag

def cell_info(ctx, code, upstream = "", more_inputs = [], symbols = []):
    """Describes a wheel in the current cell.

    Args:
      ctx: of a rule that has CELL_ATTRS.
      code: the wheel's NativeCodeInfo.
      upstream: the wheel that it repacks.
      more_inputs: what else it is made from.
      symbols: see CellInfo.

    Returns:
      Its CellInfo.
    """
    config = CONFIGS[ctx.attr._config[BuildSettingInfo].value]
    python = PYTHONS[ctx.attr._python[BuildSettingInfo].value]
    torch = ctx.attr._torch[BuildSettingInfo].value
    extensions = {extension.path: extension.abi3 for extension in code.extensions.to_list()}
    prebuilt = UPSTREAMS[upstream][python.name] if upstream else None
    tags = _tags(python, extensions, prebuilt)
    for library in code.libraries.to_list() if "torch" in code.axes.to_list() else []:
        if torch_conflict(library, torch):
            fail(torch_conflict(library, torch))
    built = built_torch_in(ctx.attr._built_torch)
    return CellInfo(
        archs = [arch for arch in config.archs if arch in code.archs.to_list()],
        built_torch = built,
        config = config,
        editor = code.editor,
        env = {},
        extensions = extensions,
        from_source = False,
        host = None,
        inspection = [],
        libraries = code.libraries.to_list(),
        one_python = tags[1] == python.abi_tag,
        platform = ctx.attr._platform[BuildSettingInfo].value,
        provenance = provenance(depset(more_inputs, transitive = [code.inputs]), wheels = [built.wheel.folder] if built else []),
        pure = not extensions and (not prebuilt or prebuilt["pure"]),
        python = python,
        recipe = "",
        rounds = built.wheel.cell.rounds if built else {},
        sharing_checks = code.sharing_checks.to_list(),
        symbols = symbols,
        tags = tags,
        torch = torch,
        torch_toolchain = None if built else (code.torch_toolchains.to_list() or [None])[0],
        upstream = upstream,
        uses_torch = "torch" in code.axes.to_list() and not built,
    )
