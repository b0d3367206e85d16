load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")
load("//toolchains:catalog.bzl", "LINUX_X86_64", "sdk")
load(":config.bzl", "gcc_config")
load(":host.bzl", "TRIPLE", "host")

host(
    name = "host",
    sdk = sdk("gcc"),
    visibility = ["//toolchains:__subpackages__"],
)

gcc_config(
    name = "config",
    ar = sdk(
        "gcc",
        "bin/%s-ar" % TRIPLE,
    ),
    gcc = sdk(
        "gcc",
        "bin/%s-gcc" % TRIPLE,
    ),
    host = ":host",
    strip = sdk(
        "gcc",
        "bin/%s-strip" % TRIPLE,
    ),
)

filegroup(
    name = "files",
    srcs = [sdk("gcc")],
)

cc_toolchain(
    name = "gcc",
    all_files = ":files",
    ar_files = ":files",
    as_files = ":files",
    compiler_files = ":files",
    dwp_files = ":files",
    linker_files = ":files",
    objcopy_files = ":files",
    strip_files = ":files",
    toolchain_config = ":config",
)

toolchain(
    name = "gcc.toolchain",
    exec_compatible_with = LINUX_X86_64,
    target_compatible_with = LINUX_X86_64,
    toolchain = ":gcc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
