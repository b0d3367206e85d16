"""cuBLAS and its like, as NVIDIA's headers and link stubs."""

load("//toolchains:catalog.bzl", "LOCKED_SDKS", "sdk")
load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:providers.bzl", "LibraryInfo")
load("//toolchains/libraries:library.bzl", "missing_library")

visibility("private")

TARGET = "targets/x86_64-linux"

def _cuda_library_impl(ctx):
    includes, stubs = [TARGET + "/include"] if ctx.attr.has_headers else [], TARGET + "/lib/stubs"
    folders = [(path, "include") for path in includes] + [(stubs, "lib")]
    return [platform_common.ToolchainInfo(
        cc_info = sdk_cc_info(ctx, includes = includes, libraries = (stubs, ctx.attr.links)),
        info = LibraryInfo(
            folders = tuple([struct(file = ctx.file.sdk, kind = kind, path = path) for path, kind in folders]),
            requires = tuple(ctx.attr.requires),
            runpaths = tuple(ctx.attr.runpaths),
            sonames = tuple(["lib{}.so.*".format(link) for link in ctx.attr.links]),
        ),
    )]

_cuda_library = rule(
    implementation = _cuda_library_impl,
    attrs = {
        "has_headers": attr.bool(),
        "links": attr.string_list(),
        "requires": attr.string_list(),
        "runpaths": attr.string_list(),
        "sdk": attr.label(allow_single_file = True, mandatory = True),
    },
)

def cuda_library(name, config, library, **common):
    """Declares a CUDA library for one config. This is the `macro` for `library_toolchains`.

    Args:
      name: the target's.
      config: from the catalog.
      library: a key of its `libraries`.
      **common: attributes of every rule.
    """
    entry = config.libraries[library]
    if entry["sdk"] in LOCKED_SDKS:
        _cuda_library(
            name = name,
            has_headers = not entry.get("no-headers"),
            links = entry["links"],
            requires = entry["requires"],
            runpaths = entry.get("runpaths", []),
            sdk = sdk(entry["sdk"]),
            **common
        )
    else:
        problem = "@gpuwheel//:{} is not locked for {}. Run `pytools lock --refresh={}`."
        missing_library(name = name, problem = problem.format(library, config.name, entry["sdk"]), **common)
