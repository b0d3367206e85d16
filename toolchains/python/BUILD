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

# The Python that every gpu_library is compiled against. It must not depend on the matrix, and
# every torch in the lock supports this one.
alias(
    name = "shared",
    actual = ":3.11",
    tags = ["manual"],
)

toolchain(
    name = "shared.toolchain",
    toolchain = ":shared",
    toolchain_type = "//toolchains:shared_python_type",
)

[cell_toolchain(
    name = version,
    axis = "python",
) for version in PYTHONS]
