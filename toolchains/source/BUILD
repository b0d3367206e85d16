load("@bazel_skylib//rules:common_settings.bzl", "int_flag", "string_flag")
load("//toolchains:catalog.bzl", "PYTHONS")
load("//toolchains:platforms.bzl", "sdk_by_platform")
load("//toolchains:types.bzl", "INTERPRETER", "SYSTEM")
load("//toolchains/locked:toolchain.bzl", "folder_toolchain")

# `pytools` sets these two from --jobs and --verbose.
int_flag(
    name = "jobs",
    build_setting_default = 0,
    visibility = ["//visibility:public"],
)

string_flag(
    name = "live_output",
    build_setting_default = "",
    visibility = ["//visibility:public"],
)

# The `env` of a row of the matrix, as JSON.
string_flag(
    name = "env",
    build_setting_default = "{}",
    visibility = ["//visibility:public"],
)

folder_toolchain(
    name = "build-machine",
    type = SYSTEM,
)

[folder_toolchain(
    name = "python-" + version,
    folder = sdk_by_platform("python-" + version),
    settings = {"cell_python": version},
    type = INTERPRETER,
) for version in PYTHONS]
