"""Stands in for a ROCm build of torch, with what can be derived from its CUDA build."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:providers.bzl", "HostInfo")
load("//toolchains:types.bzl", "PACKAGING")

visibility("//toolchains/...")

# Older translators write <hipblas.h>, with no folder.
LIBRARY_FOLDERS = ["", "/hipblas", "/hiprand", "/hipsolver", "/hipsparse"]

def translator_script(ctx):
    """Returns the `command` and `files` of translate.py, in a rule with TRANSLATOR_ATTRS and PACKAGING."""
    packaging = ctx.toolchains[PACKAGING]
    return struct(command = packaging.python + [ctx.file._translate.path], files = [packaging.sdk, ctx.file._translate])

TRANSLATOR_ATTRS = {"_translate": attr.label(default = "//toolchains/rocm:translate.py", allow_single_file = True)}

def run_torch_hipify(actions, translator, torch, arguments, inputs, **action):
    actions.run(
        arguments = translator.command[1:] + [arguments[0], torch.path] + arguments[1:],
        # Some releases would otherwise read the version of this host's ROCm.
        env = {"PATH": "", "ROCM_HOME": torch.path},
        executable = translator.command[0],
        inputs = inputs + [torch] + translator.files,
        mnemonic = "Hipify",
        toolchain = None,
        **action
    )

def _empty_library(ctx, name):
    host = ctx.attr._host[HostInfo]
    library = ctx.actions.declare_file("{}.rocm/lib{}.so".format(ctx.label.name, name))
    ctx.actions.run(
        arguments = ["-shared", "-nostdlib", "-Wl,-soname," + library.basename, "-xassembler", "/dev/null", "-o", library.path],
        executable = "{}/bin/{}-gcc".format(host.sdk.path, host.triple),
        inputs = [host.sdk],
        mnemonic = "TorchStub",
        outputs = [library],
        toolchain = None,
    )
    return library

def derived_rocm_torch(ctx, torch, library_headers, names):
    """Derives what a ROCm build has beyond the CUDA build.

    Args:
      ctx: of a rule that has TRANSLATOR_ATTRS, `_host` and PACKAGING.
      torch: the CUDA build's folder.
      library_headers: the folder of ROCm's library headers.
      names: the libraries that only a ROCm build has.

    Returns:
      A struct of `cc_info`, the folder of the translated `headers`, and the stand-in `libraries`.
    """
    headers = ctx.actions.declare_directory(ctx.label.name + ".rocm/include")
    run_torch_hipify(
        ctx.actions,
        translator_script(ctx),
        torch,
        ["headers", headers.path],
        inputs = [],
        outputs = [headers],
        progress_message = "Translating the headers of torch {} to HIP".format(ctx.label.name),
    )
    libraries = [_empty_library(ctx, name) for name in names]
    cc_info = CcInfo(
        compilation_context = cc_common.create_compilation_context(
            headers = depset([headers, library_headers]),
            system_includes = depset([headers.path] + [library_headers.path + "/include" + folder for folder in LIBRARY_FOLDERS]),
        ),
        linking_context = cc_common.create_linking_context(linker_inputs = depset([cc_common.create_linker_input(
            owner = ctx.label,
            additional_inputs = depset(libraries),
            # They hold no symbols, so the linker cannot see that they are needed.
            user_link_flags = ["-Wl,--push-state,--no-as-needed"] + [library.path for library in libraries] + ["-Wl,--pop-state"],
        )])),
    )
    return struct(cc_info = cc_info, headers = headers, libraries = libraries)
