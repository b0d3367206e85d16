"""The module extension that turns lock files into repositories."""

load("//toolchains:repositories.bzl", "declare_repositories", "read_catalog")

def _sdks_impl(module_ctx):
    declare_repositories(read_catalog(module_ctx))

    # This keeps the catalog, and with it the host's paths, out of a project's MODULE.bazel.lock.
    return module_ctx.extension_metadata(reproducible = True)

# `pytools` reads these from the root's MODULE.bazel, and hands them back in the catalog.
_config = tag_class(
    doc = "A config of the project's own. docs/reference/configs.md describes the attributes.",
    attrs = {"name": attr.string(mandatory = True)} | {
        name: attr.string()
        for name in ["apt", "archive", "folder", "like", "root", "sha256", "torch_index", "version"]
    } | {
        name: attr.string_list()
        for name in ["archs", "conda", "default_archs", "packages"]
    },
)

_source = tag_class(
    doc = "A project or a prebuilt wheel, as `@name`. docs/reference/rules.md describes the attributes.",
    attrs = {"name": attr.string(mandatory = True)} | {name: attr.string() for name in ["git", "pin", "ref", "sdist", "wheel"]},
)

sdks = module_extension(
    implementation = _sdks_impl,
    doc = "Declares a lazily fetched repository for each locked SDK.",
    tag_classes = {"config": _config, "source": _source},
)
