"""Collects what a wheel must know of py_library targets, beyond their files and runfiles."""

visibility("private")

_PythonFilesInfo = provider(
    doc = "The sum over a target and all that it depends on.",
    fields = {
        "pip_repositories": "depset of str: the repositories that hold a package from an index",
        "stubs": "depset of File: the `pyi_srcs`, which rules_python keeps out of runfiles",
    },
)

_EDGES = ["data", "deps", "srcs"]

def _python_files_aspect_impl(target, ctx):
    edges = [getattr(ctx.rule.attr, edge, None) for edge in _EDGES]
    infos = [dep[_PythonFilesInfo] for edge in edges if type(edge) == "list" for dep in edge if _PythonFilesInfo in dep]

    # rules_python's pip.parse gives each package's library this tag.
    is_from_pip = target.label.repo_name and any([tag.startswith("pypi_name=") for tag in ctx.rule.attr.tags])

    # Any other rule, such as a genrule, may read a library without passing its files on.
    passes_files_on = ctx.rule.kind == "filegroup" or hasattr(ctx.rule.attr, "pyi_srcs")
    return [_PythonFilesInfo(
        pip_repositories = depset([target.label.repo_name] if is_from_pip else [], transitive = [info.pip_repositories for info in infos]),
        stubs = depset(getattr(ctx.rule.files, "pyi_srcs", []), transitive = [info.stubs for info in infos if passes_files_on]),
    )]

python_files_aspect = aspect(implementation = _python_files_aspect_impl, attr_aspects = _EDGES)

def shipped_files(deps):
    """Lists the files that targets give to a wheel. A pip package is a requirement, and gives none.

    Args:
      deps: targets that `python_files_aspect` has visited.

    Returns:
      A list of File.
    """
    defaults = [dep[DefaultInfo] for dep in deps]
    infos = [dep[_PythonFilesInfo] for dep in deps if _PythonFilesInfo in dep]
    files = [each.files for each in defaults] + [each.default_runfiles.files for each in defaults]
    from_pip = {name: None for info in infos for name in info.pip_repositories.to_list()}
    return [
        file
        for file in depset(transitive = files + [info.stubs for info in infos]).to_list()
        if file.owner.repo_name not in from_pip
    ]
