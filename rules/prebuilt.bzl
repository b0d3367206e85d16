"""A published wheel as it is, for a bundle. `sdks.source` declares these. None of this is public."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("//toolchains:catalog.bzl", "UPSTREAMS")
load("//toolchains:types.bzl", "PACKED_UPSTREAM", "optional")
load("//toolchains/upstream:toolchain.bzl", "choose_release")

visibility("public")

PrebuiltInfo = provider(doc = "The wheel for the cell's Python.", fields = {"folder": "File: an SDK that holds just it"})

def _prebuilt_wheel_impl(ctx):
    release, python = ctx.attr._release[BuildSettingInfo].value, ctx.attr._python[BuildSettingInfo].value
    if release not in UPSTREAMS:
        fail("{} is not locked. Run `pytools lock` with the bundle's target and options.".format(release))
    if not python:
        fail("{} is a prebuilt wheel, which belongs in the `wheels` of a wheel_bundle.".format(release))
    if python not in UPSTREAMS[release]:
        fail("{} has wheels only for Python {}".format(release, ", ".join(UPSTREAMS[release].keys())))
    return [PrebuiltInfo(folder = ctx.toolchains[PACKED_UPSTREAM].upstream.wheel)]

prebuilt_wheel = rule(
    implementation = _prebuilt_wheel_impl,
    attrs = {
        "release": attr.string(mandatory = True, doc = "`{torch}` stands for the cell's."),
        "_python": attr.label(default = "//toolchains:cell_python"),
        "_release": attr.label(default = "//toolchains:upstream_release"),
    },
    cfg = choose_release,
    toolchains = optional(PACKED_UPSTREAM),
)
