load("//toolchains:device.bzl", "vendor_toolchains")
load("//toolchains/libraries:library.bzl", "library_toolchains")
load(":libraries.bzl", "cuda_library")
load(":toolchain.bzl", "nvcc_toolchain")

vendor_toolchains(
    name = "cuda",
    rule = nvcc_toolchain,
)

library_toolchains(
    macro = cuda_library,
    vendor = "cuda",
)
