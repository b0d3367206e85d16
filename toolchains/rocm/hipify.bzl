"""Translates CUDA sources, and the project's headers, to HIP.

The translations go into a mirror of the source tree, so that includes still resolve.
compile_action.bzl describes the requests.
"""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//toolchains:catalog.bzl", "sdk_of")
load(":flags.bzl", "PERL", "perl_environment")
load(":torch.bzl", "run_torch_hipify")

visibility("private")

def with_amds_translator(translator, sdk, perl, request):
    """Translates plain CUDA with the SDK's hipify-perl.

    Args:
      translator: from `translator_script`.
      sdk: ROCm's folder.
      perl: Perl's folder.
      request: that of the compiles.

    Returns:
      The request with its translations.
    """
    mirrored = _mirror(request, request.srcs)
    for file, translation in mirrored.translated.items():
        request.actions.run(
            arguments = translator.command[1:] + ["amd", perl.path + "/" + PERL, sdk.path + "/bin/hipify-perl", file.path, translation.path],
            env = perl_environment(perl.path),
            executable = translator.command[0],
            inputs = [file, perl, sdk] + translator.files,
            mnemonic = "Hipify",
            outputs = [translation],
            progress_message = "Translating {} to HIP".format(file.short_path),
            toolchain = None,
        )
    return mirrored

def with_torchs_translator(translator, request, srcs):
    """Translates a torch extension with torch's hipify.

    Args:
      translator: from `translator_script`.
      request: that of the compiles.
      srcs: the host sources too, since they call CUDA as well.

    Returns:
      The request with its translations.
    """
    mirrored = _mirror(request, srcs)
    listing = request.actions.args().set_param_file_format("multiline").use_param_file("%s", use_always = True)
    listing.add_all([file for pair in mirrored.translated.items() for file in pair])

    # One action, since the translator is slow to start. A file that comes out the same is not recompiled.
    run_torch_hipify(
        request.actions,
        translator,
        request.torch,
        ["sources", listing],
        inputs = mirrored.translated.keys(),
        outputs = mirrored.translated.values(),
        progress_message = "Translating {} to HIP".format(request.label.name),
    )
    return mirrored

def _mirror(request, srcs):
    context = request.context
    headers = [header for header in context.headers.to_list() if not (sdk_of(header) or header.is_directory)]
    translated = {
        file: request.actions.declare_file("_hip/{}/{}".format(request.label.name, file.path))
        for file in depset(srcs + headers).to_list()
    }
    root = translated[srcs[0]].path.removesuffix(srcs[0].path)
    return struct(**(structs.to_dict(request) | {"translated": translated, "context": cc_common.create_compilation_context(
        headers = depset([translated[header] for header in headers], transitive = [context.headers]),
        quote_includes = _mirrored_first(root, context.quote_includes),
        includes = _mirrored_first(root, context.includes),
        system_includes = _mirrored_first(root, context.system_includes),
        defines = context.defines,
        local_defines = context.local_defines,
    )}))

def _mirrored_first(root, folders):
    return depset([root + folder for folder in folders.to_list()] + folders.to_list())
