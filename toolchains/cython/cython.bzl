"""Translates an extension's Cython source. Cython is fetched only for an extension that has one."""

load("//toolchains:compile_action.bzl", "project_path")
load("//toolchains:types.bzl", "CYTHON", "PACKAGING")

visibility("//rules")

_DECLARATIONS = ["pxd", "pxi"]
CYTHON_SUFFIXES = ["." + extension for extension in ["pyx"] + _DECLARATIONS]

resolved_cython = rule(
    implementation = lambda ctx: [DefaultInfo(files = depset([ctx.toolchains[CYTHON].folder]))],
    toolchains = [CYTHON],
)

def _cython_for(srcs):
    return Label(":resolved") if [src for src in srcs if src.name.endswith(".pyx")] else None

CYTHON_ATTRS = {"_cython": attr.label(default = _cython_for)}

def cythonize(ctx, headers):
    """Registers the translation of the `.pyx` file in `srcs`, if there is one.

    Args:
      ctx: of a rule that has CYTHON_ATTRS and a `module`.
      headers: depset of File, among which are the declarations that it may import.

    Returns:
      A struct of the `srcs` to compile, their `quote_includes`, and the `inputs` that they are made from.
    """
    sources = [file for file in ctx.files.srcs if file.extension == "pyx"]
    if not sources:
        return struct(inputs = [], quote_includes = [], srcs = [])
    if len(sources) > 1:
        fail("{} has {} .pyx files, and each is a module. Give each a py_extension.".format(ctx.label, len(sources)))
    if not ctx.attr._cython:
        fail("{} gets {} through another target. Name the file itself in `srcs`.".format(ctx.label, sources[0].short_path))
    source, cython, tool = sources[0], ctx.files._cython[0], ctx.toolchains[PACKAGING]
    declarations = [file for file in ctx.files.srcs + headers.to_list() if file.extension in _DECLARATIONS]

    # Only the source says which language it becomes, so the other file is left empty.
    outputs = [ctx.actions.declare_file("_objs/{}.cython/{}.{}".format(ctx.label.name, source.basename, each)) for each in ["c", "cpp"]]
    ctx.actions.run(
        arguments = tool.python[1:] + [tool.main.path, "cython:translate", cython.path, ctx.attr.module] + [file.path for file in outputs + [source] + declarations],
        executable = tool.python[0],
        inputs = [cython, source] + declarations + tool.files,
        mnemonic = "Cythonize",
        outputs = outputs,
        progress_message = "Translating " + project_path(source),
        toolchain = PACKAGING,
    )
    return struct(inputs = [cython, source] + declarations, quote_includes = [source.dirname or "."], srcs = outputs)
