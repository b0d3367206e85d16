load("//toolchains:catalog.bzl", "LOCKED_ENTRIES")
load("//toolchains:types.bzl", "LOCKED")
load(":toolchain.bzl", "folder_toolchain")

[folder_toolchain(
    name = name,
    settings = {"locked_sdk": name},
    type = LOCKED,
) for name in depset(LOCKED_ENTRIES.values()).to_list()]
