load("//toolchains:catalog.bzl", "UPSTREAMS")
load(":toolchain.bzl", "upstream_toolchains")

[
    upstream_toolchains(
        name = release,
        wheels = wheels,
    )
    for release, wheels in UPSTREAMS.items()
]
