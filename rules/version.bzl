"""Gathers what a wheel's version needs from the flags and from git."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

visibility("private")

_FLAGS = {"_" + name: attr.label(default = "//:" + name) for name in ["local_version", "version_tag"]}
VERSION_ATTRS = _FLAGS | {"_git": attr.label(default = "//rules:git")}

def versioning(ctx):
    """Reads the flags and git's state.

    Args:
      ctx: of a rule that has VERSION_ATTRS.

    Returns:
      The fields of gpuwheel.actions.wheel.versioning.Versioning.
    """
    git = json.decode(ctx.attr._git[BuildSettingInfo].value)
    template, pattern = ctx.attr._local_version[BuildSettingInfo].value, ctx.attr._version_tag[BuildSettingInfo].value
    if pattern and not pattern.endswith("{version}"):
        fail("the version tag '{}' must end with {{version}}, as in v{{version}}".format(pattern))
    if "error" in git:
        fail(git["error"])
    if "{" in template.replace("{config}", "").replace("{torch}", "").replace("{git}", ""):
        fail("the local version '{}' may use only {{config}}, {{torch}} and {{git}}".format(template))

    # A commit that no label shows must not run the finishing step again.
    return git | {"tag_pattern": pattern, "template": template} | ({} if "{git}" in template else {"commit": ""})

def _uses_git_impl(ctx):
    used = "{git}" in ctx.attr._local_version[BuildSettingInfo].value or ctx.attr._version_tag[BuildSettingInfo].value
    return [config_common.FeatureFlagInfo(value = "yes" if used else "no")]

uses_git = rule(implementation = _uses_git_impl, doc = "A flag for config_setting, so that git is asked only when it must be.", attrs = _FLAGS)
