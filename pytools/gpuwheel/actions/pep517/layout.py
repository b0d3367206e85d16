"""The description of a build sandbox. In its strings, `{root}` is the sandbox's folder."""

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
    #: The processor that the compilers are for.
    platform: str
    #: Whether binaries must keep their debug information, for rules/symbols.bzl to take out.
    keeps_symbols: bool
    #: The cell's torch as the catalog has it, with what the sandbox needs to know.
    torch: dict[str, Any] | None
    #: Whether to fail where there are no namespaces. Only then may a cache keep the outputs.
    needs_full_sandbox: bool
