"""The vendors' libraries beyond their runtimes. As toolchains, they are fetched only when used.

pytools/gpuwheel/catalog/libraries.py explains the keys of a library's entry.
"""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":catalog.bzl", "CONFIGS", "LOCKED_SDKS", "TORCHES", "sdk", "series")
load(":device.bzl", "always_linked", "host_program", "sdk_cc_info")
load(":platforms.bzl", "HOST_PLATFORM")
load(":providers.bzl", "HostInfo", "LibraryInfo")
load(":types.bzl", "ACCELERATOR", "LIBRARY", "PACKAGING", "offer_by_config", "optional")

visibility("//...")

_NAME = str(Label(":library_name"))

def _stand_in(ctx, entry):
    """Returns a folder whose lib/ has a library with the functions of the entry's header."""
    host, packaging = ctx.attr._host[HostInfo], ctx.toolchains[PACKAGING]
    folder = ctx.actions.declare_directory(ctx.label.name)
    soname = "lib{}.so.{}".format(entry["links"][0], entry["abi"])
    header = "{}/include/{}".format(ctx.file.sdk.path, entry["header"])
    arguments = [host_program(host, "gcc"), header, entry.get("functions", entry["links"][0]), soname, folder.path + "/lib"]
    ctx.actions.run(
        arguments = packaging.python[1:] + [ctx.file._stand_in.path] + arguments + (["-Wl,--default-symver"] if entry.get("has-symbol-versions") else []),
        executable = packaging.python[0],
        inputs = [ctx.file._stand_in, ctx.file.sdk, host.sdk, packaging.sdk],
        mnemonic = "LibraryStub",
        outputs = [folder],
        progress_message = "Making a stand-in for " + soname,
        toolchain = None,
    )
    return folder

def _retargeted(ctx, entry):
    """Returns a folder whose lib/ has the vendor's stubs again, for the cross compiler's platform."""
    host, tool = ctx.attr._host[HostInfo], ctx.toolchains[PACKAGING]
    folder = ctx.actions.declare_directory(ctx.label.name)
    stubs = ["{}/{}/lib{}.so".format(ctx.file.sdk.path, entry["stubs"], name) for name in entry["links"]]
    ctx.actions.run(
        arguments = tool.python[1:] + [tool.main.path, "stubs:retarget", host.sdk.path, folder.path + "/lib"] + stubs,
        executable = tool.python[0],
        inputs = [ctx.file.sdk, host.sdk] + tool.files,
        mnemonic = "LibraryStub",
        outputs = [folder],
        progress_message = "Making a stand-in for {} on {}".format(ctx.attr.library, host.platform),
        toolchain = None,
    )
    return folder

def _to_link(ctx, entry):
    """Returns the File that has the library to link, and its folder in that."""
    if "abi" in entry:
        return _stand_in(ctx, entry), "lib"
    if ctx.attr._host[HostInfo].platform != HOST_PLATFORM:
        return _retargeted(ctx, entry), "lib"
    return ctx.file.sdk, entry["stubs"]

def _linking(ctx, entry, root, folder):
    # By their paths, since a search would also find the other libraries of that folder.
    used, always = [["{}/{}/lib{}.so".format(root.path, folder, name) for name in entry.get(key, [])] for key in ["links", "always-links"]]
    rpath = ["-Wl,--disable-new-dtags"] if entry.get("needs-rpath") else []
    linker_input = cc_common.create_linker_input(owner = ctx.label, additional_inputs = depset([root]), user_link_flags = used + always_linked(always) + rpath)
    return CcInfo(linking_context = cc_common.create_linking_context(linker_inputs = depset([linker_input])))

def _library_impl(ctx):
    entry = CONFIGS[ctx.attr.config].libraries[ctx.attr.library]
    folders = [struct(file = ctx.file.sdk, kind = "include", path = path) for path in entry["includes"]]

    # hipify-perl writes <hipblas.h>, with no folder.
    own_folder = ["include/" + entry["header"].partition("/")[0]] if "/" in entry.get("header", "") else []
    cc_infos = [sdk_cc_info(ctx, defines = entry.get("defines", []), includes = entry["includes"] + own_folder)]
    if "links" in entry:
        root, folder = _to_link(ctx, entry)
        cc_infos.append(_linking(ctx, entry, root, folder))
        folders.append(struct(file = root, kind = "lib", path = folder))
    return [platform_common.ToolchainInfo(
        cc_info = cc_common.merge_cc_infos(cc_infos = cc_infos),
        info = LibraryInfo(
            folders = tuple(folders),
            name = ctx.attr.library,
            needs_rpath = entry.get("needs-rpath", False),
            oldest_torch = entry.get("oldest-torch", "0.0"),
            requires = tuple(entry["requires"]),
            runpaths = tuple(entry.get("runpaths", [])),
            sonames = tuple(["lib{}.so.{}".format(name, entry.get("abi", "*")) for name in entry.get("links", []) + entry.get("always-links", [])]),
        ),
        problem = None,
    )]

