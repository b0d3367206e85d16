"""The vendors' libraries beyond their runtimes. As toolchains, they are fetched only when used."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":catalog.bzl", "CONFIGS", "LOCKED_SDKS", "sdk")
load(":types.bzl", "ACCELERATOR", "LIBRARY", "LINUX_X86_64", "offer_toolchain", "optional")

visibility("//...")

_NAME = str(Label(":library_name"))

LIBRARY_ATTRS = {
    "config": attr.string(mandatory = True),
    "library": attr.string(mandatory = True),
    "sdk": attr.label(allow_single_file = True, mandatory = True),
}

def table_entry(ctx):
    """Returns the entry in sdks.toml, for a rule that has LIBRARY_ATTRS."""
    return CONFIGS[ctx.attr.config].libraries[ctx.attr.library]

def _missing_library_impl(ctx):
    fail(ctx.attr.problem)

_missing_library = rule(
    implementation = _missing_library_impl,
    doc = "Stands for a library that a config cannot have, and fails only if that is used.",
    attrs = {"problem": attr.string(mandatory = True)},
)

def _problem(config, library):
    if library not in config.libraries:
        problem = "gpuwheel knows no @gpuwheel//:{} for {} {}, the `version` of {}. Remove it from `deps`, or upgrade gpuwheel."
        return problem.format(library, config.vendor, config.version, config.name)
    own_sdk = config.libraries[library].get("sdk")
    if own_sdk and own_sdk not in LOCKED_SDKS:
        return "@gpuwheel//:{} is not locked for {}. Run `pytools lock --refresh={}`.".format(library, config.name, own_sdk)
    return None

# buildifier: disable=unnamed-macro
def library_toolchains(vendor, rule, sdk_of = lambda _, entry: entry["sdk"]):
    """Declares a toolchain for each library and each config of a vendor.

    Args:
      vendor: its name.
      rule: has LIBRARY_ATTRS, and gives a ToolchainInfo of `cc_info`, and of `info`, a LibraryInfo.
      sdk_of: function(config, table entry) -> the name of the SDK that holds the library.
    """
    configs = [config for config in CONFIGS.values() if config.vendor == vendor]

    # A library that only other vendors have is empty here, as it is under cpu.
    libraries = {library: None for config in configs for library in config.libraries}
    for config in configs:
        for library in [] if config.lacks_sdk else libraries:
            each, problem = "{}.{}".format(config.name, library), _problem(config, library)
            if problem:
                _missing_library(name = each, problem = problem, tags = ["manual"])
            else:
                rule(name = each, config = config.name, library = library, sdk = sdk(sdk_of(config, config.libraries[library])), tags = ["manual"])
            offer_toolchain(each, LIBRARY, {"cell_config": config.name, "library_name": library}, LINUX_X86_64)

def _current_library_impl(ctx):
    library = ctx.toolchains[LIBRARY]
    if not library:
        return [CcInfo()]

    # Its headers include the runtime's, which a plain cc_library would lack.
    runtime = CcInfo(compilation_context = ctx.toolchains[ACCELERATOR].accelerator.cc_info.compilation_context)
    return [cc_common.merge_cc_infos(cc_infos = [library.cc_info, runtime]), library.info]

def _choose_library_impl(_settings, attr):
    return {_NAME: attr.name}

current_library = rule(
    implementation = _current_library_impl,
    doc = "The library of this name for the cell's config, or nothing.",
    # Toolchain resolution then fetches only this one.
    cfg = transition(implementation = _choose_library_impl, inputs = [], outputs = [_NAME]),
    provides = [CcInfo],
    toolchains = optional(ACCELERATOR, LIBRARY),
)
