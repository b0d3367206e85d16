"""A BUILD file for an existing project, for people to read and then to own."""

from collections.abc import Sequence

from gpuwheel.project.existing.generate import LOAD, Wheel
from gpuwheel.project.starlark import Glob, call

_OURS = ["BUILD", "MODULE.bazel", "pytools.lock", "*bazelrc", "tools/bazel"]
_OUTPUTS = ["**/*.pyc", "build/bdist.*/**", "build/lib*/**", "build/temp.*/**"]
_COMMENT = "# The project's own build says what is compiled and linked, and with which flags.\n"


def build_file(files: Sequence[str], wheel: Wheel, configs: list[str]) -> str:
    tops = sorted({name.partition("/")[0] for name in files if "/" in name})
    return (
        LOAD
        + _COMMENT
        + call(
            "source_wheel",
            name="wheel",
            srcs=Glob(["*", *(f"{top}/**" for top in tops)], sorted(_OURS + _OUTPUTS)),
            configs=configs,
            **wheel.attributes(),
        )
    )
