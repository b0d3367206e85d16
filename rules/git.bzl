"""Tells whether a version needs the project's commit, so that git is asked only then."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

visibility("private")

def _uses_git_impl(ctx):
    used = "{git}" in ctx.attr._local_version[BuildSettingInfo].value or ctx.attr._version_tag[BuildSettingInfo].value
    return [config_common.FeatureFlagInfo(value = "yes" if used else "no")]

uses_git = rule(
    implementation = _uses_git_impl,
    attrs = {
        "_local_version": attr.label(default = "//:local_version"),
        "_version_tag": attr.label(default = "//:version_tag"),
    },
)
