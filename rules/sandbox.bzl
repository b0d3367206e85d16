"""Describes the sandbox in which a project's own build runs, for pytools/gpuwheel/actions/pep517.

`{root}` stands for the sandbox's folder. The vendor's SDK is `{root}/inputs/sdk`, and the project
sees it as `{root}/toolkit`. The `sandbox` of an AcceleratorInfo has:
  compilers: function(host, flags, archs) -> dict from each one's name to those settings for
    actions/replay/wrapper.py that differ from its `flags`.
  folders: where below `{root}` a library's "include" and "lib" go.
  layout, links: as in actions/pep517/layout.py.
  more_inputs: further files and folders, by their name below `{root}/inputs`.
  programs: function(archs) -> dict, as in actions/pep517/layout.py.
  variables: function(archs) -> dict.
"""

load("@bazel_skylib//lib:structs.bzl", "structs")
load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "CONFIGS", "TORCHES_BY_PLATFORM")
load("//toolchains:device.bzl", "CLANG_HOST_SYMBOLS")
load("//toolchains:types.bzl", "ACCELERATOR", "HOST", "PACKAGING", "SYSTEM", "accelerator_of", "optional")
load(":lookup.bzl", "archs_for")

visibility("private")

SANDBOX_ATTRS = {
    "_arch": attr.label(default = "//:arch"),
    "_archs": attr.label(default = "//toolchains:cell_archs"),
    "_config": attr.label(default = "//toolchains:cell_config"),
    "_torch": attr.label(default = "//toolchains:cell_torch"),
}
SANDBOX_TOOLCHAINS = [HOST, PACKAGING, SYSTEM] + optional(ACCELERATOR)

_GCC = "{root}/inputs/gcc"
_NO_FLAGS = {name + "flags": [] for name in ["", "arch_", "debug_", "link_", "object_", "source_", "symbol_"]}

def _needs_full_sandbox(ctx):
    # pytools/gpuwheel/bazel/host.py defines this.
    return ctx.var.get("gpuwheel_sandbox") == "full"

def source_cache_requirements(ctx):
    """Returns the execution requirements of an action whose outputs hold a project's own build."""

    # In a weak sandbox, the result may depend on the host's files and network, which no key covers.
    return {} if _needs_full_sandbox(ctx) else {"no-cache": ""}

def abi_flags(host):
    return ["-D" + define for define in host.defines if define != "NDEBUG"]

def _host_settings(host, has_conda, links_to_conda):
    sysroot = "--sysroot={}/{}/sysroot".format(_GCC, host.triple)
    return struct(
        clang_flags = ["--target=" + host.triple, sysroot, "--gcc-toolchain=" + _GCC],
        debug = host.debug,
        debug_flags = ["-O0", "-g"] if host.debug else [],
        flags = abi_flags(host) + ["-idirafter", "{root}/include"] + (["-isystem", "{root}/conda/include"] if has_conda else []),
        keeps_symbols = host.keeps_symbols,
        # toolchains/cc/config.bzl has the reasons.
        link_flags = ["-Wl,-z,noexecstack", "-Wl,--exclude-libs,libstdc++.a"] +
                     (["-L{root}/conda/lib", "-Wl,-rpath,{root}/conda/lib"] if has_conda else []) +
                     # conda's libraries may need more of libstdc++ than the stub that a program links to.
                     (["-Wl,--allow-shlib-undefined"] if links_to_conda else []),
        sysroot = sysroot,
    )

def _host_compilers(host, settings):
    return {
        name: _NO_FLAGS | {
            "command": ["{}/bin/{}-{}".format(_GCC, host.triple, program), settings.sysroot],
            "debug_flags": settings.debug_flags,
            "env": {},
            "flags": settings.flags,
            "folder": "bin",
            "link_flags": settings.link_flags,
            # With -flto, gcc otherwise puts a random number into the names of sections.
            "object_flags": ["-frandom-seed={id}"],
            "symbol_flags": ["-g"] if host.keeps_symbols else [],
        }
        for name, program in {"c++": "g++", "cc": "gcc"}.items()
    }

def _device_compilers(accelerator, settings, archs):
    paths = {name: "{root}/inputs/" + name for name in accelerator.inputs}
    flags = accelerator.flags(paths, archs, settings.debug)
    defaults = {
        "arch_flags": flags.arch,
        "command": [paths["sdk"] + "/" + flags.program] + flags.arguments,
        "debug_flags": flags.debug,
        "env": flags.env,
        "flags": flags.always,
        "link_flags": [],
        "object_flags": flags.object,
        "source_flags": flags.source,
        "symbol_flags": CLANG_HOST_SYMBOLS if settings.keeps_symbols else [],
    }
    return {name: defaults | own for name, own in accelerator.sandbox.compilers(settings, flags, archs).items()}

