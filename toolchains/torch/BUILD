load("//toolchains:catalog.bzl", "TORCHES")
load("//toolchains:platforms.bzl", "sdk_by_platform")
load("//toolchains:types.bzl", "LINUX", "TORCH", "offer_toolchain")
load(":built.bzl", "built_torch_toolchain")
load(":index.bzl", "torch_index")
load(":toolchain.bzl", "library_headers", "resolved_torch", "torch_release", "torch_toolchain")

resolved_torch(
    name = "resolved",
    visibility = ["//:__pkg__"],
)

built_torch_toolchain(name = "built")

config_setting(
    name = "is_lean",
    flag_values = {"//:torch_headers": "lean"},
)

[
    alias(
        name = version + ".sdk",
        actual = sdk_by_platform("torch-" + version.replace("+", "_")),
        tags = ["manual"],
    )
    for version in TORCHES
]

[
    torch_release(
        name = version + ".release",
        build = version,
        tags = ["manual"],
        visibility = ["//visibility:public"],
    )
    for version in TORCHES
]

[
    torch_index(
        name = version + ".index",
        sdk = version + ".sdk",
        tags = ["manual"],
    )
    for version in TORCHES
]

[
    torch_toolchain(
        name = version,
        index = select({
            ":is_lean": version + ".index",
            "//conditions:default": None,
        }),
        library_headers = library_headers(),
        sdk = version + ".sdk",
        tags = ["manual"],
    )
    for version in TORCHES
]

[offer_toolchain(
    settings = {"cell_torch": version},
    target = version,
    target_compatible_with = LINUX,
    type = TORCH,
) for version in TORCHES]
