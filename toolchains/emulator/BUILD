load("//toolchains:catalog.bzl", "sdk")
load("//toolchains:types.bzl", "EMULATOR", "LINUX_AARCH64", "offer_toolchain")
load(":toolchain.bzl", "emulator")

emulator(
    name = "aarch64",
    emulator = sdk("emulator"),
    system = sdk("aarch64-system"),
    tags = ["manual"],
)

offer_toolchain(
    target = "aarch64",
    target_compatible_with = LINUX_AARCH64,
    type = EMULATOR,
)