def _torch_parts(torch):
    """Returns torch's inputs for the sandbox, and their layout."""
    inputs = {"torch": torch.sdk}
    layout = [["torch", "torch"], ["torch/include/pybind11", "torch/pybind11/pybind11"]]
    if not torch.derived:
        return inputs, layout
    libraries = {library.basename: library for library in torch.derived.libraries}
    headers = torch.derived.headers
    inputs |= libraries | {"torch-headers": headers.file} | {"library-headers": sdk for sdk in torch.library_headers[-1:]}
    return inputs, [["torch/include/" + headers.path, "torch-headers"]] + [["torch/lib/" + name, name] for name in libraries] + layout

def describe_sandbox(ctx, torch, sdks, libraries, has_conda):
    """Describes the build sandbox of the current cell.

    Args:
      ctx: of a rule that has SANDBOX_ATTRS and SANDBOX_TOOLCHAINS.
      torch: its toolchain, or None.
      sdks: dict from a name below `{root}/inputs` to a further folder, or to None.
      libraries: list of LibraryInfo.
      has_conda: whether the project has conda packages.

    Returns:
      The fields of a SandboxLayout, and their files.
    """
    config, archs = CONFIGS[ctx.attr._config[BuildSettingInfo].value], ctx.attr._archs[BuildSettingInfo].value
    archs_are_requested = bool(archs_for(config, ctx.attr._arch[BuildSettingInfo].value))
    host, accelerator = ctx.toolchains[HOST].host, accelerator_of(ctx)
    settings = _host_settings(host, has_conda, bool(sdks.get("conda")))
    vendor = accelerator.sandbox if accelerator else None
    inputs, layout = _torch_parts(torch) if torch else ({}, [])
    inputs |= {name: folder for name, folder in sdks.items() if folder}
    inputs |= {"gcc": host.sdk, "rootfs": ctx.toolchains[SYSTEM].folder, "tools": ctx.toolchains[PACKAGING].sdk}
    compilers = _host_compilers(host, settings)
    prefixes = ["{root}/conda", "{root}/toolkit", "{}/{}/sysroot/usr".format(_GCC, host.triple)]
    variables = {"CMAKE_PREFIX_PATH": ":".join(prefixes)}
    vendor_inputs = vendor.more_inputs | accelerator.inputs if vendor else {}
    if vendor:
        inputs |= vendor_inputs
        layout += vendor.layout
        for number, folder in enumerate(depset([folder for library in libraries for folder in library.folders]).to_list()):
            name = "sdk" if folder.file == inputs["sdk"] else "library-{}".format(number)
            inputs[name] = folder.file
            layout.append([vendor.folders[folder.kind], name + "/" + folder.path])
        own = {"archs_are_requested": archs_are_requested, "folder": "toolkit/bin"}

        # Intel's compiler has other names for them, and a request replaces the project's own.
        own["known_archs"] = [] if archs_are_requested or config.vendor == "sycl" else config.archs
        compilers |= {name: own | each for name, each in _device_compilers(accelerator, settings, archs).items()}
        variables |= vendor.variables(archs)
    return {
        "compiler_inputs": ["gcc", "rootfs"] + vendor_inputs.keys(),
        "compilers": compilers,
        "copied": {name: file.path for name, file in inputs.items() if not file.is_source or file.extension},
        "host_folders": [config.folder] if config.folder else [],
        "keeps_symbols": host.keeps_symbols,
        "layout": layout,
        "links": vendor.links if vendor else {},
        "mounted": {name: file.path for name, file in inputs.items() if file.is_source and not file.extension},
        "needs_full_sandbox": _needs_full_sandbox(ctx),
        "platform": host.platform,
        "programs": vendor.programs(archs) if vendor else {},
        "torch": structs.to_dict(TORCHES_BY_PLATFORM[host.platform][ctx.attr._torch[BuildSettingInfo].value]) | {
            "defines": torch.defines + torch.device_defines,
            "label": config.name,
            "libraries": config.torch_libraries,
            "reports": config.torch_reports,
        } if torch else None,
        "variables": variables,
    }, inputs.values()
