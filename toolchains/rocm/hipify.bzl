"""Translates CUDA sources, and the project's headers, to HIP."""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//toolchains:catalog.bzl", "is_sdk")
load(":perl.bzl", "PERL", "perl_environment")

visibility("private")

def hipify(sdk, request):
    """Writes the translations into a mirror of the source tree, so that includes still resolve.

    Args:
      sdk: the ROCm SDK's folder.
      request: a compile request; see compile_action.bzl.

    Returns:
      A dict from each source to its translation, and the CompilationContext for those.
    """
    mirror = "_hip/" + request.label.name
    headers = [header for header in request.context.headers.to_list() if not is_sdk(header)]
    translated = {}
    for file in {file: None for file in request.srcs + headers}:
        translated[file] = request.actions.declare_file(mirror + "/" + file.path)
        request.actions.run(
            arguments = [sdk.path + "/bin/hipify-perl", "-o", translated[file].path, file.path],
            env = perl_environment(sdk),
            executable = sdk.path + "/" + PERL,
            inputs = [file, sdk],
            mnemonic = "Hipify",
            outputs = [translated[file]],
            progress_message = "Translating {} to HIP".format(file.short_path),
        )
    first = request.srcs[0]
    root = translated[first].path.removesuffix(first.path)
    context = request.context
    return translated, cc_common.create_compilation_context(
        headers = depset([translated[header] for header in headers], transitive = [context.headers]),
        quote_includes = _mirrored_first(root, context.quote_includes),
        includes = _mirrored_first(root, context.includes),
        system_includes = _mirrored_first(root, context.system_includes),
        defines = context.defines,
        local_defines = context.local_defines,
    )

def _mirrored_first(root, folders):
    return depset([root + folder for folder in folders.to_list()] + folders.to_list())
