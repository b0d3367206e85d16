load("//toolchains:device.bzl", "vendor_toolchains")
load(":toolchain.bzl", "hipcc_toolchain", "perl_of")

vendor_toolchains(
    name = "rocm",
    perl = perl_of,
    rule = hipcc_toolchain,
)

exports_files(
    ["torch_hipify.py"],
    visibility = ["//toolchains:__subpackages__"],
)
