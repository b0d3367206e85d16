"""The vendors' libraries beyond their runtimes. As toolchains, they are fetched only when used."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "LINUX_X86_64")

visibility("//...")

LIBRARIES = ["cublas", "cuda_driver", "curand", "cusparse", "nvrtc"]

_ACCELERATOR = Label("//toolchains:accelerator_type")

def _type(library):
    return Label("//toolchains/libraries:{}_type".format(library))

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
    for config in CONFIGS.values():
        for library in LIBRARIES if config.vendor == vendor and not config.lacks_sdk else []:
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
                target_settings = [config.name + ".selected"],
                toolchain = each,
                toolchain_type = _type(library),
            )

def _current_library_impl(ctx):
    library = ctx.toolchains[_type(ctx.label.name)]
    if not library:
        return [CcInfo()]

    # Its headers include the runtime's, which a plain cc_library would lack.
    runtime = CcInfo(compilation_context = ctx.toolchains[_ACCELERATOR].accelerator.cc_info.compilation_context)
    return [cc_common.merge_cc_infos(cc_infos = [library.cc_info, runtime]), library.info]

def _current_library_rule(library):
    return rule(
        implementation = _current_library_impl,
        doc = "The library of the cell's config, or nothing.",
        provides = [CcInfo],
        toolchains = [config_common.toolchain_type(each, mandatory = False) for each in [_ACCELERATOR, _type(library)]],
    )

# A rule's toolchains are fixed, and Bazel takes only a rule that has a top-level name.
_cublas = _current_library_rule("cublas")
_cuda_driver = _current_library_rule("cuda_driver")
_curand = _current_library_rule("curand")
_cusparse = _current_library_rule("cusparse")
_nvrtc = _current_library_rule("nvrtc")

def current_library(name):
    dict(zip(LIBRARIES, [_cublas, _cuda_driver, _curand, _cusparse, _nvrtc]))[name](name = name)
