load("//toolchains:device.bzl", "vendor_toolchains")
load(":toolchain.bzl", "hipcc_toolchain")

vendor_toolchains(
    name = "rocm",
    rule = hipcc_toolchain,
)
