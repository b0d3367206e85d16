load("@bazel_skylib//rules:common_settings.bzl", "bool_flag", "bool_setting")
load("@rules_cc//cc/toolchains:cc_toolchain.bzl", "cc_toolchain")
load("//toolchains:platforms.bzl", "PLATFORM_NAMES", "by_platform")
load("//toolchains:types.bzl", "HOST", "LINUX", "LINUX_X86_64", "offer_toolchain")
load(":config.bzl", "gcc_config")
load(":host.bzl", "gcc_alias", "host", "resolved_gcc")

config_setting(
    name = "manylinux2014",
    flag_values = {"//:manylinux": "2014"},
)

# pytools/gpuwheel/bazel/bazel7.py sets this.
bool_flag(
    name = "offer_no_dotd_file",
    build_setting_default = False,
)

# `pytools` sets this for --debug-symbols.
bool_flag(
    name = "keep_symbols",
    build_setting_default = False,
)

config_setting(
    name = "keeps_symbols",
    flag_values = {":keep_symbols": "true"},
)

resolved_gcc(
    name = "resolved",
    tags = ["manual"],
)

filegroup(
    name = "for_symbols",
    srcs = select({
        ":keeps_symbols": [":resolved"],
        "//conditions:default": [],
    }),
    visibility = ["//visibility:public"],
)

host(
    name = "host",
    sdk = ":files",
    visibility = ["//visibility:public"],
)

offer_toolchain(
    target = "host",
    type = HOST,
)

gcc_config(
    name = "config",
    ar = ":ar.program",
    gcc = ":gcc.program",
    host = ":host",
    strip = ":strip.program",
)

gcc_alias(name = "files")

[
    gcc_alias(
        name = program + ".program",
        program = program,
    )
    for program in [
        "ar",
        "gcc",
        "strip",
    ]
]

# Bazel 7 analyses these files for the host, where no `select` can tell the target platform.
[
    cc_toolchain(
        name = "gcc." + platform,
        all_files = ":files." + platform,
        ar_files = ":files." + platform,
        as_files = ":files." + platform,
        compiler_files = ":files." + platform,
        dwp_files = ":files." + platform,
        linker_files = ":files." + platform,
        objcopy_files = ":files." + platform,
        strip_files = ":files." + platform,
        tags = ["manual"],
        toolchain_config = ":config",
    )
    for platform in PLATFORM_NAMES
]

alias(
    name = "gcc",
    actual = by_platform(":gcc.x86_64", ":gcc.aarch64"),
)

toolchain(
    name = "gcc.toolchain",
    exec_compatible_with = LINUX_X86_64,
    target_compatible_with = LINUX_X86_64,
    toolchain = ":gcc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

config_setting(
    name = "outside_cells",
    flag_values = {"//toolchains:cell_config": ""},
)

bool_setting(
    name = "never",
    build_setting_default = False,
)

config_setting(
    name = "nowhere",
    flag_values = {":never": "true"},
)

# .bazelrc puts this before all that a project registers.
toolchain(
    name = "gcc_in_cells.toolchain",
    exec_compatible_with = LINUX_X86_64,
    target_compatible_with = LINUX,
    target_settings = select({
        ":outside_cells": [":nowhere"],
        "//conditions:default": [],
    }),
    toolchain = ":gcc",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
