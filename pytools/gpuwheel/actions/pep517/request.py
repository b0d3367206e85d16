"""The request from rules/source_rounds.bzl. In its strings, `{root}` is the sandbox's folder."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class SandboxLayout:
    """The programs and SDKs of a build sandbox, from rules/sandbox.bzl."""

    #: A name below `{root}/inputs` -> where it is. Generated ones are in `copied`.
    mounted: dict[str, str]
    copied: dict[str, str]
    #: The names among them that a recorded compile has too.
    compiler_inputs: list[str]
    #: Folders of the host that a declared SDK has links into.
    host_folders: list[str]
    #: Pairs of a path below `{root}` and one below `{root}/inputs`, whose files appear there.
    layout: list[list[str]]
    #: Path below `{root}` -> the target of a link there.
    links: dict[str, str]
    #: Name -> settings for actions/replay/wrapper.py, with its `folder` below `{root}`.
    compilers: dict[str, dict[str, Any]]
    #: Path below `{root}` -> the command that a program there runs, before its own arguments.
    programs: dict[str, list[str]]
    variables: dict[str, str]
    #: The cell's torch as the catalog has it, with what the sandbox needs to know.
    torch: dict[str, Any] | None
    #: Whether to fail where there are no namespaces. Only then may a cache keep the outputs.
    needs_full_sandbox: bool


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
    build_requires: list[str]
    conda: list[str]
    #: The folders of the wheels that it is built against.
    wheels: list[str]
    pure: bool
    #: The version that replaces the project's.
    version: str | None
    #: Whether our rules give its extensions, so that its wheel is wanted with the placeholders.
    has_extensions: bool

    #: From --jobs, or 0.
    jobs: int
    #: From --verbose: a pipe that `pytools` reads.
    live_output: str