_library = rule(
    implementation = _library_impl,
    attrs = {
        "config": attr.string(mandatory = True),
        "library": attr.string(mandatory = True),
        "sdk": attr.label(allow_single_file = True, mandatory = True),
        "_host": attr.label(default = "//toolchains/cc:host", providers = [HostInfo]),
        "_stand_in": attr.label(default = "//toolchains:stand_in.py", allow_single_file = True),
    },
    toolchains = [PACKAGING],
)

def _missing_library_impl(ctx):
    return [platform_common.ToolchainInfo(info = None, problem = ctx.attr.problem)]

_missing_library = rule(
    implementation = _missing_library_impl,
    doc = "Stands for a library that a config cannot have. With no `problem`, it is just empty.",
    attrs = {"problem": attr.string()},
)

def _problem(config, library):
    if library not in config.libraries:
        problem = "gpuwheel knows no @gpuwheel//:{} for {} {}, the `version` of {}. Remove it from `deps`, or choose another config."
        return problem.format(library, config.vendor, config.version, config.name)
    own_sdk = config.libraries[library]["sdk"]
    if own_sdk != config.name and own_sdk not in LOCKED_SDKS:
        return "@gpuwheel//:{} is not locked for {}. Run `pytools lock --refresh={}`.".format(library, config.name, own_sdk)
    return None

def _sdk_by_torch(entry):
    """Returns a library's SDK. torch's headers may declare the types of the build that it brings."""
    choices = {"//conditions:default": sdk(entry["sdk"])}
    for start, name in entry.get("with-torch", {}).items():
        choices |= {Label(":with_torch_" + torch): sdk(name) for torch in TORCHES if series(torch) >= series(start)}
    return select(choices)

# buildifier: disable=unnamed-macro
def library_toolchains(vendor):
    """Declares a toolchain for each library and each config of a vendor.

    Args:
      vendor: its name.
    """
    configs = [config for config in CONFIGS.values() if config.vendor == vendor]
    libraries = {library: None for config in configs for library in config.libraries}

    # A library that only other vendors have is empty here, as it is under cpu.
    _missing_library(name = "no_library", tags = ["manual"])
    for config in configs:
        choices = {"//conditions:default": "no_library"}
        for library in [] if config.lacks_sdk else libraries:
            each, problem = "{}.{}".format(config.name, library), _problem(config, library)
            choices[Label(":for_" + library)] = each
            if problem:
                _missing_library(name = each, problem = problem, tags = ["manual"])
            else:
                _library(name = each, config = config.name, library = library, sdk = _sdk_by_torch(config.libraries[library]), tags = ["manual"])
        native.alias(name = config.name + ".library", actual = select(choices), tags = ["manual"])
    offer_by_config("of_config.libraries", LIBRARY, vendor, {config.name: config.name + ".library" for config in configs})

def torch_conflict(library, torch):
    """Returns why a library cannot be used beside a build of torch, which may be empty, or None."""
    problem = "torch {} brings an older major version of @gpuwheel//:{}. Build for torch {} or newer."
    return problem.format(torch, library.name, library.oldest_torch) if torch and series(torch) < series(library.oldest_torch) else None

def _current_library_impl(ctx):
    library = ctx.toolchains[LIBRARY]
    if library and library.problem and not ctx.attr.may_lack:
        fail(library.problem)
    if not (library and library.info) or (ctx.attr.may_lack and torch_conflict(library.info, ctx.attr._torch[BuildSettingInfo].value)):
        return [CcInfo()]

    # Its headers include the runtime's, which a plain cc_library would lack.
    runtime = CcInfo(compilation_context = ctx.toolchains[ACCELERATOR].accelerator.cc_info.compilation_context)
    return [cc_common.merge_cc_infos(cc_infos = [library.cc_info, runtime]), library.info]

def _choose_library_impl(_settings, attr):
    return {_NAME: attr.library}

current_library = rule(
    implementation = _current_library_impl,
    doc = "A library for the cell's config, or nothing.",
    attrs = {
        "library": attr.string(mandatory = True),
        "may_lack": attr.bool(doc = "Whether it is nothing, and no error, where the cell cannot have it."),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
    # Toolchain resolution then fetches only this one.
    cfg = transition(implementation = _choose_library_impl, inputs = [], outputs = [_NAME]),
    provides = [CcInfo],
    toolchains = optional(ACCELERATOR, LIBRARY),
)
