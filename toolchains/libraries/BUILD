load(":library.bzl", "LIBRARIES")

# A type for each library, so that a build fetches only those that it uses.
[
    toolchain_type(
        name = name + "_type",
        visibility = ["//visibility:public"],
    )
    for name in LIBRARIES
]
