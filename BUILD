load("@bazel_skylib//rules:common_settings.bzl", "string_flag", "string_list_flag")
load("//toolchains:catalog.bzl", "LIBRARIES", "VENDORS")
load("//toolchains:library.bzl", "current_library")
load("//toolchains/python:toolchain.bzl", "current_pybind11")
load("//toolchains/torch:toolchain.bzl", "current_torch")
load("//toolchains/xla:toolchain.bzl", "current_xla_ffi")

# Everything here is public. docs/reference/rules.md and docs/reference/configs.md describe it.
package(default_visibility = ["//visibility:public"])

[
    string_list_flag(
        name = name,
        build_setting_default = [],
    )
    for name in [
        "arch",
        "config",
        "platform",
        "python",
    ]
]

string_flag(
    name = "local_version",
    build_setting_default = "{config}",
)

string_flag(
    name = "version_tag",
    build_setting_default = "",
)

string_flag(
    name = "manylinux",
    build_setting_default = "2_28",
    values = [
        "2014",
        "2_28",
    ],
)

string_flag(
    name = "torch_headers",
    build_setting_default = "lean",
    values = [
        "full",
        "lean",
    ],
)

[
    config_setting(
        name = "is_" + vendor,
        flag_values = {"//toolchains:cell_vendor": vendor},
    )
    for vendor in VENDORS
]

[
    current_library(
        name = name,
        library = name,
    )
    for name in LIBRARIES
]

current_pybind11(name = "pybind11")

current_xla_ffi(name = "xla_ffi")

# Both the `--@gpuwheel//:torch` flag and the library that extensions depend on.
current_torch(
    name = "torch",
    build_setting_default = [],
)
