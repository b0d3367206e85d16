"""A published wheel as it is, for a bundle. `sdks.source` declares these. None of this is public."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "UPSTREAMS")
load("//toolchains/locked:toolchain.bzl", "LockedInfo", "locked_entry")

visibility("public")

def _prebuilt_wheel_impl(ctx):
    release = ctx.attr.release.replace("{torch}", ctx.attr._torch[BuildSettingInfo].value)
    if release not in UPSTREAMS:
        fail("{} is not locked. Run `pytools lock` with the bundle's target and options.".format(release))
    if not ctx.attr._python[BuildSettingInfo].value:
        fail("{} is a prebuilt wheel, which belongs in the `wheels` of a wheel_bundle.".format(release))
    if not ctx.attr.locked[LockedInfo].folder:
        fail("{} has wheels only for Python {}".format(release, ", ".join(UPSTREAMS[release].keys())))
    return [ctx.attr.locked[LockedInfo]]

_prebuilt_wheel = rule(
    implementation = _prebuilt_wheel_impl,
    attrs = {
        "locked": attr.label(providers = [LockedInfo], mandatory = True),
        "release": attr.string(mandatory = True),
        "_python": attr.label(default = "//toolchains:cell_python"),
        "_torch": attr.label(default = "//toolchains:cell_torch"),
    },
)

def prebuilt_wheel(name, release, **kwargs):
    """Gives a folder that holds just the wheel for the cell's Python. `{torch}` in `release` stands for the cell's."""
    locked_entry(name = name + ".locked", entry = "packed %s {python}" % release, tags = ["manual"])
    _prebuilt_wheel(name = name, locked = name + ".locked", release = release, **kwargs)
