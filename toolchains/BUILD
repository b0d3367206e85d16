load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "string_flag", "string_list_flag")
load(":catalog.bzl", "CONFIGS", "LIBRARIES", "TORCHES")
load(":library.bzl", "current_library")
load(":platforms.bzl", "AARCH64", "HOST_PLATFORM", "by_platform", "platform_name")
load(":types.bzl", "LINUX_AARCH64", "TYPES")

package(default_visibility = ["//:__subpackages__"])

[
    toolchain_type(
        name = each.name,
        visibility = ["//visibility:public"],
    )
    for each in TYPES
]

# One cell of the matrix. Transitions write only these, and never the public list flags: Bazel
# names an output folder after how it differs from the command line, and that name enters every
# action's key. So a cell has the same actions alone as in any matrix.

[
    string_flag(
        name = name,
        build_setting_default = default,
    )
    for name, default in {
        "built_torch_python": "",
        "cell_config": "",
        "cell_python": "",
        "cell_stable_torch": "",
        "cell_string_abi": "",
        "cell_torch": "",
        "cell_vendor": "cpu",
        "library_name": "",
        "locked_sdk": "",
    }.items()
]

[
    string_list_flag(
        name = name,
        build_setting_default = [],
    )
    for name in [
        "cell_archs",
        "library_archs",
    ]
]

# A wheel's `torch`. A library has no `cell_python`, so `built_torch_python` says which to build it for.
label_flag(
    name = "built_torch",
    build_setting_default = ":no_built_torch",
)

filegroup(name = "no_built_torch")

platform(
    name = "linux_aarch64",
    constraint_values = LINUX_AARCH64,
)

platform_name(
    name = "cell_platform",
    value = by_platform(HOST_PLATFORM, AARCH64),
)

bool_flag(
    name = "is_in_bundle",
    build_setting_default = False,
)

[
    config_setting(
        name = "in_" + name,
        flag_values = {":cell_config": name},
    )
    for name in CONFIGS
]

[
    config_setting(
        name = "for_" + name,
        flag_values = {":library_name": name},
    )
    for name in LIBRARIES
]

[
    config_setting(
        name = "with_torch_" + name,
        flag_values = {":cell_torch": name},
    )
    for name in TORCHES
]

# For the rule that `pytools` writes for a project with no BUILD file, which may only mention them.
[
    current_library(
        name = name + ".mentioned",
        library = name,
        may_lack = True,
        visibility = ["//visibility:public"],
    )
    for name in LIBRARIES
]

exports_files(["stand_in.py"])
