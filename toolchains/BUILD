load("@bazel_skylib//rules:common_settings.bzl", "string_flag", "string_list_flag")

package(default_visibility = ["//:__subpackages__"])

[
    toolchain_type(
        name = name + "_type",
        visibility = ["//visibility:public"],
    )
    for name in [
        "accelerator",
        "host",
        "interpreter",
        "library",
        "locked",
        "packaging",
        "packed_upstream",
        "python",
        "shared_python",
        "system",
        "torch",
        "upstream",
        "xla",
    ]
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
        "lock_entry": "",
        "upstream_release": "",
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
