load("//toolchains:types.bzl", "XLA")
load("//toolchains/locked:toolchain.bzl", "folder_toolchain")

folder_toolchain(
    name = "xla-ffi",
    type = XLA,
)
