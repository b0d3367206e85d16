load("//toolchains:catalog.bzl", "PYTHONS", "cell_toolchain", "sdk")
load(":toolchain.bzl", "python_toolchain")

[
    python_toolchain(
        name = version,
        sdk = sdk("python-headers-" + version),
        tags = ["manual"],
    )
    for version in PYTHONS
]

[cell_toolchain(
    name = version,
    axis = "python",
) for version in PYTHONS]
