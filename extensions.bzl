"""The module extension that turns lock files into repositories."""

load("//rules:git.bzl", "git_repository")
load("//toolchains:repositories.bzl", "catalog_repository", "folder_repository", "read_catalog", "sdk_repository", "source_repository")

def _sdks_impl(module_ctx):
    # As text, since `json.encode` would sort the releases as words, and 2.14 before 2.7.
    catalog = read_catalog(module_ctx)
    catalog_repository(name = "gpuwheel_catalog", catalog = catalog)
    git_repository(name = "gpuwheel_git")
    for name, folder in json.decode(catalog)["sdks"].items():
        sdk_repository(name = name, sdk = name, folder = folder)
    for name, sdk in json.decode(catalog)["sources"].items():
        source_repository(name = name, sdk = sdk, target = name)
    for name, config in json.decode(catalog)["configs"].items():
        if config["folder"]:
            folder_repository(name = name, parts = config["folder_parts"])

# `pytools` reads these from the root's MODULE.bazel, and hands them back in the catalog.
_config = tag_class(
    doc = "A config of the project's own. docs/own-sdks.md describes the attributes.",
    attrs = {"name": attr.string(mandatory = True)} | {
        name: attr.string()
        for name in ["apt", "archive", "folder", "like", "root", "sha256", "torch_index", "version"]
    } | {
        name: attr.string_list()
        for name in ["archs", "conda", "default_archs", "packages"]
    },
)

_source = tag_class(
    doc = "A project for source_wheel, as `@name`. docs/source-wheel.md describes the attributes.",
    attrs = {"name": attr.string(mandatory = True)} | {name: attr.string() for name in ["git", "ref", "sdist"]},
)

sdks = module_extension(
    implementation = _sdks_impl,
    doc = "Declares a lazily fetched repository for each locked SDK.",
    tag_classes = {"config": _config, "source": _source},
)
