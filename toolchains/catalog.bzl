"""All that can be built with. pytools/gpuwheel/bazel/catalog_export.py lists the fields."""

load("@gpuwheel_catalog//:catalog.bzl", "CATALOG", "sdk_label", "source_label")

visibility("//...")

def _structs(entries):
    return {name: struct(**fields) for name, fields in entries.items()}

CONFIGS = _structs(CATALOG["configs"])
LIBRARIES = sorted({name: None for config in CONFIGS.values() for name in config.libraries})
LOCKED_ENTRIES = CATALOG["locked_entries"]
LOCKED_SDKS = CATALOG["sdks"]
PACKAGES = CATALOG["packages"]
PYTHONS = _structs(CATALOG["pythons"])
TORCHES_BY_PLATFORM = {platform: _structs(torches) for platform, torches in CATALOG["torches"].items()}
TORCHES = TORCHES_BY_PLATFORM["x86_64"]
TORCH_RELEASES = CATALOG["torch_releases"]
UPSTREAMS = CATALOG["upstreams"]
VENDORS = {config.vendor: None for config in CONFIGS.values()}.keys()

def sdk(name, path = ""):
    """Returns the label of an SDK's folder, or of a program in its bin/."""
    return sdk_label(name, "sdk/" + path if path else "sdk")

def series(version):
    """Returns the first two numbers of a version, to compare."""
    return [int(number) for number in version.split(".")[:2]]

def by_config(value_of, default):
    """Returns a select of a function's value for the cell's config, with a branch only where that differs."""
    values = {Label(":in_" + name): value_of(config) for name, config in CONFIGS.items()}
    return select({key: value for key, value in values.items() if value != default} | {"//conditions:default": default})

_SDKS = {sdk(name).repo_name: name for name in LOCKED_SDKS.keys() + [c.name for c in CONFIGS.values() if c.folder]}
_SOURCES = {source_label(name).repo_name: struct(**fields) for name, fields in CATALOG["sources"].items()}

def sdk_of(file):
    """Returns the name of the SDK whose folder this is, or None for any other file."""
    return _SDKS.get(file.owner.repo_name)

def locked_source_of(file):
    """Returns the catalog's source that holds the file, or None."""
    return _SOURCES.get(file.owner.repo_name)
