"""Read the settings: [tool.pytools], then PYTOOLS_* variables, then options, the later winning."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.files import read_toml
from gpuwheel.project.settings.model import PACKAGE_SETTINGS, SETTINGS, Settings, variable_name

#: The options of a command, with None or () for each that was not given.
Flags = Mapping[str, object]


def load_settings(
    workspace: Path, environment: Mapping[str, str], flags: Flags, is_archive: bool = False
) -> Settings:
    """Merge the three sources."""
    return with_overrides(with_project(Settings(), workspace, is_archive), environment, flags)


def with_project(settings: Settings, workspace: Path, is_archive: bool = False) -> Settings:
    pyproject = workspace / "pyproject.toml"
    for key, value in _project_table(pyproject).items():
        if is_archive and not (key in SETTINGS and SETTINGS[key].from_sdist):
            continue
        if key not in SETTINGS:
            raise unknown("setting", key, SETTINGS, f" (in [tool.pytools] of {pyproject})")
        if key == "credential-helper" and isinstance(value, str) and "/" in value:
            path = value.strip()  # The parser refuses one that is not printable.
            value = str(workspace / os.path.expanduser(path)) if path.isprintable() else value
        settings = with_setting(settings, key, value, f"`{key}` in {pyproject}")
        if key == "out":
            settings = replace(settings, out=workspace / settings.out)
    return settings


def with_overrides(settings: Settings, environment: Mapping[str, str], flags: Flags) -> Settings:
    project_arch = settings.arch
    for key in SETTINGS:
        variable = variable_name(key)
        if environment.get(variable):
            settings = with_setting(settings, key, environment[variable], variable)
    for name, value in flags.items():
        if value is not None and value != ():
            key = name.replace("_", "-")
            settings = with_setting(settings, key, value, f"--{key}")
    return replace(settings, arch_is_default=settings.arch is project_arch)


def pytools_table(pyproject: Path) -> dict[str, Any]:
    tools = read_toml(pyproject).get("tool", {}) if pyproject.is_file() else {}
    table = tools.get("pytools", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict) or not isinstance(table.get("mirrors", {}), dict):
        raise UsageError(f"[tool.pytools] and its `mirrors` must be tables, in {pyproject}")
    return table


def _project_table(pyproject: Path) -> dict[str, object]:
    table = pytools_table(pyproject)
    # The catalog reads the first, and packages.py the second.
    table.pop("configs", None)
    table.pop("packages", None)
    mirrors = {f"mirrors.{name}": value for name, value in table.pop("mirrors", {}).items()}
    return table | mirrors


def with_setting(settings: Settings, key: str, value: object, source: str) -> Settings:
    try:
        parsed = (SETTINGS | PACKAGE_SETTINGS)[key].type.parse(value)
    except ValueError as error:
        raise UsageError(f"{source} {error}") from error
    if key.startswith("mirrors."):
        return replace(settings, mirrors=settings.mirrors | {key.partition(".")[2]: parsed})
    if key == "env":
        parsed = settings.env | parsed
    return replace(settings, **{key.replace("-", "_"): parsed})
