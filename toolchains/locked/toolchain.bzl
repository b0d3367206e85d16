"""Offers locked folders as toolchains, so that each is fetched only for the cells that use it."""

load("//toolchains:catalog.bzl", "LOCKED_ENTRIES", "sdk")
load("//toolchains:platforms.bzl", "PLATFORMS_OPTION", "platform_in", "platform_suffix")
load("//toolchains:types.bzl", "LOCKED", "offer_toolchain", "optional")

visibility("//...")

LockedInfo = provider(doc = "A lock entry.", fields = {"folder": "File, or None if no lock has it"})

_AXES = {"{%s}" % axis: str(Label("//toolchains:cell_" + axis)) for axis in ["config", "python", "torch"]}
_SDK = str(Label("//toolchains:locked_sdk"))

def _folder_impl(ctx):
    return [platform_common.ToolchainInfo(folder = ctx.file.sdk)]

_folder = rule(implementation = _folder_impl, attrs = {"sdk": attr.label(allow_single_file = True)})

def folder_toolchain(name, type, settings = {}, folder = None):
    """Offers a folder, by default the SDK of that name, as a toolchain that is just its `folder`."""
    _folder(name = name, sdk = folder or sdk(name), tags = ["manual"])
    offer_toolchain(name, type, settings)

def _choose_entry_impl(settings, attr):
    entry = attr.entry + platform_suffix(platform_in(settings))
    for placeholder, setting in _AXES.items():
        entry = entry.replace(placeholder, settings[setting])
    return {_SDK: LOCKED_ENTRIES.get(entry, "")}

def _locked_entry_impl(ctx):
    toolchain = ctx.toolchains[LOCKED]
    return [LockedInfo(folder = toolchain.folder if toolchain else None)]

locked_entry = rule(
    implementation = _locked_entry_impl,
    doc = "One of LOCKED_ENTRIES, in whose name `{config}`, `{python}` and `{torch}` stand for the cell's.",
    attrs = {"entry": attr.string(mandatory = True)},
    cfg = transition(implementation = _choose_entry_impl, inputs = _AXES.values() + [PLATFORMS_OPTION], outputs = [_SDK]),
    toolchains = optional(LOCKED),
)
