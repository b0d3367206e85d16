"""py_extension: a shared library that lands in the wheel."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "PYTHONS")
load("//toolchains:types.bzl", "PYTHON")
load("//toolchains/cython:cython.bzl", "CYTHON_ATTRS", "CYTHON_SUFFIXES", "cythonize")
load(":cells.bzl", "extension_cell")
load(":compile.bzl", "COMPILE_ATTRS", "COMPILE_TOOLCHAINS", "HOST_SUFFIXES", "compile_sources")
load(":native_code.bzl", "OwnCodeInfo", "native_code")
load(":per_python.bzl", "link_for_python")

visibility("//")

def _module_parts(ctx):
    parts = ctx.attr.module.split(".")
    for part in parts:
        if not part.replace("_", "a").isalnum() or part[0].isdigit():
            fail("module = '{}' is not a dotted Python name, such as 'my_package._native'".format(ctx.attr.module))
    return parts

def _runpath_flags(folders, depth):
    """Returns the RUNPATH flags for the runtimes, which are other wheels at a fixed place in site-packages."""
    return ["-Wl,-rpath,$ORIGIN/" + "../" * depth + folder for folder in depset(folders).to_list()]

def _each_library_once(linking_contexts):
    """Returns the linker inputs without repeats."""

    # A cc_library below both the extension and a gpu_library is there in two configurations.
    merged = depset(transitive = [context.linker_inputs for context in linking_contexts], order = "topological")
    inputs = {}
    for input in merged.to_list():
        files = [library.pic_static_library or library.static_library for library in input.libraries]
        key = (input.owner, tuple([file.short_path for file in files if file]), tuple(input.user_link_flags))

        # The last place suits every dependent.
        inputs.pop(key, None)
        inputs[key] = input
    return inputs.values()

def _limited_api(abi3):
    major, minor = abi3.split(".")
    return "Py_LIMITED_API=0x%x" % (int(major) << 24 | int(minor) << 16)

def _local_defines(name, limited_api, uses_torch):
    defines = ["TORCH_EXTENSION_NAME=" + name] if uses_torch else []
    if limited_api:
        return defines + [limited_api]

    # This makes torch/torch.h include pybind11, which is beyond the limited API.
    return defines + (["TORCH_API_INCLUDE_EXTENSION_H"] if uses_torch else [])

def _py_extension_impl(ctx):
    parts = _module_parts(ctx)
    python = ctx.toolchains[PYTHON]
    code = native_code(ctx.attr.deps)
    uses_torch = "torch" in code.axes.to_list()

    # Under any other Python, which could not load an abi3 build, this is an ordinary extension.
    abi3 = ctx.attr.abi3 if ctx.attr.abi3 in PYTHONS[ctx.attr._python[BuildSettingInfo].value].abi3 else ""
    limited_api = _limited_api(abi3) if abi3 else ""
    headers = depset(ctx.files.hdrs, transitive = [dep[CcInfo].compilation_context.headers for dep in ctx.attr.deps])
    cython = cythonize(ctx, headers)
    compiled = compile_sources(ctx, python, _local_defines(parts[-1], limited_api, uses_torch), translated = cython)
    linker_inputs = [
        link_for_python(ctx, compiled.cc, input, code.attempts, python, limited_api)
        for input in _each_library_once(compiled.linking_contexts)
    ]
    runpaths = CONFIGS[ctx.attr._cell_config[BuildSettingInfo].value].runpaths + (["torch/lib"] if uses_torch else [])
    runpaths += sorted([folder for needed in code.libraries.to_list() for folder in needed.runpaths])
    library = cc_common.link(
        name = ctx.label.name,
        actions = ctx.actions,
        compilation_outputs = cc_common.create_compilation_outputs(pic_objects = depset(compiled.objects)),
        # In any other order, the link would take them backwards.
        linking_contexts = [cc_common.create_linking_context(linker_inputs = depset(linker_inputs, order = "topological"))],
        output_type = "dynamic_library",
        user_link_flags = _runpath_flags(runpaths, len(parts) - 1) + ctx.attr.linkopts,
        **compiled.cc
    ).library_to_link
    file = library.resolved_symlink_dynamic_library or library.dynamic_library
    suffix = ".abi3.so" if abi3 else python.extension_suffix
    path = "/".join(parts) + (suffix if ctx.attr.abi_suffix else ".so")
    return [
        DefaultInfo(files = depset([file])),
        OwnCodeInfo(
            archs = compiled.archs,
            attempts = {},
            editor = compiled.editor,
            extensions = [struct(abi3 = abi3, file = file, path = path)],
            inputs = depset(cython.inputs, transitive = [compiled.inputs]),
        ),
    ]

py_extension = rule(
    implementation = _py_extension_impl,
    doc = "A shared library, compiled for each Python.",
    attrs = COMPILE_ATTRS | CYTHON_ATTRS | {
        "abi3": attr.string(doc = "The oldest Python whose limited API it keeps to. One build then serves all newer ones."),
        "abi_suffix": attr.bool(
            default = True,
            doc = "False names the file plain `.so`, as for `torch.ops.load_library`.",
        ),
        "module": attr.string(mandatory = True, doc = "Its dotted name, and so its place in the wheel."),
        "srcs": attr.label_list(allow_files = HOST_SUFFIXES + CYTHON_SUFFIXES, doc = "C, C++ and Cython sources."),
        "_python": attr.label(default = "//toolchains:cell_python"),
    },
    cfg = extension_cell,
    fragments = ["cpp"],
    toolchains = COMPILE_TOOLCHAINS + [PYTHON],
)
