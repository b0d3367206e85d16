"""Locked upstream wheels. As toolchains, they are fetched only for the Pythons that are built."""

load("//toolchains:catalog.bzl", "sdk")

visibility("//rules")

_RELEASE = str(Label("//toolchains:upstream_release"))
_TYPE = Label("//toolchains:upstream_type")

UpstreamInfo = provider(
    doc = "What repacking starts from.",
    fields = {
        "tools": "File: the folder of patch and patchelf",
        "wheel": "File: the folder of the unpacked wheel",
    },
)

def _upstream_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(upstream = UpstreamInfo(tools = ctx.file._tools, wheel = ctx.file.wheel))]

_upstream_toolchain = rule(
    implementation = _upstream_toolchain_impl,
    attrs = {
        "wheel": attr.label(allow_single_file = True, mandatory = True),
        "_tools": attr.label(default = sdk("repack-tools"), allow_single_file = True),
    },
)

def upstream_toolchains(name, wheels):
    """Declares a toolchain for each Python that a release serves.

    Args:
      name: the release, like triton==3.1.0.
      wheels: its entry in the catalog.
    """
    for python, wheel in wheels.items():
        each = name + "." + python
        _upstream_toolchain(name = each, wheel = sdk(wheel["sdk"]), tags = ["manual"])
        native.config_setting(name = each + ".selected", flag_values = {_RELEASE: name, "//toolchains:cell_python": python})
        native.toolchain(name = each + ".toolchain", target_settings = [each + ".selected"], toolchain = each, toolchain_type = _TYPE)

def _choose_release_impl(_, attr):
    return {_RELEASE: attr.release}

def _upstream_wheel_impl(ctx):
    return [ctx.toolchains[_TYPE].upstream]

upstream_wheel = rule(
    implementation = _upstream_wheel_impl,
    doc = "The wheel of a release for the cell's Python.",
    attrs = {"release": attr.string(mandatory = True)},
    cfg = transition(implementation = _choose_release_impl, inputs = [], outputs = [_RELEASE]),
    toolchains = [_TYPE],
)
