load("//toolchains:catalog.bzl", "sdk")
load(":toolchain.bzl", "xla_toolchain")

xla_toolchain(
    name = "ffi",
    sdk = sdk("xla-ffi"),
    tags = ["manual"],
)

toolchain(
    name = "ffi.toolchain",
    toolchain = ":ffi",
    toolchain_type = "//toolchains:xla_type",
)
