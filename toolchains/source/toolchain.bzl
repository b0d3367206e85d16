"""The toolchains that a project's own build runs on. As toolchains, they are fetched only when they are used."""

load("//toolchains:catalog.bzl", "LINUX_X86_64", "sdk")

visibility("//rules")

INTERPRETER_TOOLCHAIN = Label(":interpreter_type")
SYSTEM_TOOLCHAIN = Label(":system_type")
LockedInfo = provider(doc = "A lock entry.", fields = {"folder": "File, or None if no lock has it"})

_CONFIG = str(Label("//toolchains:cell_config"))
_ENTRY = str(Label(":entry"))
_LOCKED_TOOLCHAIN = Label(":locked_type")
_PYTHON = str(Label("//toolchains:cell_python"))

def _folders_impl(ctx):
    return [platform_common.ToolchainInfo(folders = {name: target.files.to_list()[0] for target, name in ctx.attr.sdks.items()})]

_folders = rule(implementation = _folders_impl, attrs = {"sdks": attr.label_keyed_string_dict(allow_files = True)})

def _toolchain(name, toolchain_type, flag_values, sdks):
    _folders(name = name, sdks = {sdk(each): role for role, each in sdks.items()}, tags = ["manual"])
    if flag_values:
        native.config_setting(name = name + ".selected", flag_values = flag_values)
    native.toolchain(
        name = name + ".toolchain",
        exec_compatible_with = LINUX_X86_64,
        target_settings = [name + ".selected"] if flag_values else [],
        toolchain = name,
        toolchain_type = toolchain_type,
    )

def system_toolchain(name):
    _toolchain(name, SYSTEM_TOOLCHAIN, {}, {"rootfs": "build-machine"})

def interpreter_toolchain(name):
    _toolchain(name, INTERPRETER_TOOLCHAIN, {_PYTHON: name}, {"python": "python-" + name})

def locked_toolchain(name, entry):
    _toolchain(name, _LOCKED_TOOLCHAIN, {_ENTRY: entry}, {"locked": name})

def _choose_entry_impl(settings, attr):
    return {_ENTRY: attr.entry.replace("{python}", settings[_PYTHON]).replace("{config}", settings[_CONFIG])}

def _locked_entry_impl(ctx):
    toolchain = ctx.toolchains[_LOCKED_TOOLCHAIN]
    return [LockedInfo(folder = toolchain.folders["locked"] if toolchain else None)]

locked_entry = rule(
    implementation = _locked_entry_impl,
    doc = "The packages of a lock entry, in whose name `{config}` and `{python}` stand for the cell's.",
    attrs = {"entry": attr.string(mandatory = True)},
    cfg = transition(implementation = _choose_entry_impl, inputs = [_CONFIG, _PYTHON], outputs = [_ENTRY]),
    toolchains = [config_common.toolchain_type(_LOCKED_TOOLCHAIN, mandatory = False)],
)
