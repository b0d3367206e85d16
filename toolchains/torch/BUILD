load("//toolchains:catalog.bzl", "TORCHES", "sdk")
load("//toolchains:types.bzl", "LINUX_X86_64", "TORCH", "offer_toolchain")
load(":index.bzl", "torch_index")
load(":toolchain.bzl", "library_headers", "resolved_torch", "torch_toolchain")

resolved_torch(
    name = "resolved",
    visibility = ["//:__pkg__"],
)

config_setting(
    name = "is_lean",
    flag_values = {"//:torch_headers": "lean"},
)

[
    torch_index(
        name = version + ".index",
        sdk = sdk("torch-" + version.replace("+", "_")),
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
        sdk = sdk("torch-" + version.replace("+", "_")),
        tags = ["manual"],
    )
    for version in TORCHES
]

[offer_toolchain(
    settings = {"cell_torch": version},
    target = version,
    target_compatible_with = LINUX_X86_64,
    type = TORCH,
) for version in TORCHES]
