"""hipBLAS and its like, as headers and a stand-in to link against."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "sdk")
load("//toolchains:device.bzl", "host_program", "sdk_cc_info")
load("//toolchains:providers.bzl", "HostInfo", "LibraryInfo")
load(":torch.bzl", "PACKAGING")

visibility("private")

def _stand_in(ctx):
    host, packaging = ctx.attr._host[HostInfo], ctx.toolchains[PACKAGING]
    folder = ctx.actions.declare_directory(ctx.label.name)
    header = "{}/include/{}".format(ctx.file.sdk.path, ctx.attr.header)
    ctx.actions.run(
        arguments = packaging.python[1:] + [ctx.file._stand_in.path, host_program(host, "gcc"), header, ctx.attr.soname, folder.path + "/lib"],
        executable = packaging.python[0],
        inputs = [ctx.file._stand_in, ctx.file.sdk, host.sdk, packaging.sdk],
        mnemonic = "HipStub",
        outputs = [folder],
        progress_message = "Making a stand-in for " + ctx.attr.soname,
        toolchain = None,
    )
    return folder

def _rocm_library_impl(ctx):
    folder = _stand_in(ctx)
    linker_input = cc_common.create_linker_input(
        owner = ctx.label,
        additional_inputs = depset([folder]),
        user_link_flags = ["{}/lib/{}.so".format(folder.path, ctx.attr.soname.partition(".")[0])],
    )
    headers = [struct(file = ctx.file.sdk, kind = "include", path = "include")] if ctx.attr.own_headers else []
    return [platform_common.ToolchainInfo(
        cc_info = cc_common.merge_cc_infos(cc_infos = [
            # hipify-perl writes <hipblas.h>, with no folder.
            sdk_cc_info(ctx, includes = ["include", "include/" + ctx.attr.header.partition("/")[0]]),
            CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input]))),
        ]),
        info = LibraryInfo(
            folders = tuple(headers + [struct(file = folder, kind = "lib", path = "lib")]),
            requires = (),
            runpaths = (),
            sonames = (ctx.attr.soname,),
        ),
    )]

_rocm_library = rule(
    implementation = _rocm_library_impl,
    attrs = {
        "header": attr.string(doc = "The one below include/ that declares its functions."),
        "own_headers": attr.bool(doc = "Whether `sdk` is another than the config's."),
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "soname": attr.string(),
        "_host": attr.label(default = "//toolchains/cc:host", providers = [HostInfo]),
        "_stand_in": attr.label(default = ":stand_in.py", allow_single_file = True),
    },
    toolchains = [PACKAGING],
)

def _in_runtime_impl(_):
    return [platform_common.ToolchainInfo(cc_info = CcInfo(), info = LibraryInfo(folders = (), requires = (), runpaths = (), sonames = ()))]

_in_runtime = rule(implementation = _in_runtime_impl, doc = "A library that is part of the HIP runtime.")

def rocm_library(name, config, library, **common):
    """Declares a ROCm library for one config. This is the `macro` for `library_toolchains`.

    Args:
      name: the target's.
      config: from the catalog.
      library: a key of its `libraries`.
      **common: attributes of every rule.
    """
    entry = config.libraries[library]
    if "links" in entry:
        own_headers = not (config.vendor_layout or entry["header"].startswith("hip/"))
        _rocm_library(
            name = name,
            header = entry["header"],
            own_headers = own_headers,
            sdk = sdk("rocm-library-headers" if own_headers else config.name),
            soname = "lib{}.so.{}".format(entry["links"][0], entry["abi"]),
            **common
        )
    else:
        _in_runtime(name = name, **common)
