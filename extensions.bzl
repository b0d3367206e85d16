"""The module extension that turns lock files into repositories."""

load("//rules:git.bzl", "git_repository")
load("//toolchains:repositories.bzl", "catalog_repository", "read_catalog", "sdk_repository")

def _sdks_impl(module_ctx):
    # As text, since `json.encode` would sort the releases as words, and 2.14 before 2.7.
    catalog = read_catalog(module_ctx)
    catalog_repository(name = "gpuwheel_catalog", catalog = catalog)
    git_repository(name = "gpuwheel_git")
    for name, folder in json.decode(catalog)["sdks"].items():
        sdk_repository(name = name, sdk = name, folder = folder)

sdks = module_extension(
    implementation = _sdks_impl,
    doc = "Declares a lazily fetched repository for each locked SDK. gpuwheel's own module uses it.",
)
