load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains:library.bzl", "library_toolchains")
load(":libraries.bzl", "library_sdk", "rocm_library")
load(":toolchain.bzl", "hipcc_toolchain", "perl_of")

vendor_toolchains(
    name = "rocm",
    perl = perl_of,
    rule = hipcc_toolchain,
)

library_toolchains(
    rule = rocm_library,
    sdk_of = library_sdk,
    vendor = "rocm",
)

exports_files(
    ["translate.py"],
    visibility = ["//toolchains:__subpackages__"],
)
