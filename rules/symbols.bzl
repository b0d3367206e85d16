"""Takes the debug information out of a wheel's binaries, for `pytools build --debug-symbols`.

This comes before any change by patchelf, whose output binutils can damage.
"""

load(":action_tool.bzl", "run_action_tool")

visibility("private")

# It is empty without --debug-symbols, so that a pure wheel fetches no compiler.
SYMBOLS_ATTRS = {"_symbols_gcc": attr.label(default = "//toolchains/cc:for_symbols")}

def without_symbols(ctx, files, execution_requirements = {}):
    """Registers the action that strips whichever of the files are binaries or wheels that we built.

    Args:
      ctx: of a rule that has SYMBOLS_ATTRS.
      files: list of File.
      execution_requirements: the action's.

    Returns:
      A struct of `files`, a dict from each to the one to ship, and the CellInfo's `symbols`.
    """
    built = [file for file in depset(files).to_list() if not (file.is_source or file.is_directory)]
    shipped = {file: file for file in files}
    if not (ctx.attr._symbols_gcc.files and built):
        return struct(files = shipped, symbols = [])
    gcc = ctx.attr._symbols_gcc.files.to_list()[0]
    copies = {file: ctx.actions.declare_file("{}.stripped/{}/{}".format(ctx.label.name, number, file.basename)) for number, file in enumerate(built)}
    folder = ctx.actions.declare_directory(ctx.label.name + ".symbols")
    run_action_tool(
        ctx,
        ["wheel.symbols:split_symbols", gcc.path, folder.path] + [each.path for pair in copies.items() for each in pair],
        execution_requirements = execution_requirements,
        inputs = built + [gcc],
        mnemonic = "SplitSymbols",
        outputs = copies.values() + [folder],
        progress_message = "Taking the symbols out of %{label}",
    )
    return struct(files = shipped | copies, symbols = [folder])
