load("//toolchains:types.bzl", "CYTHON")
load("//toolchains/locked:toolchain.bzl", "folder_toolchain")
load(":cython.bzl", "resolved_cython")

folder_toolchain(
    name = "cython",
    type = CYTHON,
)

resolved_cython(
    name = "resolved",
    tags = ["manual"],
    visibility = ["//visibility:public"],
)
