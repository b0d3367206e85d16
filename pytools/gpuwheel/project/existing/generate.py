"""Write the workspace of a project that has no BUILD file: one source_wheel."""

from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.common.files import write_text
from gpuwheel.project import starlark
from gpuwheel.project.existing import snapshot

LABEL = "//:wheel"
LOAD = 'load("@gpuwheel//:defs.bzl", "source_wheel")\n\n'


@dataclass(frozen=True)
class SourceWheelRule:
    """The attributes of the source_wheel."""

    env: dict[str, str]
    build_requires: list[str]
    conda: list[str]
    pure: bool
    #: Labels of gpuwheel, such as "torch".
    labels: list[str] = field(default_factory=list)

    def attributes(self) -> dict[str, object]:
        """Return all but `deps`."""
        return vars(self) | {"pure": self.pure or None, "labels": None}


def write_workspace(workspace: Path, wheel: SourceWheelRule) -> None:
    srcs = starlark.Code(f"glob({starlark.text(snapshot.PATTERNS, 1)})")
    # A library that the project only mentions must not fail a config that lacks it.
    deps = [
        "@gpuwheel//:torch" if name == "torch" else f"@gpuwheel//toolchains:{name}.mentioned"
        for name in wheel.labels
    ]
    attributes = wheel.attributes() | {"deps": deps}
    rule = starlark.call("source_wheel", name="wheel", srcs=srcs, **attributes)
    files = {"MODULE.bazel": starlark.MODULE.format(name='"project"'), "BUILD": LOAD + rule}
    for name, text in files.items():
        # Bazel reads a file again if it has been touched.
        if not ((workspace / name).is_file() and (workspace / name).read_bytes() == text.encode()):
            write_text(workspace / name, text)
