"""The toolchains that a project's own build runs on."""

load("//toolchains:catalog.bzl", "sdk")
load("//toolchains:types.bzl", "LOCKED", "offer_toolchain", "optional")

visibility("//rules")

LockedInfo = provider(doc = "A lock entry.", fields = {"folder": "File, or None if no lock has it"})

_CONFIG = str(Label("//toolchains:cell_config"))
_ENTRY = str(Label("//toolchains:lock_entry"))
_PYTHON = str(Label("//toolchains:cell_python"))

def _folder_impl(ctx):
    return [platform_common.ToolchainInfo(folder = ctx.file.sdk)]

_folder = rule(implementation = _folder_impl, attrs = {"sdk": attr.label(allow_single_file = True)})

def folder_toolchain(name, type, settings = {}):
    """Offers the SDK of that name as a toolchain that is just its `folder`."""
    _folder(name = name, sdk = sdk(name), tags = ["manual"])
    offer_toolchain(name, type, settings)

def _choose_entry_impl(settings, attr):
    return {_ENTRY: attr.entry.replace("{python}", settings[_PYTHON]).replace("{config}", settings[_CONFIG])}

def _locked_entry_impl(ctx):
    toolchain = ctx.toolchains[LOCKED]
    return [LockedInfo(folder = toolchain.folder if toolchain else None)]

locked_entry = rule(
    implementation = _locked_entry_impl,
    doc = "The packages of a lock entry, in whose name `{config}` and `{python}` stand for the cell's.",
    attrs = {"entry": attr.string(mandatory = True)},
    cfg = transition(implementation = _choose_entry_impl, inputs = [_CONFIG, _PYTHON], outputs = [_ENTRY]),
    toolchains = optional(LOCKED),
)
