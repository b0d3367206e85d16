load("@bazel_skylib//rules:common_settings.bzl", "string_flag")
load("//toolchains:catalog.bzl", "BUILD_INPUTS", "PYTHONS")
load(":toolchain.bzl", "locked_toolchain", "machine_toolchain")

[
    toolchain_type(
        name = name + "_type",
        visibility = ["//visibility:public"],
    )
    for name in [
        "locked",
        "machine",
    ]
]

string_flag(
    name = "entry",
    build_setting_default = "",
)

[machine_toolchain(name = version) for version in PYTHONS]

[
    locked_toolchain(
        name = name,
        entry = entry,
    )
    for entry, name in BUILD_INPUTS.items()
]
