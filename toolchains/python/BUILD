load("//toolchains:catalog.bzl", "PYTHONS")
load("//toolchains:platforms.bzl", "sdk_by_platform")
load("//toolchains:types.bzl", "LINUX", "PYTHON", "SHARED_PYTHON", "offer_toolchain")
load(":toolchain.bzl", "python_toolchain")

[
    python_toolchain(
        name = version,
        sdk = sdk_by_platform("python-headers-" + version),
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

offer_toolchain(
    target = "shared",
    type = SHARED_PYTHON,
)

[offer_toolchain(
    settings = {"cell_python": version},
    target = version,
    target_compatible_with = LINUX,
    type = PYTHON,
) for version in PYTHONS]
