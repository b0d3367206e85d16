load("//toolchains:catalog.bzl", "sdk")
load("//toolchains:types.bzl", "XLA", "offer_toolchain")
load(":toolchain.bzl", "xla_toolchain")

xla_toolchain(
    name = "ffi",
    sdk = sdk("xla-ffi"),
    tags = ["manual"],
)

offer_toolchain(
    target = "ffi",
    type = XLA,
)
