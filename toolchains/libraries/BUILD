load("@bazel_skylib//rules:common_settings.bzl", "string_flag")
load("//toolchains:catalog.bzl", "LIBRARIES")

package(default_visibility = ["//:__subpackages__"])

toolchain_type(
    name = "library_type",
    visibility = ["//visibility:public"],
)

string_flag(
    name = "name",
    build_setting_default = "",
)

[
    config_setting(
        name = "is_" + library,
        flag_values = {":name": library},
    )
    for library in LIBRARIES
]
