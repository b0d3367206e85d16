load("@bazel_skylib//rules:common_settings.bzl", "string_flag", "string_list_flag")
load(":types.bzl", "TYPES")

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
        "cell_config": "",
        "cell_python": "",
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
