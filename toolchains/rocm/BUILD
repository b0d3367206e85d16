load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains:library.bzl", "library_toolchains")
load(":toolchain.bzl", "hipcc_toolchain", "perl_of")

vendor_toolchains(
    name = "rocm",
    perl = perl_of,
    rule = hipcc_toolchain,
    sandbox_files = ["programs.py"] + glob(["cmake/*.cmake"]),
)

library_toolchains(vendor = "rocm")

exports_files(
    ["translate.py"],
    visibility = ["//toolchains:__subpackages__"],
)
