"""What rules/source_build.bzl asks for. In its strings, `{root}` is the machine's folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Request:
    label: str
    #: One folder or archive, or many files.
    srcs: list[str]
    #: The outputs: the wheel, and for a reading its JSON and the files that compiles need.
    wheel: str
    reading: str
    native_files: str

    config: str
    python: str
    #: The cell's torch as the catalog has it, with what the machine needs to know.
    torch: dict[str, Any] | None
    archs: list[str]
    arch_variable: str

    #: A name below `{root}/inputs` -> where it is. Generated ones are in `copied`.
    mounted: dict[str, str]
    copied: dict[str, str]
    #: Folders of this machine that a declared SDK has links into.
    host_folders: list[str]
    #: Pairs of a path below `{root}` and one below `{root}/inputs`, whose files appear there.
    layout: list[list[str]]
    #: Path below `{root}` -> the target of a link there.
    links: dict[str, str]
    #: Name -> settings for guest/compiler.py, with the `folder` below `{root}` that it is in.
    compilers: dict[str, dict[str, Any]]
    variables: dict[str, str]
    env: dict[str, str]
    #: Whether to fail where there are no namespaces. Only then may a cache keep the outputs.
    needs_full_sandbox: bool

    build_requires: list[str]
    conda: list[str]
    #: The folders of the wheels that it is built against.
    wheels: list[str]
    pure: bool
    #: The version that replaces the project's.
    version: str | None

    @classmethod
    def read(cls, path: Path) -> "Request":
        return cls(**json.loads(path.read_text(encoding="utf-8")))
