"""A frontend's config settings (`-C key=value`), on top of the project's settings."""

import os
import re
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.bazel.project_files import workspace_uses_gpuwheel
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.files import read_toml
from gpuwheel.project.settings import KEYS

ConfigSettings = Mapping[str, str | list[str]] | None

_REFUSED = {
    "python": "the wheel is for the Python that runs the build. Run the frontend with that one.",
    "out": "the frontend says where the wheel goes, as with `pip wheel --wheel-dir`.",
}
_ONE_OF_A_LIST = ("config", "torch", "target")
_MAY_BE_EMPTY = ("local-version", "version-tag", "remote-cache", "remote-executor")


@dataclass(frozen=True)
class Options:
    #: Where the frontend found pyproject.toml.
    folder: Path
    #: The folder of MODULE.bazel, which may be above.
    workspace: Path
    given: dict[str, str]

    @classmethod
    def parse(cls, folder: Path, config_settings: ConfigSettings) -> "Options":
        given = {key: _value(key, value) for key, value in (config_settings or {}).items()}
        for workspace in (folder, *folder.parents):
            if (workspace / "MODULE.bazel").is_file() or workspace_uses_gpuwheel(workspace):
                return cls(folder, workspace, given)
        raise UsageError(
            f"{folder} has no MODULE.bazel. Copy the one of gpuwheel's examples/softmax."
        )

    def asked(self, key: str) -> str | None:
        """What the user said for this run, as opposed to the project's default."""
        return self.given.get(key, os.environ.get(_variable(key)) or None)

    def text(self, key: str) -> str:
        if (asked := self.asked(key)) is not None:
            return asked
        pyproject = self.workspace / "pyproject.toml"
        tools = read_toml(pyproject).get("tool", {}) if pyproject.is_file() else {}
        return str(tools.get("pytools", {}).get(key, "")).strip()

    @property
    def environment(self) -> dict[str, str]:
        """As variables, the settings reach every command, and keep passwords out of `ps`."""
        settings = self.given | {"python": _running_python()}
        settings.pop("target", None)
        return os.environ | {_variable(key): value for key, value in settings.items()}

    @property
    def flags(self) -> list[str]:
        """An empty variable counts as unset."""
        return [f"--{key}=" for key, value in self.given.items() if not value]


def _value(key: str, value: str | list[str]) -> str:
    if key in _REFUSED:
        raise UsageError(f"leave out `-C {key}`: {_REFUSED[key]}")
    if key not in (*KEYS, "target"):
        raise unknown("config setting", key, [k for k in (*KEYS, "target") if k not in _REFUSED])
    values = [str(item).strip() for item in (value if isinstance(value, list) else [value])]
    text = ",".join(dict.fromkeys(values)) if key in (*_ONE_OF_A_LIST, "arch") else values[-1]
    if not text and key not in _MAY_BE_EMPTY:
        raise UsageError(f"`-C {key}` needs a value. For a switch, that is true or false.")
    if key in _ONE_OF_A_LIST and re.search(r"[\s,;]", text):
        raise UsageError(
            f"`-C {key}={text}` asks for several wheels, and a frontend takes one.\n"
            "  Name one, or build them all with `pytools build`."
        )
    return text


def _variable(key: str) -> str:
    return "PYTOOLS_" + re.sub(r"\W", "_", key).upper()


def _running_python() -> str:
    if sys.implementation.name != "cpython":
        raise UsageError(f"gpuwheel builds for CPython, and this is {sys.implementation.name}.")
    threading = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    return f"{sys.version_info.major}.{sys.version_info.minor}{threading}"
