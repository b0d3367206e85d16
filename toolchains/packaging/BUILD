load("//toolchains:catalog.bzl", "VENDORS", "sdk")
load("//toolchains:types.bzl", "PACKAGING", "offer_toolchain")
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

offer_toolchain(
    target = "packaging",
    type = PACKAGING,
)
