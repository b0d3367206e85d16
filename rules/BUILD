load("@bazel_skylib//rules:common_settings.bzl", "string_setting")
load(":version.bzl", "uses_git")

uses_git(name = "uses_git")

config_setting(
    name = "needs_git",
    flag_values = {":uses_git": "yes"},
)

string_setting(
    name = "no_git",
    build_setting_default = "{}",
)

alias(
    name = "git",
    actual = select({
        ":needs_git": "@gpuwheel_git//:state",
        "//conditions:default": ":no_git",
    }),
)
