load("@bazel_skylib//rules:common_settings.bzl", "int_flag", "string_flag")
load("//toolchains:catalog.bzl", "BUILD_INPUTS", "PYTHONS")
load(":toolchain.bzl", "interpreter_toolchain", "locked_toolchain", "system_toolchain")

[
    toolchain_type(
        name = name + "_type",
        visibility = ["//visibility:public"],
    )
    for name in [
        "interpreter",
        "locked",
        "system",
    ]
]

string_flag(
    name = "entry",
    build_setting_default = "",
)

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

system_toolchain(name = "system")

[interpreter_toolchain(name = version) for version in PYTHONS]

[
    locked_toolchain(
        name = name,
        entry = entry,
    )
    for entry, name in BUILD_INPUTS.items()
]
