"""The request from rules/source_rounds.bzl."""

import json
from dataclasses import dataclass

from gpuwheel.actions.pep517.layout import SandboxLayout


@dataclass(frozen=True)
class BuildRequest(SandboxLayout):
    label: str
    #: One folder or archive, or many files.
    srcs: list[str]
    #: "build" is the whole build. "record" is a round of it, "last round" one that may defer
    #: nothing, and "inspect" only finds what the build requires.
    mode: str
    #: The outputs: the wheel, a `Round`, a tar of its units' files, and a byte for each compile.
    wheel: str
    round: str
    blobs: str
    compiles: str
    #: The `Round`s before this one, and the objects of their units.
    earlier: list[str]
    objects: list[str]

    config: str
    vendor: str
    python: str
    archs: list[str]
    env: dict[str, str]
    #: The variables of a row of the matrix, as JSON, whose escapes Bazel would not decode rightly.
    row_env: str
    build_requires: list[str]
    conda: list[str]
    #: The folders of the wheels that it is built against.
    wheels: list[str]
    #: The flags that its compilers add here, and would lack in a recorded compile's action.
    unit_flags: list[str]
    pure: bool
    #: The version that replaces the project's.
    version: str | None
    #: The wheel's `stable_torch`, or nothing.
    stable_torch: str
    #: Whether our rules give its extensions, so that its wheel is wanted with the placeholders.
    has_extensions: bool

    #: From rules/additions.bzl. The package's name is empty for a project with a BUILD file.
    package: str
    patches: list[str]
    downloads: list[dict[str, str]]

    #: From --jobs, or 0.
    jobs: int
    #: From --verbose: a pipe that `pytools` reads.
    live_output: str

    @property
    def own_variables(self) -> dict[str, str]:
        return self.env | dict(json.loads(self.row_env))
