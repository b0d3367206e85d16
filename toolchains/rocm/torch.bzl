"""Runs torch's translator, which also gives the headers that a ROCm build has beyond the CUDA build."""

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

def rocm_torch_headers(ctx, _config, folder):
    """Translates the headers of torch's CUDA build.

    Args:
      ctx: of a torch_toolchain.
      _config: the cell's.
      folder: the name of the output.

    Returns:
      The struct that toolchains/torch/derived.bzl describes.
    """
    headers = ctx.actions.declare_directory(folder)
    run_torch_hipify(
        ctx.actions,
        translator_script(ctx),
        ctx.file.sdk,
        ["headers", headers.path],
        inputs = [],
        outputs = [headers],
        progress_message = "Translating the headers of torch {} to HIP".format(ctx.label.name),
    )
    includes = [sdk.path + "/include" + name for sdk in ctx.files.library_headers for name in LIBRARY_FOLDERS]
    return struct(file = headers, includes = includes, path = "")
