load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains:library.bzl", "library_toolchains")
load(":toolchain.bzl", "cross_runtime", "nvcc_toolchain")

vendor_toolchains(
    name = "cuda",
    cross_runtime = cross_runtime,
    rule = nvcc_toolchain,
)

library_toolchains(vendor = "cuda")
