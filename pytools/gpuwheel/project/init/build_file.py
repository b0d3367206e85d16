"""A BUILD file for an existing project, for people to read and then to own."""

from gpuwheel.project.existing.generate import LOAD, SourceWheelRule
from gpuwheel.project.starlark import call

_COMMENT = """\
# The project's own build says what is compiled and linked, and with which flags. With no `srcs`,
# it sees this folder as it is, with its git checkout.
"""


def build_file(wheel: SourceWheelRule, configs: list[str]) -> str:
    rule = call("source_wheel", name="wheel", configs=configs, **wheel.attributes())
    return LOAD + _COMMENT + rule
