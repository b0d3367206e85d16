load("@bazel_skylib//lib:selects.bzl", "selects")
load("//toolchains:catalog.bzl", "sdk")
load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains:library.bzl", "library_toolchains")
load(":toolchain.bzl", "icpx_toolchain")

[
    config_setting(
        name = "pvc_in_" + setting,
        flag_values = {"//toolchains:" + setting: "pvc"},
    )
    for setting in [
        "cell_archs",
        "library_archs",
    ]
]

vendor_toolchains(
    name = "sycl",
    # Only ahead-of-time code needs this download.
    ocloc = selects.with_or({
        (":pvc_in_cell_archs", ":pvc_in_library_archs"): [sdk("ocloc")],
        "//conditions:default": [],
    }),
    rule = icpx_toolchain,
)

library_toolchains(vendor = "sycl")
