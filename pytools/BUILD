load("//rules:action_tool.bzl", "action_tool")

package(default_visibility = ["//toolchains/packaging:__pkg__"])

exports_files(["action.py"])

filegroup(
    name = "action_sources",
    srcs = glob([
        "gpuwheel/actions/**/*.cmake",
        "gpuwheel/actions/**/*.py",
        "gpuwheel/common/*.py",
    ]) + ["gpuwheel/__init__.py"],
)

filegroup(
    name = "compile_sources",
    srcs = glob(["gpuwheel/actions/compile/**/*.py"]) + [
        "gpuwheel/__init__.py",
        "gpuwheel/actions/__init__.py",
        "gpuwheel/common/errors.py",
    ],
)

filegroup(
    name = "recorded_sources",
    srcs = [
        "gpuwheel/actions/pep517/layout.py",
        "gpuwheel/actions/pep517/lean_torch.py",
        "gpuwheel/actions/pep517/overlay.py",
        "gpuwheel/actions/pep517/programs.py",
        "gpuwheel/actions/pep517/recorded.py",
        "gpuwheel/actions/pep517/sandbox.py",
        "gpuwheel/actions/pep517/system.py",
        "gpuwheel/actions/replay/file_lists.py",
        "gpuwheel/actions/replay/flags.py",
        "gpuwheel/actions/replay/places.py",
        "gpuwheel/actions/replay/unit.py",
        "gpuwheel/actions/replay/wrapper.py",
        "gpuwheel/common/records.py",
        ":compile_sources",
    ],
)

# Public so that a project's own py_wheel can reach it; see third_party/registry.toml.
action_tool(
    name = "wheelmaker",
    function = "wheel.wheelmaker:assemble",
    visibility = ["//visibility:public"],
)
