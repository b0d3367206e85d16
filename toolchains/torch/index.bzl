"""The index from which compiles make lean torch headers; see docs/explanation/lean-headers.md."""

load("//toolchains:memory.bzl", "resource_set")
load("//toolchains:types.bzl", "PACKAGING")

visibility("private")

#: Below torch's SDK.
HEADER_FOLDERS = ["include", "pybind11"]

_NO_CELL = {
    str(Label("//toolchains:" + name)): value
    for name, value in {
        "cell_archs": [],
        "cell_config": "",
        "cell_python": "",
        "cell_stable_torch": "",
        "cell_string_abi": "",
        "cell_torch": "",
        "cell_vendor": "cpu",
        "library_archs": [],
    }.items()
}

def _torch_index_impl(ctx):
    tool, sdk = ctx.toolchains[PACKAGING], ctx.file.sdk
    index = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.run(
        arguments = tool.python[1:] + [tool.main.path, "compile.lean.indexer:write_index", index.path] + [sdk.path + "/" + each for each in HEADER_FOLDERS],
        executable = tool.python[0],
        inputs = [sdk] + tool.compile_files,
        mnemonic = "TorchIndex",
        outputs = [index],
        progress_message = "Indexing the headers of torch " + ctx.label.name.removesuffix(".index"),
        resource_set = resource_set(1024),
        toolchain = PACKAGING,
    )
    return [DefaultInfo(files = depset([index]))]

torch_index = rule(
    implementation = _torch_index_impl,
    attrs = {"sdk": attr.label(allow_single_file = True, mandatory = True)},
    # One index serves every cell.
    cfg = transition(implementation = lambda _settings, _attr: _NO_CELL, inputs = [], outputs = _NO_CELL.keys()),
    toolchains = [PACKAGING],
)
