load("//toolchains:catalog.bzl", "VENDORS")
load("//toolchains:types.bzl", "PACKAGING", "REPACK_TOOLS", "offer_toolchain")
load("//toolchains/locked:toolchain.bzl", "folder_toolchain")
load(":toolchain.bzl", "action_tools", "packaging_toolchain")

packaging_toolchain(
    name = "packaging",
    srcs = ["//pytools:action_sources"] + ["//toolchains/{}:binaries.py".format(vendor) for vendor in VENDORS if vendor != "cpu"],
    compile_srcs = ["//pytools:compile_sources"],
    main = "//pytools:action.py",
    recorded_srcs = ["//pytools:recorded_sources"],
    sdk = select({
        ":has_no_torch": ":tools",
        "//conditions:default": ":tools_with_torch",
    }),
)

config_setting(
    name = "has_no_torch",
    flag_values = {
        "//toolchains:built_torch_python": "",
        "//toolchains:cell_torch": "",
    },
)

alias(
    name = "tools",
    actual = action_tools(with_torch = False),
)

alias(
    name = "tools_with_torch",
    actual = action_tools(with_torch = True),
)

offer_toolchain(
    target = "packaging",
    type = PACKAGING,
)

folder_toolchain(
    name = "repack-tools",
    type = REPACK_TOOLS,
)
