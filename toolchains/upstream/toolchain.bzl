"""Locked upstream wheels. As toolchains, they are fetched only for the Pythons that are built."""

load("//toolchains:catalog.bzl", "sdk")
load("//toolchains:types.bzl", "PACKED_UPSTREAM", "UPSTREAM", "offer_toolchain")

visibility("//rules")

_RELEASE = str(Label("//toolchains:upstream_release"))
_TORCH = str(Label("//toolchains:cell_torch"))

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
    """Declares the toolchains of a release such as triton==3.1.0, from its entry in the catalog."""
    for python, wheel in wheels.items():
        each, settings = name + "." + python, {"cell_python": python, "upstream_release": name}
        _upstream_toolchain(name = each + ".unpacked", tags = ["manual"], tools = sdk("repack-tools"), wheel = sdk(wheel["sdk"]))
        _upstream_toolchain(name = each + ".packed", tags = ["manual"], wheel = sdk(wheel["packed_sdk"]))
        offer_toolchain(each + ".unpacked", UPSTREAM, settings)
        offer_toolchain(each + ".packed", PACKED_UPSTREAM, settings)

def _choose_release_impl(settings, attr):
    return {_RELEASE: attr.release.replace("{torch}", settings[_TORCH])}

choose_release = transition(implementation = _choose_release_impl, inputs = [_TORCH], outputs = [_RELEASE])

def _upstream_wheel_impl(ctx):
    return [ctx.toolchains[UPSTREAM].upstream]

upstream_wheel = rule(
    implementation = _upstream_wheel_impl,
    doc = "The wheel of a release for the cell's Python.",
    attrs = {"release": attr.string(mandatory = True)},
    cfg = choose_release,
    toolchains = [UPSTREAM],
)
