"""Compiles host and device sources, for gpu_library and py_extension alike."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@bazel_skylib//lib:structs.bzl", "structs")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:compile_action.bzl", "compile_runner")
load("//toolchains:memory.bzl", "parse_memory")
load("//toolchains:types.bzl", "ACCELERATOR", "HOST", "PACKAGING", "accelerator_of", "optional")
load("//toolchains/cc:compile.bzl", "HOST_ACTIONS", "compile_host_source")
load(":editor.bzl", "editor_files")
load(":native_code.bzl", "native_code", "native_code_aspect")

visibility("private")

_HEADERS = ["h", "hh", "hpp", "hxx", "h++", "cuh", "inc", "inl", "ipp", "tcc", "tpp"]
_LANGUAGES = ["cuda", "hip", "sycl"]
_STRING_ABI = "_GLIBCXX_USE_CXX11_ABI"
HOST_SUFFIXES = ["." + extension for extension in HOST_ACTIONS.keys() + _HEADERS]

# An SDK must come through a toolchain: a query would fetch one that an attribute leads to.
COMPILE_TOOLCHAINS = use_cc_toolchain() + [PACKAGING, HOST] + optional(ACCELERATOR)

COMPILE_ATTRS = {
    "archs": attr.string_list(doc = "Architectures to use instead of the build's, for the vendors that it names."),
    "copts": attr.string_list(doc = "Flags for gcc."),
    "defines": attr.string_list(doc = "Macros for every compiler, here and in all dependents."),
    "deps": attr.label_list(providers = [CcInfo], aspects = [native_code_aspect]),
    "hdrs": attr.label_list(allow_files = True),
    "includes": attr.string_list(doc = "Header folders, relative to the package, here and in all dependents."),
    "linkopts": attr.string_list(doc = "Flags for the extension's link."),
    "memory": attr.label_keyed_string_dict(allow_files = True, doc = "What compiling a source takes, such as 6GB."),
    "srcs": attr.label_list(
        allow_files = HOST_SUFFIXES,
        doc = "C and C++ sources, for gcc under every config.",
    ),
    "_cell_archs": attr.label(default = "//toolchains:cell_archs"),
    "_cell_config": attr.label(default = "//toolchains:cell_config"),
    "_library_archs": attr.label(default = "//toolchains:library_archs"),
} | {
    language + "_srcs": attr.label_list(allow_files = True)
    for language in _LANGUAGES
} | {
    language + "_copts": attr.string_list()
    for language in _LANGUAGES
}

def compile_sources(ctx, python, local_defines = [], shared = False, torch_free = False, translated = struct(quote_includes = [], srcs = [])):
    """Registers the compiles of a rule.

    Args:
      ctx: of a rule that has COMPILE_ATTRS.
      python: the toolchain whose headers its own sources see. Dependents do not get them.
      local_defines: macros for its own sources alone.
      shared: whether its objects are attempts to serve every Python; see per_python.bzl.
      torch_free: whether they must not refer to torch.
      translated: further host `srcs`, with the `quote_includes` of what they were made from.

    Returns:
      A struct of
        cc: the `cc_toolchain` and `feature_configuration`, as arguments for cc_common.
        objects: list of File, the host and device objects.
        runner: from `compile_runner`.
        compilation_context: for dependents.
        editor: depset of the files of editor.bzl.
        inputs: depset of the SDKs, sources and headers.
        linking_contexts: those of its deps.
        archs: the architectures of its device code; empty if it has none.
    """
    accelerator = accelerator_of(ctx)
    deps = [dep[CcInfo] for dep in ctx.attr.deps] + ([accelerator.cc_info] if accelerator else [])
    all_srcs = ctx.files.srcs + [file for language in _LANGUAGES for file in getattr(ctx.files, language + "_srcs")]
    code = native_code(ctx.attr.deps)
    axes = code.axes.to_list()
    cc = _configure_cc(ctx)

    exported = _exported_context(ctx, cc, all_srcs, deps)
    _check_flags(ctx, exported)
    context = _own_context(exported, python.pybind11 if "python" in axes else python.cc_info, local_defines, translated.quote_includes)
    sdks = [ctx.toolchains[HOST].host.sdk] + (accelerator.sdks if accelerator else [])
    torch = (code.torch_toolchains.to_list() or [None])[0]
    runner = compile_runner(
        ctx,
        headers = context.headers,
        host = ctx.toolchains[HOST].host,
        memory = _memory(ctx, all_srcs),
        python = python,
        sdks = sdks,
        shared = shared,
        tool = ctx.toolchains[PACKAGING],
        torch = torch,
        torch_free = torch_free,
    )
    request = struct(actions = ctx.actions, context = context, label = ctx.label, runner = runner, torch = torch and torch.sdk, translated = {})
    host_srcs = depset([file for file in ctx.files.srcs + translated.srcs if file.extension in HOST_ACTIONS]).to_list()
    host_files = [src for src in host_srcs if not src.is_directory]
    language, device_srcs = _device_sources(ctx, accelerator)
    editor = editor_files(ctx, ctx.toolchains[HOST].host, request, host_files, accelerator, language, device_srcs)
    if hasattr(accelerator, "prepare"):
        request = accelerator.prepare(accelerator, request, language, host_files + device_srcs)
    host_objects = [compile_host_source(ctx, cc, request, src) for src in host_files]
    host_objects += _compile_folders(ctx, cc, exported if shared else context, [src for src in host_srcs if src.is_directory])
    archs = ctx.attr._library_archs[BuildSettingInfo].value or ctx.attr._cell_archs[BuildSettingInfo].value
    device_objects = accelerator.compile(accelerator, struct(
        archs = archs,
        copts = ["-D" + define for define in (torch.device_defines if torch else [])] + getattr(ctx.attr, accelerator.languages[0] + "_copts"),
        language = language,
        srcs = device_srcs,
        **structs.to_dict(request)
    )) if device_srcs else []
    return struct(
        archs = archs if device_objects else [],
        cc = cc,
        compilation_context = exported,
        editor = editor,
        inputs = depset(host_files + device_srcs + sdks, transitive = [context.headers]),
        linking_contexts = [dep.linking_context for dep in deps],
        objects = host_objects + device_objects,
        runner = runner,
    )

def _configure_cc(ctx):
    cc_toolchain = find_cc_toolchain(ctx)
    return {
        "cc_toolchain": cc_toolchain,
        "feature_configuration": cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = cc_toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features,
        ),
    }

def _exported_context(ctx, cc, srcs, deps):
    # As a context of their own, headers may have any extension.
    own = cc_common.create_compilation_context(
        headers = depset(ctx.files.hdrs + [file for file in srcs if file.extension in _HEADERS]),
        includes = _include_folders(ctx),
    )

    # With no sources, this only works out the folders that a cc_library would have.
    context, _ = cc_common.compile(
        name = ctx.label.name,
        actions = ctx.actions,
        compilation_contexts = [own] + [dep.compilation_context for dep in deps],
        defines = ctx.attr.defines,
        **cc
    )
    return context

def _own_context(exported, python_info, local_defines, quote_includes):
    python = python_info.compilation_context
    return cc_common.create_compilation_context(
        defines = exported.defines,
        headers = depset(transitive = [exported.headers, python.headers]),
        includes = exported.includes,
        local_defines = depset(local_defines),
        quote_includes = depset(quote_includes, transitive = [exported.quote_includes], order = "preorder"),
        # Python's come last, since some have names like object.h.
        system_includes = depset(transitive = [exported.system_includes, exported.external_includes, python.system_includes]),
    )

def _memory(ctx, srcs):
    figures = {}
    for target, text in ctx.attr.memory.items():
        megabytes = parse_memory(text)
        if not megabytes:
            fail("`memory` of {} has '{}'. Write it like 6GB or 500MB.".format(ctx.label, text))
        for file in target.files.to_list():
            if file not in srcs:
                fail("`memory` of {} names {}, which is not one of its sources.".format(ctx.label, file.short_path))
            figures[file] = megabytes
    return figures

def _include_folders(ctx):
    folders = [paths.join(ctx.label.workspace_root, ctx.label.package, folder) for folder in ctx.attr.includes]
    return depset([paths.normalize(paths.join(root, folder)) for folder in folders for root in ["", ctx.bin_dir.path]])

def _compile_folders(ctx, cc, context, folders):
    """Compiles generated folders with Bazel's own actions, the only ones that can take files that are not known yet."""
    if not folders:
        return []
    _, outputs = cc_common.compile(
        name = ctx.label.name + ".folders",
        actions = ctx.actions,
        compilation_contexts = [context],
        disallow_nopic_outputs = True,
        local_defines = context.local_defines.to_list(),
        srcs = folders,
        user_compile_flags = ctx.attr.copts,
        **cc
    )
    return outputs.pic_objects

def _device_sources(ctx, accelerator):
    for language in accelerator.languages if accelerator else []:
        srcs = [file for file in getattr(ctx.files, language + "_srcs") if file.extension not in _HEADERS]
        if srcs:
            return language, srcs
    return None, []

def _check_flags(ctx, context):
    copts = ctx.attr.copts + [flag for language in _LANGUAGES for flag in getattr(ctx.attr, language + "_copts")]
    for flag in copts:
        if "arch=native" in flag or "-mtune=native" in flag or "-mcpu=native" in flag:
            fail(("{} has {}, but a wheel must not depend on the host that builds it. " +
                  "Name the processor, as in -march=x86-64-v3.").format(ctx.label, flag))
    macros = [macro.removeprefix("-D") for macro in context.defines.to_list() + copts]
    values = {macro.partition("=")[2] or "1": None for macro in macros if macro.startswith(_STRING_ABI)}
    if len(values) > 1:
        fail(("{} sees {} defined as both 0 and 1. gpuwheel takes the value from torch, " +
              "so remove yours from `defines` and `copts`.").format(ctx.label, _STRING_ABI))
