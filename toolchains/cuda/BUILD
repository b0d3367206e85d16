load("//toolchains:device.bzl", "vendor_toolchains")
load(":toolchain.bzl", "nvcc_toolchain")

vendor_toolchains(
    name = "cuda",
    rule = nvcc_toolchain,
)
