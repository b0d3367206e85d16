"""gpuwheel for a project that uses WORKSPACE. docs/reference/rules.md describes it."""

load("@gpuwheel_catalog_export//:catalog.bzl", "CATALOG_JSON")
load("//toolchains:repositories.bzl", "declare_repositories", "module_repository")

_MODULES = ["bazel_skylib", "platforms", "rules_cc", "rules_license", "rules_python"]

# buildifier: disable=unnamed-macro
def gpuwheel_workspace():
    """Declares gpuwheel's repositories and toolchains, and the rule sets that the project lacks."""
    registry = json.decode(CATALOG_JSON)["sdks"]["bazel-registry"]
    for name in _MODULES:
        if not native.existing_rule(name):
            module_repository(name = name, folder = registry)
    declare_repositories(CATALOG_JSON)
    native.register_toolchains("@gpuwheel//toolchains/...")
