"""Locked upstream wheels. As toolchains, they are fetched only for the Pythons that are built."""

load("//toolchains:catalog.bzl", "sdk")

visibility("//rules")

PACKED_TOOLCHAIN = Label("//toolchains:packed_upstream_type")

_RELEASE = str(Label("//toolchains:upstream_release"))
_TORCH = str(Label("//toolchains:cell_torch"))
_TYPE = Label("//toolchains:upstream_type")

UpstreamInfo = provider(
    doc = "A published wheel.",
    fields = {
        "tools": "File: the folder of patch and patchelf; None for a packed wheel",
        "wheel": "File: a folder that holds it, unpacked or packed",
    },
)

def _upstream_toolchain_impl(ctx):
    return [platform_common.ToolchainInfo(upstream = UpstreamInfo(tools = ctx.file.tools, wheel = ctx.file.wheel))]

_upstream_toolchain = rule(
    implementation = _upstream_toolchain_impl,
    attrs = {
        "tools": attr.label(allow_single_file = True),
        "wheel": attr.label(allow_single_file = True, mandatory = True),
    },
)

def upstream_toolchains(name, wheels):
    """Declares the toolchains for each Python that a release serves.

    Args:
      name: the release, like triton==3.1.0.
      wheels: its entry in the catalog.
    """
    for python, wheel in wheels.items():
        each = name + "." + python
        native.config_setting(name = each + ".selected", flag_values = {_RELEASE: name, "//toolchains:cell_python": python})
        _upstream_toolchain(name = each + ".unpacked", tags = ["manual"], tools = sdk("repack-tools"), wheel = sdk(wheel["sdk"]))
        _upstream_toolchain(name = each + ".packed", tags = ["manual"], wheel = sdk(wheel["packed_sdk"]))
        for target, kind in {each + ".packed": PACKED_TOOLCHAIN, each + ".unpacked": _TYPE}.items():
            native.toolchain(name = target + ".toolchain", target_settings = [each + ".selected"], toolchain = target, toolchain_type = kind)

def _choose_release_impl(settings, attr):
    return {_RELEASE: attr.release.replace("{torch}", settings[_TORCH])}

choose_release = transition(implementation = _choose_release_impl, inputs = [_TORCH], outputs = [_RELEASE])

def _upstream_wheel_impl(ctx):
    return [ctx.toolchains[_TYPE].upstream]

upstream_wheel = rule(
    implementation = _upstream_wheel_impl,
    doc = "The wheel of a release for the cell's Python.",
    attrs = {"release": attr.string(mandatory = True)},
    cfg = choose_release,
    toolchains = [_TYPE],
)
