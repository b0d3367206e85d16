"""The cc_toolchain's configuration. Bazel's built-in features supply the standard gcc flags."""

load("@bazel_skylib//rules:common_settings.bzl", "BuildSettingInfo")
load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "action_config", "feature", "flag_group", "flag_set", "tool")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("//toolchains:providers.bzl", "HostInfo")

visibility("private")

_COMPILES = [
    ACTION_NAMES.assemble,
    ACTION_NAMES.c_compile,
    ACTION_NAMES.cpp_compile,
    ACTION_NAMES.preprocess_assemble,
]

_LINKS = [
    ACTION_NAMES.cpp_link_dynamic_library,
    ACTION_NAMES.cpp_link_executable,
    ACTION_NAMES.cpp_link_nodeps_dynamic_library,
]

# This leaves out `runtime_library_search_directories`, which is a RUNPATH into Bazel's folders.
_LINK_FEATURES = [
    "libraries_to_link",
    "library_search_directories",
    "linker_param_file",
    "output_execpath_flags",
    "shared_flag",
]

def _flags(name, actions, flags):
    flag_sets = [flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])] if flags else []
    return feature(name = name, enabled = True, flag_sets = flag_sets)

def _user_flags(name, actions):
    group = flag_group(flags = ["%{" + name + "}"], iterate_over = name, expand_if_available = name)
    return feature(name = name, enabled = True, flag_sets = [flag_set(actions = actions, flag_groups = [group])])

def _actions(names, program, features = []):
    return [
        action_config(action_name = name, enabled = True, tools = [tool(tool = program)], implies = features)
        for name in names
    ]

def _symbol_flags(host):
    if host.keeps_symbols:
        return ["-Wl,--build-id"]
    return [] if host.debug else ["-Wl,--strip-all"]

def _features(host):
    return [
        # With both, there is one kind of object, for programs and shared libraries alike.
        feature(name = "supports_pic", enabled = True),
        feature(name = "prefer_pic_for_opt_binaries", enabled = True),
        _flags("hermetic_paths", _COMPILES + _LINKS, [
            "--sysroot=" + host.sysroot,
            # Without these, dependency files hold absolute paths.
            "-no-canonical-prefixes",
            "-fno-canonical-system-headers",
        ]),
        _flags("default_compile_flags", _COMPILES, host.flags + (["-g"] if host.keeps_symbols else []) + ["-D" + define for define in host.defines]),
        _flags("cxx_standard", [ACTION_NAMES.cpp_compile], [host.standard]),
        _flags("default_link_flags", _LINKS, [
            "-shared-libgcc",
            "-Wl,--as-needed,--gc-sections,--enable-new-dtags",
            # glibc 2.41 refuses to load a library that asks for an executable stack.
            "-Wl,-z,noexecstack,-z,relro",
            # Hide what is copied from the static library; sdks.toml has the whole story.
            "-Wl,--exclude-libs,libstdc++.a",
        ] + _symbol_flags(host)),
    ]

def _last_features(host):
    """Returns the features whose flags come last."""

    # The user's flags are built-in features, defined again so that they come after ours.
    return [
        _user_flags("user_compile_flags", _COMPILES),
        _user_flags("user_link_flags", _LINKS),
        _flags("unfiltered_compile_flags", _COMPILES, [
            "-Wno-builtin-macro-redefined",
            '-D__DATE__="redacted"',
            '-D__TIME__="redacted"',
            '-D__TIMESTAMP__="redacted"',
        ] + (["-O0"] if host.debug else [])),
        _flags("runtime_libraries", _LINKS, ["-lstdc++", "-lm", "-ldl", "-pthread"]),
    ]

def _gcc_config_impl(ctx):
    host = ctx.attr.host[HostInfo]
    optional = [feature(name = "no_dotd_file")] if ctx.attr._offer_no_dotd_file[BuildSettingInfo].value else []
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        action_configs = (
            _actions(_COMPILES, ctx.file.gcc) +
            _actions(_LINKS, ctx.file.gcc, _LINK_FEATURES) +
            _actions([ACTION_NAMES.cpp_link_static_library], ctx.file.ar, ["archiver_flags", "linker_param_file"]) +
            _actions([ACTION_NAMES.strip], ctx.file.strip)
        ),
        compiler = "gcc",
        cxx_builtin_include_directories = ["%workspace%/" + host.sdk.path],
        features = optional + _features(host) + _last_features(host),
        target_cpu = host.platform.replace("x86_64", "k8"),
        target_libc = "glibc",
        target_system_name = host.triple,
        toolchain_identifier = "gpuwheel-gcc",
    )

gcc_config = rule(
    implementation = _gcc_config_impl,
    attrs = {
        "ar": attr.label(allow_single_file = True, mandatory = True),
        "gcc": attr.label(allow_single_file = True, mandatory = True),
        "host": attr.label(providers = [HostInfo], mandatory = True),
        "strip": attr.label(allow_single_file = True, mandatory = True),
        "_offer_no_dotd_file": attr.label(default = ":offer_no_dotd_file"),
    },
)
