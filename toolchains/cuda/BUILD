load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains:library.bzl", "library_toolchains")
load(":toolchain.bzl", "nvcc_toolchain")

vendor_toolchains(
    name = "cuda",
    rule = nvcc_toolchain,
)

library_toolchains(vendor = "cuda")
