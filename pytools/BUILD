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
        "gpuwheel/actions/**/*.cmake",
        "gpuwheel/actions/**/*.py",
        "gpuwheel/common/*.py",
    ]) + ["gpuwheel/__init__.py"],
    visibility = ["//toolchains/packaging:__pkg__"],
)

filegroup(
    name = "compile_sources",
    srcs = glob(["gpuwheel/actions/compile/*.py"]) + [
        "gpuwheel/__init__.py",
        "gpuwheel/actions/__init__.py",
    ],
    visibility = ["//toolchains/packaging:__pkg__"],
)

filegroup(
    name = "recorded_sources",
    srcs = [
        "gpuwheel/actions/main.py",
        "gpuwheel/actions/pep517/overlay.py",
        "gpuwheel/actions/pep517/programs.py",
        "gpuwheel/actions/pep517/recorded.py",
        "gpuwheel/actions/pep517/request.py",
        "gpuwheel/actions/pep517/sandbox.py",
        "gpuwheel/actions/pep517/system.py",
        "gpuwheel/actions/replay/flags.py",
        "gpuwheel/actions/replay/places.py",
        "gpuwheel/actions/replay/unit.py",
        "gpuwheel/actions/replay/wrapper.py",
        "gpuwheel/common/errors.py",
        "gpuwheel/common/records.py",
        ":compile_sources",
    ],
    visibility = ["//toolchains/packaging:__pkg__"],
)

# Public so that a project's own py_wheel can reach it; see third_party/registry.toml.
action_tool(
    name = "wheelmaker",
    visibility = ["//visibility:public"],
)
