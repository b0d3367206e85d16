"""What `pytools` adds to the source_wheel of a project with no BUILD file. None of this is public.

pytools/gpuwheel/project/existing/generate.py writes the BUILD file that uses this rule.
"""

visibility("public")

AdditionsInfo = provider(
    doc = "A package's additions, for the `deps` of a source_wheel.",
    fields = {
        "files": "list of File: the patches and the downloads",
        "patches": "list of File",
        "request": "the fields of actions/pep517/request.py that come from here",
        "sources": "the locked packages of the project and its downloads, for the SBOM",
    },
)

NO_ADDITIONS = AdditionsInfo(files = [], patches = [], request = {"downloads": [], "package": "", "patches": []}, sources = [])

def _additions_impl(ctx):
    paths = {file.basename: file.path for file in ctx.files.srcs}
    return [AdditionsInfo(
        files = ctx.files.srcs + ctx.files.patches,
        patches = ctx.files.patches,
        request = {
            "downloads": [each | {"file": paths[each["file"]]} for each in json.decode(ctx.attr.downloads)],
            "package": ctx.attr.package,
            "patches": [file.path for file in ctx.files.patches],
        },
        sources = json.decode(ctx.attr.sources),
    )]

additions = rule(
    implementation = _additions_impl,
    attrs = {
        "downloads": attr.string(default = "[]", doc = "JSON: each one's `kind`, `address`, and `file` among `srcs`."),
        "package": attr.string(mandatory = True, doc = "Its name in [tool.pytools.packages]."),
        "patches": attr.label_list(allow_files = True),
        "sources": attr.string(default = "[]", doc = "JSON."),
        "srcs": attr.label_list(allow_files = True),
    },
)
