"""Compiles host and device sources, for gpu_library and py_extension alike."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":native_code.bzl", "native_code_aspect")

visibility("private")

_ACCELERATOR = Label("//toolchains:accelerator_type")
_HOST_SOURCES = ["c", "cc", "cpp", "cxx", "c++", "C", "s", "S"]
_HEADERS = ["h", "hh", "hpp", "hxx", "h++", "cuh", "inc", "inl", "ipp", "tcc", "tpp"]
_LANGUAGES = ["cuda", "hip", "sycl"]
_STRING_ABI = "_GLIBCXX_USE_CXX11_ABI"

COMPILE_TOOLCHAINS = use_cc_toolchain() + [config_common.toolchain_type(_ACCELERATOR, mandatory = False)]

COMPILE_ATTRS = {
    "archs": attr.string_list(doc = "Architectures to use instead of the build's, for the vendors that it names."),
    "copts": attr.string_list(doc = "Flags for gcc."),
    "defines": attr.string_list(doc = "Macros for every compiler, here and in all dependents."),
    "deps": attr.label_list(providers = [CcInfo], aspects = [native_code_aspect]),
    "hdrs": attr.label_list(allow_files = True),
    "includes": attr.string_list(doc = "Header folders, relative to the package, here and in all dependents."),
    "linkopts": attr.string_list(doc = "Flags for the extension's link."),
    "srcs": attr.label_list(
        allow_files = ["." + extension for extension in _HOST_SOURCES + _HEADERS],
        doc = "C and C++ sources, for gcc under every config.",
    ),
    "_cell_archs": attr.label(default = "//toolchains:cell_archs"),
    "_library_archs": attr.label(default = "//toolchains:library_archs"),
} | {
    language + "_srcs": attr.label_list(allow_files = True)
    for language in _LANGUAGES
} | {
    language + "_copts": attr.string_list()
    for language in _LANGUAGES
}

def compile_sources(ctx, deps = [], local_defines = []):
    """Registers the compiles of a rule that has COMPILE_ATTRS.

    Args:
      ctx: the rule's context.
      deps: CcInfos beyond the rule's `deps`.
      local_defines: macros for its own sources alone.

    Returns:
      A struct of
        cc: the `cc_toolchain` and `feature_configuration`, as arguments for cc_common.
        outputs: CcCompilationOutputs, with host and device objects.
        compilation_context: for dependents.
        linking_contexts: those of its deps.
        archs: the architectures of its device code; empty if it has none.
    """
    toolchain = ctx.toolchains[_ACCELERATOR]
    accelerator = toolchain.accelerator if toolchain else None
    deps = [dep[CcInfo] for dep in ctx.attr.deps] + deps + ([accelerator.cc_info] if accelerator else [])
    all_srcs = ctx.files.srcs + [file for language in _LANGUAGES for file in getattr(ctx.files, language + "_srcs")]
    headers = depset(ctx.files.hdrs + [file for file in all_srcs if file.extension in _HEADERS])
    cc = _configure_cc(ctx, depset(all_srcs, transitive = [headers] + [dep.compilation_context.headers for dep in deps]))

    # As a context of their own, headers may have any extension.
    own = cc_common.create_compilation_context(headers = headers, includes = _include_folders(ctx))
    context, outputs = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        compilation_contexts = [own] + [dep.compilation_context for dep in deps],
        defines = ctx.attr.defines,
        disallow_nopic_outputs = True,
        local_defines = local_defines,
        srcs = [file for file in ctx.files.srcs if file.extension in _HOST_SOURCES],
        user_compile_flags = ctx.attr.copts,
        **cc
    )
    _check_flags(ctx, context)
    archs = ctx.attr._library_archs[BuildSettingInfo].value or ctx.attr._cell_archs[BuildSettingInfo].value
    objects = _compile_device_sources(ctx, accelerator, context, archs) if accelerator else []
    return struct(
        archs = archs if objects else [],
        cc = cc,
        compilation_context = context,
        linking_contexts = [dep.linking_context for dep in deps],
        outputs = cc_common.create_compilation_outputs(pic_objects = depset(outputs.pic_objects + objects)),
    )

def _configure_cc(ctx, files):
    # Bazel 7 misreads accents in dependency files. Without one, any header's edit recompiles.
    accents = any([max(file.path.elems()) > "~" for file in files.to_list()])
    cc_toolchain = find_cc_toolchain(ctx)
    return {
        "cc_toolchain": cc_toolchain,
        "feature_configuration": cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = cc_toolchain,
            requested_features = ctx.features + (["no_dotd_file"] if accents else []),
            unsupported_features = ctx.disabled_features,
        ),
    }

def _include_folders(ctx):
    folders = [paths.join(ctx.label.workspace_root, ctx.label.package, folder) for folder in ctx.attr.includes]
    return depset([paths.normalize(paths.join(root, folder)) for folder in folders for root in ["", ctx.bin_dir.path]])

def _compile_device_sources(ctx, accelerator, context, archs):
    for language in accelerator.languages:
        srcs = [file for file in getattr(ctx.files, language + "_srcs") if file.extension not in _HEADERS]
        if srcs:
            return accelerator.compile(accelerator, struct(
                actions = ctx.actions,
                archs = archs,
                context = context,
                copts = getattr(ctx.attr, accelerator.languages[0] + "_copts"),
                label = ctx.label,
                language = language,
                srcs = srcs,
            ))
    return []

def _check_flags(ctx, context):
    copts = ctx.attr.copts + [flag for language in _LANGUAGES for flag in getattr(ctx.attr, language + "_copts")]
    for flag in copts:
        if "arch=native" in flag or "-mtune=native" in flag:
            fail(("{} has {}, but a wheel must not depend on the machine that builds it. " +
                  "Name the processor, as in -march=x86-64-v3.").format(ctx.label, flag))
    macros = [macro.removeprefix("-D") for macro in context.defines.to_list() + copts]
    values = {macro.partition("=")[2] or "1": None for macro in macros if macro.startswith(_STRING_ABI)}
    if len(values) > 1:
        fail(("{} sees {} defined as both 0 and 1. gpuwheel takes the value from torch, " +
              "so remove yours from `defines` and `copts`.").format(ctx.label, _STRING_ABI))
