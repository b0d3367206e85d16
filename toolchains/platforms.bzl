"""The processors that wheels are built for. Toolchains tell them by the target platform's constraints."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load(":catalog.bzl", "LOCKED_SDKS", "sdk")

visibility("//...")

HOST_PLATFORM = "x86_64"
AARCH64 = "aarch64"
PLATFORM_NAMES = [HOST_PLATFORM, AARCH64]

def by_platform(host, aarch64):
    return select({Label("@platforms//cpu:aarch64"): aarch64, "//conditions:default": host})

def sdk_by_platform(name):
    """Selects the build of an SDK for the target platform, such as aarch64-python-3.12."""
    builds = {HOST_PLATFORM: name, AARCH64: AARCH64 + "-" + name}
    choices = {Label("@platforms//cpu:" + cpu): sdk(build) for cpu, build in builds.items() if build in LOCKED_SDKS}
    return select(choices, no_match_error = name + " is not locked for this platform. Run `pytools lock` with --platform.")

def platform_suffix(platform):
    """Returns what follows a phrase or a lock's entry, such as " on aarch64". The host has none."""
    return "" if platform == HOST_PLATFORM else " on " + platform

platform_name = rule(
    implementation = lambda ctx: [BuildSettingInfo(value = ctx.attr.value)],
    doc = "Lets rules read the target platform as they read the other axes.",
    attrs = {"value": attr.string(mandatory = True)},
)

# A transition sees only the label of the target platform.
PLATFORMS_OPTION = "//command_line_option:platforms"
PLATFORM_OPTIONS = [PLATFORMS_OPTION, "//command_line_option:host_platform"]
_LINUX_AARCH64 = Label(":linux_aarch64")

def platform_in(settings):
    return AARCH64 if _LINUX_AARCH64 in settings[PLATFORMS_OPTION] else HOST_PLATFORM

def to_platform(settings, platform):
    """Returns the setting for a platform. Where it is as before, the command line's own stays."""
    other = _LINUX_AARCH64 if platform == AARCH64 else settings[PLATFORM_OPTIONS[1]]
    labels = settings[PLATFORMS_OPTION] if platform == platform_in(settings) else [other]
    return {PLATFORMS_OPTION: [str(label) for label in labels]}
