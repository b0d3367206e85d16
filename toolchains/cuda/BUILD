load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains:library.bzl", "library_toolchains")
load(":libraries.bzl", "cuda_library")
load(":toolchain.bzl", "nvcc_toolchain")

vendor_toolchains(
    name = "cuda",
    rule = nvcc_toolchain,
)

library_toolchains(
    rule = cuda_library,
    vendor = "cuda",
)
