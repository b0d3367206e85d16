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
    sdk = action_tools(),
)

offer_toolchain(
    target = "packaging",
    type = PACKAGING,
)

folder_toolchain(
    name = "repack-tools",
    type = REPACK_TOOLS,
)
