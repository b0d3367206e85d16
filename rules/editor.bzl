"""The commands under which clangd reads a rule's sources, for `pytools build --compile-commands`.

clangd knows neither nvcc's flags nor icpx's, so these keep only what changes a source's meaning.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:device.bzl", "defines", "editor_path")
load(":cells.bzl", "recorded_name")

visibility("private")

_HOST_LANGUAGES = {"c": "c"} | {extension: "c++" for extension in ["cc", "cpp", "cxx", "c++", "C"]}

def _meaningful(copts):
    flags = []
    for previous, flag in zip([""] + copts, copts):
        if previous in ["-I", "-include", "-iquote", "-isystem"]:
            flags += [previous, flag if previous == "-include" else editor_path(flag)]
        elif previous in ["-D", "-U"]:
            flags.append(previous + flag)
        elif flag.startswith("-I") and flag != "-I":
            flags.append("-I" + editor_path(flag[2:]))
        elif flag.startswith(("-D", "-U", "-std=", "--std=", "-march=", "-mavx", "-mf16c", "-mfma", "-msse")) and len(flag) > 2:
            flags.append(flag)
    return flags

def _host_flags(host):
    return ["--target=" + host.triple, "--sysroot=" + editor_path(host.sysroot), "--gcc-toolchain=" + editor_path(host.sdk.path)]

def _command(host, request, src, language, own_flags, copts):
    context = request.context
    flags = _host_flags(host) + own_flags + ([] if language == "c" else [host.standard]) + ["-D" + define for define in defines(host, request)]
    for option, folders in [("-iquote", context.quote_includes), ("-I", context.includes), ("-isystem", context.system_includes)]:
        flags += [option + editor_path(folder) for folder in folders.to_list()]
    return ["clang"] + flags + _meaningful(copts) + ["-x", language, "-c", editor_path(src.path)]

def editor_files(ctx, host, request, host_srcs, accelerator, language, device_srcs):
    """Writes the commands of one rule's sources.

    Args:
      ctx: of a rule that has COMPILE_ATTRS.
      host: HostInfo.
      request: that of its compiles, before any translation.
      host_srcs: its C and C++ files.
      accelerator: AcceleratorInfo, or None.
      language: that of the `device_srcs`.
      device_srcs: its files for the device compiler.

    Returns:
      A depset of the file of commands, and of the files that they read.
    """
    commands = [
        _command(host, request, src, _HOST_LANGUAGES[src.extension], [], ctx.attr.copts)
        for src in host_srcs
        if src.extension in _HOST_LANGUAGES
    ]

    # A source that is translated for this vendor cannot be read with this vendor's headers.
    editor = accelerator.editor if accelerator and language == accelerator.languages[0] else None
    for src in device_srcs if editor else []:
        commands.append(_command(host, request, src, editor.language, editor.flags, getattr(ctx.attr, language + "_copts")))
    output = ctx.actions.declare_file("_objs/{}.commands".format(ctx.label.name))
    ctx.actions.write(output, json.encode({"commands": commands, "config": ctx.attr._cell_config[BuildSettingInfo].value}))
    return depset([output] + host_srcs + device_srcs + (editor.files if editor else []), transitive = [request.context.headers])

def recorded_editor_files(ctx, cell, accelerator):
    """Writes what `pytools` adds to a project's recorded commands.

    Args:
      ctx: of a source_build.
      cell: its CellInfo.
      accelerator: AcceleratorInfo, or None.

    Returns:
      A depset of that file, and of the files that it names.
    """
    torch = cell.torch_toolchain
    derived = [torch.derived] if torch and torch.derived else []
    includes = accelerator.cc_info.compilation_context.system_includes.to_list() if accelerator else []
    output = ctx.actions.declare_file(ctx.label.name + ".commands")
    ctx.actions.write(output, json.encode({
        "cell": recorded_name(cell.config.name, cell.python.name, cell.torch, cell.platform),
        "config": cell.config.name,
        "device": [accelerator.editor.language] + accelerator.editor.flags if accelerator else [],
        "flags": _host_flags(cell.host) + ["-isystem" + editor_path(folder) for folder in includes],
        "torch": [editor_path(each.root) for each in derived] + ([editor_path(torch.sdk.path)] if torch else []),
    }))
    return depset([output] + [each.headers.file for each in derived] + (accelerator.editor.files if accelerator else []))
