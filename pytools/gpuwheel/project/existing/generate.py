"""Write the workspace of a project that has no BUILD file: one source_wheel."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.common.files import write_text
from gpuwheel.project import starlark
from gpuwheel.project.existing import snapshot

LOAD = 'load("@gpuwheel//:defs.bzl", "source_wheel")\n\n'
_LOAD_ADDITIONS = 'load("@gpuwheel//rules:additions.bzl", "additions")\n\n'
_PUBLIC = ["//visibility:public"]


@dataclass(frozen=True)
class SourceWheelRule:
    """The attributes of the source_wheel."""

    env: dict[str, str]
    build_requires: list[str]
    conda: list[str]
    pure: bool
    provided_libraries: list[str] = field(default_factory=list)
    stable_torch: str | None = None
    #: Labels of gpuwheel, such as "torch".
    labels: list[str] = field(default_factory=list)
    #: The labels of the wheels that it is built against.
    wheels: list[str] = field(default_factory=list)

    def attributes(self) -> dict[str, object]:
        """Return all but `deps`."""
        return vars(self) | {"pure": self.pure or None, "labels": None, "wheels": None}


@dataclass(frozen=True)
class Additions:
    """The attributes of rules/additions.bzl."""

    package: str
    srcs: list[str] = field(default_factory=list)
    patches: list[str] = field(default_factory=list)
    downloads: list[dict[str, str]] = field(default_factory=list)
    sources: list[dict[str, str]] = field(default_factory=list)
    #: No attribute: the file or the checkout of each patch and download, by its hash.
    contents: dict[str, Path] = field(default_factory=dict)

    def attributes(self) -> dict[str, object]:
        tables = {name: json.dumps(getattr(self, name)) for name in ("downloads", "sources")}
        return vars(self) | tables | {"contents": None}


def label_in(package: str) -> str:
    return f"//{package}:wheel"


def write_module(workspace: Path) -> None:
    _write(workspace / "MODULE.bazel", starlark.MODULE.format(name='"project"'))


def write_build_file(folder: Path, wheel: SourceWheelRule, additions: Additions) -> None:
    srcs = starlark.Code(f"glob({starlark.text(snapshot.PATTERNS, 1)})")
    # A library that the project only mentions must not fail a config that lacks it.
    deps = [
        "@gpuwheel//:torch" if name == "torch" else f"@gpuwheel//toolchains:{name}.mentioned"
        for name in wheel.labels
    ]
    attributes = wheel.attributes() | {"deps": [":additions", *wheel.wheels, *deps]}
    rules = [
        starlark.call("additions", name="additions", **additions.attributes()),
        starlark.call("source_wheel", name="wheel", srcs=srcs, visibility=_PUBLIC, **attributes),
    ]
    _write(folder / "BUILD", LOAD.rstrip() + "\n" + _LOAD_ADDITIONS + "\n".join(rules))


def _write(path: Path, text: str) -> None:
    # Bazel reads a file again if it has been touched.
    if not (path.is_file() and path.read_bytes() == text.encode()):
        write_text(path, text)
