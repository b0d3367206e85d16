"""A wheel's `torch`: a source_wheel that takes the place of the locked torch."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:providers.bzl", "BuiltTorchInfo")
load(":cell_info.bzl", "SameCellInfo")
load(":labels.bzl", "label_text")

visibility("private")

BUILT_TORCH = str(Label("//toolchains:built_torch"))
BUILT_TORCH_PYTHON = str(Label("//toolchains:built_torch_python"))
NO_BUILT_TORCH = {BUILT_TORCH: Label("//toolchains:no_built_torch"), BUILT_TORCH_PYTHON: ""}

_CELL_PYTHON = str(Label("//toolchains:cell_python"))
_LIBRARY_ARCHS = str(Label("//toolchains:library_archs"))
_MODE = "//command_line_option:compilation_mode"

def built_torch_settings(target, python):
    """Returns the settings of a cell whose wheel has that target from `declare_built_torch`, or an empty string."""
    return {BUILT_TORCH: Label(target), BUILT_TORCH_PYTHON: python} if target else NO_BUILT_TORCH

def _own_cell_impl(settings, _attr):
    """Leads to the cell that the torch has when it is built alone, so that both are one build."""
    return NO_BUILT_TORCH | {
        _CELL_PYTHON: settings[BUILT_TORCH_PYTHON],
        _LIBRARY_ARCHS: [],
        # --debug is for the wheel that is built against it.
        _MODE: "opt" if str(settings[_MODE]) == "dbg" else str(settings[_MODE]),
    }

_own_cell = transition(
    implementation = _own_cell_impl,
    inputs = [BUILT_TORCH_PYTHON, _MODE],
    outputs = NO_BUILT_TORCH.keys() + [_CELL_PYTHON, _LIBRARY_ARCHS, _MODE],
)

def _built_torch_impl(ctx):
    target, config = ctx.attr.wheel, ctx.attr._config[BuildSettingInfo].value
    wheel = target[SameCellInfo].wheel if SameCellInfo in target else None
    subject = "{} is the `torch` of '{}'".format(label_text(target.label), ctx.label.name.removesuffix(".torch"))
    if not (wheel and wheel.cell.from_source) or wheel.cell.pure or wheel.cell.extensions:
        fail(subject + ", and is no source_wheel that compiles its own code. For a published torch, use --torch.")
    if wheel.cell.uses_torch or wheel.cell.built_torch:
        fail(subject + ", and is itself built against a torch.")

    # So it also has this cell's gcc, whose name pybind11 takes for its ABI.
    if wheel.cell.config.name != config:
        fail("{}, and does not support {}. Give both the same `configs`.".format(subject, config))

    # Every compile must know it before the torch is built. The actions that read the torch check it.
    cxx11_abi = wheel.cell.env.get("_GLIBCXX_USE_CXX11_ABI") != "0"
    request = {"cxx11_abi": cxx11_abi, "folder": wheel.folder.path, "label": label_text(target.label)}
    return [BuiltTorchInfo(cxx11_abi = cxx11_abi, label = target.label, request = request, wheel = wheel)]

_built_torch = rule(
    implementation = _built_torch_impl,
    attrs = {
        "wheel": attr.label(mandatory = True),
        "_config": attr.label(default = "//toolchains:cell_config"),
    },
    cfg = _own_cell,
)

def declare_built_torch(name, torch, attributes):
    """Declares what //toolchains:built_torch stands for in a wheel's cells.

    Args:
      name: the wheel's.
      torch: its attribute.
      attributes: from `inside_cells`.

    Returns:
      The new target's label.
    """
    if type(torch) == "select":
        fail("`torch` of '{}' cannot be a select. It can name an alias with one.".format(name))
    if type(torch) == "string" and torch[0].isdigit():
        fail("`torch` of '{}' must be a source_wheel. For a release such as {}, use --torch.".format(name, torch))

    # The flag must see it.
    _built_torch(name = name + ".torch", wheel = torch, **(attributes | {"visibility": [Label("//toolchains:__subpackages__")]}))
    return native.package_relative_label(name + ".torch")
