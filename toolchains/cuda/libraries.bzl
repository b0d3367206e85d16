"""cuBLAS and its like, as NVIDIA's headers and link stubs."""

load("//toolchains:device.bzl", "sdk_cc_info")
load("//toolchains:library.bzl", "LIBRARY_ATTRS", "table_entry")
load("//toolchains:providers.bzl", "LibraryInfo")

visibility("private")

TARGET = "targets/x86_64-linux"

def _cuda_library_impl(ctx):
    entry = table_entry(ctx)
    includes, stubs = [] if entry.get("no-headers") else [TARGET + "/include"], TARGET + "/lib/stubs"
    folders = [(path, "include") for path in includes] + [(stubs, "lib")]
    return [platform_common.ToolchainInfo(
        cc_info = sdk_cc_info(ctx, includes = includes, libraries = (stubs, entry["links"])),
        info = LibraryInfo(
            folders = tuple([struct(file = ctx.file.sdk, kind = kind, path = path) for path, kind in folders]),
            requires = tuple(entry["requires"]),
            runpaths = tuple(entry.get("runpaths", [])),
            sonames = tuple(["lib{}.so.*".format(link) for link in entry["links"]]),
        ),
    )]

cuda_library = rule(implementation = _cuda_library_impl, attrs = LIBRARY_ATTRS)
