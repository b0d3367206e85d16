load("//toolchains:catalog.bzl", "LINUX_X86_64", "VENDORS", "sdk")
load(":toolchain.bzl", "packaging_toolchain")

packaging_toolchain(
    name = "packaging",
    srcs = ["//pytools:action_sources"] + ["//toolchains/{}:binaries.py".format(vendor) for vendor in VENDORS if vendor != "cpu"],
    compile_main = "//pytools:compile.py",
    compile_srcs = ["//pytools:compile_sources"],
    main = "//pytools:action.py",
    recorded_srcs = ["//pytools:recorded_sources"],
    sdk = sdk("action-tools"),
)

toolchain(
    name = "packaging.toolchain",
    exec_compatible_with = LINUX_X86_64,
    toolchain = ":packaging",
    toolchain_type = "//toolchains:packaging_type",
)
