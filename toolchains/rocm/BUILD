load("//toolchains:device.bzl", "vendor_toolchains")
load(":toolchain.bzl", "hipcc_toolchain")

vendor_toolchains(
    name = "rocm",
    rule = hipcc_toolchain,
)

exports_files(
    ["torch_hipify.py"],
    visibility = ["//toolchains:__subpackages__"],
)
