"""A frontend's config settings (`-C key=value`), on top of the project's settings."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpuwheel.bazel.project_files import workspace_uses_gpuwheel
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.platforms import HOST
from gpuwheel.project.matrix import ANY_CELL
from gpuwheel.project.names import running_python
from gpuwheel.project.settings.load import load_settings
from gpuwheel.project.settings.model import SETTINGS, Settings, variable_name

ConfigSettings = Mapping[str, str | list[str]] | None

_REFUSED = {
    "python": "the wheel is for the Python that runs the build. Run the frontend with that one.",
    "out": "the frontend says where the wheel goes, as with `pip wheel --wheel-dir`.",
}
_ONE_OF_A_LIST = ("config", "torch", "platform", "target")


@dataclass(frozen=True)
class Options:
    #: Where the frontend found pyproject.toml.
    folder: Path
    #: The folder of MODULE.bazel, which may be above.
    workspace: Path
    given: dict[str, str]

    @classmethod
    def parse(cls, folder: Path, config_settings: ConfigSettings) -> "Options":
        if sys.implementation.name != "cpython":
            raise UsageError(f"gpuwheel builds for CPython, and this is {sys.implementation.name}.")
        given = {key: _value(key, value) for key, value in (config_settings or {}).items()}
        for workspace in (folder, *folder.parents):
            if (workspace / "MODULE.bazel").is_file() or workspace_uses_gpuwheel(workspace):
                return cls(folder, workspace, given)
        raise UsageError(
            f"{folder} has no MODULE.bazel. Copy the one of gpuwheel's examples/softmax."
        )

    def asked(self, key: str) -> str | None:
        """Return the value that was given for this run, and not the project's default."""
        return self.given.get(key, os.environ.get(variable_name(key)) or None)

    @cached_property
    def settings(self) -> Settings:
        emptied = {key: value for key, value in self.given.items() if not value}
        return load_settings(self.workspace, self.environment, emptied)

    @property
    def environment(self) -> dict[str, str]:
        """The environment for `pytools`, with the settings as variables."""
        # As variables, the settings reach every command, and keep passwords out of `ps`.
        settings = {"platform": HOST} | self.given | {"python": running_python()}
        settings.pop("target", None)
        variables = {variable_name(key): value for key, value in settings.items()}
        return os.environ | variables | {ANY_CELL: "1"}

    @property
    def flags(self) -> list[str]:
        """An option for each setting given as empty, since an empty variable counts as unset."""
        return [f"--{key}=" for key, value in self.given.items() if not value]


def _value(key: str, value: str | list[str]) -> str:
    if key in _REFUSED:
        raise UsageError(f"leave out `-C {key}`: {_REFUSED[key]}")
    if key not in (*SETTINGS, "target"):
        raise unknown(
            "config setting", key, [k for k in (*SETTINGS, "target") if k not in _REFUSED]
        )
    values = [str(item).strip() for item in (value if isinstance(value, list) else [value])]
    text = ",".join(dict.fromkeys(values)) if key in (*_ONE_OF_A_LIST, "arch") else values[-1]
    if not text and not (key in SETTINGS and SETTINGS[key].type.may_be_empty):
        raise UsageError(f"`-C {key}` needs a value. For a switch, that is true or false.")
    if key in _ONE_OF_A_LIST and re.search(r"[\s,;]", text):
        raise UsageError(
            f"`-C {key}={text}` asks for several wheels, and a frontend takes one.\n"
            "  Name one, or build them all with `pytools build`."
        )
    return text
