load("//rules:action_tool.bzl", "action_tool")

exports_files(
    [
        "action.py",
        "compile.py",
    ],
    visibility = ["//toolchains/packaging:__pkg__"],
)

filegroup(
    name = "action_sources",
    srcs = glob([
        "gpuwheel/objects/*.py",
        "gpuwheel/replay/*.py",
        "gpuwheel/source/**/*.cmake",
        "gpuwheel/source/**/*.py",
        "gpuwheel/wheel/*.py",
    ]) + [
        "gpuwheel/__init__.py",
        "gpuwheel/actions.py",
        "gpuwheel/errors.py",
        "gpuwheel/files.py",
        "gpuwheel/limits.py",
        "gpuwheel/safe_archives.py",
        "gpuwheel/user_text.py",
        "gpuwheel/words.py",
    ],
    visibility = ["//toolchains/packaging:__pkg__"],
)

filegroup(
    name = "compile_sources",
    srcs = glob(["gpuwheel/objects/*.py"]) + ["gpuwheel/__init__.py"],
    visibility = ["//toolchains/packaging:__pkg__"],
)

filegroup(
    name = "recorded_sources",
    srcs = [
        "gpuwheel/actions.py",
        "gpuwheel/errors.py",
        "gpuwheel/replay/flags.py",
        "gpuwheel/replay/places.py",
        "gpuwheel/replay/unit.py",
        "gpuwheel/replay/wrapper.py",
        "gpuwheel/source/actions.py",
        "gpuwheel/source/jail.py",
        "gpuwheel/source/overlay.py",
        "gpuwheel/source/programs.py",
        "gpuwheel/source/recorded.py",
        "gpuwheel/source/request.py",
        "gpuwheel/source/system.py",
        ":compile_sources",
    ],
    visibility = ["//toolchains/packaging:__pkg__"],
)

# Public so that a project's own py_wheel can reach it; see third_party/registry.toml.
action_tool(
    name = "wheelmaker",
    visibility = ["//visibility:public"],
)
