"""Stands in for a vendor's build of torch, with what can be derived from PyPI's CUDA build."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:device.bzl", "always_linked", "host_program")
load("//toolchains:providers.bzl", "HostInfo")
load("//toolchains/rocm:torch.bzl", "rocm_torch_headers")
load("//toolchains/sycl:torch.bzl", "sycl_torch_headers")

visibility("private")

# Each gives a struct of the `file` or folder that it makes, its `path` below torch's include/, and
# the `includes` that it needs of other SDKs.
_HEADERS = {"rocm": rocm_torch_headers, "sycl": sycl_torch_headers}

def _empty_library(ctx, name):
    host = ctx.attr._host[HostInfo]
    library = ctx.actions.declare_file("{}.derived/lib{}.so".format(ctx.label.name, name))
    ctx.actions.run(
        arguments = ["-shared", "-nostdlib", "-Wl,-soname," + library.basename, "-xassembler", "/dev/null", "-o", library.path],
        executable = host_program(host, "gcc"),
        inputs = [host.sdk],
        mnemonic = "TorchStub",
        outputs = [library],
        toolchain = None,
    )
    return library

def derived_torch(ctx, config):
    """Derives what a vendor's build has beyond the CUDA build.

    Args:
      ctx: of a torch_toolchain.
      config: the cell's.

    Returns:
      A struct of `cc_info`, the `headers` as above, the `root` that has their include/, and the stand-in `libraries`.
    """
    headers = _HEADERS[config.vendor](ctx, config, ctx.label.name + ".derived/include")
    libraries = [_empty_library(ctx, name) for name in config.torch_libraries]
    root = libraries[0].dirname
    cc_info = CcInfo(
        compilation_context = cc_common.create_compilation_context(
            headers = depset([headers.file] + ctx.files.library_headers),
            system_includes = depset([root + "/include"] + headers.includes),
        ),
        linking_context = cc_common.create_linking_context(linker_inputs = depset([cc_common.create_linker_input(
            owner = ctx.label,
            additional_inputs = depset(libraries),
            # They hold no symbols, so the linker cannot see that they are needed.
            user_link_flags = always_linked([library.path for library in libraries]),
        )])),
    )
    return struct(cc_info = cc_info, headers = headers, libraries = libraries, root = root)
