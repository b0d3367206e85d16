"""hipBLAS and its like, as headers and a stand-in to link against."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "sdk_of")
load("//toolchains:device.bzl", "host_program", "sdk_cc_info")
load("//toolchains:library.bzl", "LIBRARY_ATTRS", "table_entry")
load("//toolchains:providers.bzl", "HostInfo", "LibraryInfo")
load("//toolchains:types.bzl", "PACKAGING")

visibility("private")

_HEADERS_SDK = "rocm-library-headers"

def library_sdk(config, entry):
    """Returns the name of the SDK that has a library's headers."""
    is_in_config = config.vendor_layout or "links" not in entry or entry["header"].startswith("hip/")
    return config.name if is_in_config else _HEADERS_SDK

def _stand_in(ctx, header, soname):
    host, packaging = ctx.attr._host[HostInfo], ctx.toolchains[PACKAGING]
    folder = ctx.actions.declare_directory(ctx.label.name)
    path = "{}/include/{}".format(ctx.file.sdk.path, header)
    ctx.actions.run(
        arguments = packaging.python[1:] + [ctx.file._stand_in.path, host_program(host, "gcc"), path, soname, folder.path + "/lib"],
        executable = packaging.python[0],
        inputs = [ctx.file._stand_in, ctx.file.sdk, host.sdk, packaging.sdk],
        mnemonic = "HipStub",
        outputs = [folder],
        progress_message = "Making a stand-in for " + soname,
        toolchain = None,
    )
    return folder

def _rocm_library_impl(ctx):
    entry = table_entry(ctx)
    if "links" not in entry:  # It is part of the HIP runtime.
        return [platform_common.ToolchainInfo(cc_info = CcInfo(), info = LibraryInfo(folders = (), requires = (), runpaths = (), sonames = ()))]
    soname = "lib{}.so.{}".format(entry["links"][0], entry["abi"])
    folder = _stand_in(ctx, entry["header"], soname)
    linker_input = cc_common.create_linker_input(
        owner = ctx.label,
        additional_inputs = depset([folder]),
        user_link_flags = ["{}/lib/{}.so".format(folder.path, soname.partition(".")[0])],
    )
    headers = [struct(file = ctx.file.sdk, kind = "include", path = "include")] if sdk_of(ctx.file.sdk) == _HEADERS_SDK else []
    return [platform_common.ToolchainInfo(
        cc_info = cc_common.merge_cc_infos(cc_infos = [
            # hipify-perl writes <hipblas.h>, with no folder.
            sdk_cc_info(ctx, includes = ["include", "include/" + entry["header"].partition("/")[0]]),
            CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input]))),
        ]),
        info = LibraryInfo(
            folders = tuple(headers + [struct(file = folder, kind = "lib", path = "lib")]),
            requires = (),
            runpaths = (),
            sonames = (soname,),
        ),
    )]

rocm_library = rule(
    implementation = _rocm_library_impl,
    attrs = LIBRARY_ATTRS | {
        "_host": attr.label(default = "//toolchains/cc:host", providers = [HostInfo]),
        "_stand_in": attr.label(default = ":stand_in.py", allow_single_file = True),
    },
    toolchains = [PACKAGING],
)
