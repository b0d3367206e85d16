"""The vendors' libraries beyond their runtimes. As toolchains, they are fetched only when used."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "LINUX_X86_64")

visibility("//...")

_ACCELERATOR = Label("//toolchains:accelerator_type")
_NAME = str(Label(":name"))
_TYPE = Label(":library_type")

def _missing_library_impl(ctx):
    fail(ctx.attr.problem)

missing_library = rule(
    implementation = _missing_library_impl,
    doc = "Stands for a library that a config cannot have, and fails only if that is used.",
    attrs = {"problem": attr.string(mandatory = True)},
)

# buildifier: disable=unnamed-macro
def library_toolchains(vendor, macro):
    """Declares a toolchain for each library and each config of a vendor, after `vendor_toolchains`.

    Args:
      vendor: its name.
      macro: takes a `name`, a `config`, the `library`'s name and common attributes. Its target gives a
        ToolchainInfo of `cc_info`, and of `info`, a LibraryInfo.
    """
    configs = [config for config in CONFIGS.values() if config.vendor == vendor]

    # A library that only other vendors have is empty here, as it is under cpu.
    libraries = {library: None for config in configs for library in config.libraries}
    for config in configs:
        for library in [] if config.lacks_sdk else libraries:
            each = "{}.{}".format(config.name, library)
            if library in config.libraries:
                macro(name = each, config = config, library = library, tags = ["manual"])
            else:
                problem = "gpuwheel knows no @gpuwheel//:{} for {} {}, the `version` of {}. Remove it from `deps`, or upgrade gpuwheel."
                missing_library(name = each, problem = problem.format(library, vendor, config.version, config.name), tags = ["manual"])
            native.toolchain(
                name = each + ".toolchain",
                exec_compatible_with = LINUX_X86_64,
                target_compatible_with = LINUX_X86_64,
                target_settings = [config.name + ".selected", Label(":is_" + library)],
                toolchain = each,
                toolchain_type = _TYPE,
            )

def _current_library_impl(ctx):
    library = ctx.toolchains[_TYPE]
    if not library:
        return [CcInfo()]

    # Its headers include the runtime's, which a plain cc_library would lack.
    runtime = CcInfo(compilation_context = ctx.toolchains[_ACCELERATOR].accelerator.cc_info.compilation_context)
    return [cc_common.merge_cc_infos(cc_infos = [library.cc_info, runtime]), library.info]

def _choose_library_impl(_settings, attr):
    return {_NAME: attr.name}

current_library = rule(
    implementation = _current_library_impl,
    doc = "The library of this name for the cell's config, or nothing.",
    # Toolchain resolution then fetches only this one.
    cfg = transition(implementation = _choose_library_impl, inputs = [], outputs = [_NAME]),
    provides = [CcInfo],
    toolchains = [config_common.toolchain_type(each, mandatory = False) for each in [_ACCELERATOR, _TYPE]],
)
