"""Gives the rules the project's commit, and asks git only if a version needs it."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")

visibility("//")

_BUILD = """\
load("@bazel_skylib//rules:common_settings.bzl", "string_setting")

string_setting(name = "state", build_setting_default = {}, visibility = ["//visibility:public"])
"""

def _git_repository_impl(ctx):
    # This is new for each command, so git is asked each time.
    ctx.getenv("GPUWHEEL_COMMAND")
    result = ctx.execute(json.decode(ctx.getenv("GPUWHEEL_GIT_READER")))
    if result.return_code:
        fail("cannot ask git for the version: " + result.stderr)
    ctx.file("BUILD", _BUILD.format(repr(result.stdout)), legacy_utf8 = False)

git_repository = repository_rule(
    implementation = _git_repository_impl,
    doc = "`:state` is the JSON of pytools/gpuwheel/bazel/git.py.",
)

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
