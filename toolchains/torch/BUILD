load("//toolchains:catalog.bzl", "TORCHES", "cell_toolchain", "sdk")
load(":toolchain.bzl", "resolved_torch", "torch_toolchain")

resolved_torch(
    name = "resolved",
    visibility = ["//:__pkg__"],
)

[
    torch_toolchain(
        name = version,
        # A name with a label is a config's own build, which needs nothing derived.
        rocm_headers = None if "+" in version else select({
            "//:is_rocm": sdk("rocm-library-headers"),
            "//conditions:default": None,
        }),
        sdk = sdk("torch-" + version.replace("+", "_")),
        tags = ["manual"],
    )
    for version in TORCHES
]

[cell_toolchain(
    name = version,
    axis = "torch",
) for version in TORCHES]
