load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains/libraries:library.bzl", "library_toolchains")
load(":libraries.bzl", "rocm_library")
load(":toolchain.bzl", "hipcc_toolchain", "perl_of")

vendor_toolchains(
    name = "rocm",
    perl = perl_of,
    rule = hipcc_toolchain,
)

library_toolchains(
    macro = rocm_library,
    vendor = "rocm",
)

exports_files(
    ["translate.py"],
    visibility = ["//toolchains:__subpackages__"],
)
