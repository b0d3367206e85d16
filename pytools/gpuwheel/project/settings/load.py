"""Read the settings: [tool.pytools], then PYTOOLS_* variables, then options, the later winning."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.files import read_toml
from gpuwheel.common.platforms import HOST
from gpuwheel.project.settings.model import (
    PACKAGE_SETTINGS,
    ROW_AXES,
    ROW_KEYS,
    SETTINGS,
    Settings,
    variable_name,
)

#: The options of a command, with None or () for each that was not given.
Flags = Mapping[str, object]


def load_settings(
    workspace: Path, environment: Mapping[str, str], flags: Flags, is_archive: bool = False
) -> Settings:
    """Merge the three sources."""
    return with_overrides(with_project(Settings(), workspace, is_archive), environment, flags)


def with_project(settings: Settings, workspace: Path, is_archive: bool = False) -> Settings:
    pyproject = workspace / "pyproject.toml"
    return with_table(settings, _project_table(pyproject), pyproject, is_archive)


def with_table(
    settings: Settings, table: Mapping[str, object], pyproject: Path, is_archive: bool = False
) -> Settings:
    workspace = pyproject.parent
    for key, value in table.items():
        if is_archive and not (key in SETTINGS and SETTINGS[key].from_sdist):
            continue
        if key == "matrix":
            settings = replace(settings, matrix=_rows(value, pyproject))
            continue
        if key not in SETTINGS:
            raise unknown(
                "setting", key, [*SETTINGS, "matrix"], f" (in [tool.pytools] of {pyproject})"
            )
        if key == "credential-helper" and isinstance(value, str) and "/" in value:
            path = value.strip()  # The parser refuses one that is not printable.
            value = str(workspace / os.path.expanduser(path)) if path.isprintable() else value
        settings = with_setting(settings, key, value, f"`{key}` in {pyproject}")
        if key == "out":
            settings = replace(settings, out=workspace / settings.out)
        if key == "debug-symbols" and settings.debug_symbols:
            settings = replace(settings, debug_symbols=workspace / settings.debug_symbols)
    return replace(settings, matrix=_completed(settings, pyproject))


def _completed(settings: Settings, pyproject: Path) -> tuple[dict[str, Any], ...]:
    """Give each row the project's value for an axis that only other rows name."""
    own = {axis: getattr(settings, axis) for axis in ROW_AXES}
    own["platform"] = settings.platform or (HOST,)
    named = {axis for row in settings.matrix for axis in row}
    rows = tuple(
        {a: own[a] for a in ROW_AXES if a in named and own[a]} | r for r in settings.matrix
    )
    for number, row in enumerate(rows, start=1):
        if "config" in named and "config" not in row:
            raise UsageError(
                f"row {number} of [[tool.pytools.matrix]] in {pyproject} needs `config`."
            )
    return rows


def _rows(tables: object, pyproject: Path) -> tuple[dict[str, Any], ...]:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(
            f"`matrix` in {pyproject} must be a list of tables. Start each row with "
            "[[tool.pytools.matrix]], in double brackets."
        )
    rows = []
    for number, table in enumerate(tables, start=1):
        place = f"row {number} of [[tool.pytools.matrix]] in {pyproject}"
        for key in table.keys() - set(ROW_KEYS):
            raise unknown("key", key, ROW_KEYS, f" (in {place})")
        row = {key: _parsed(key, value, f"`{key}` in {place}") for key, value in table.items()}
        rows.append({key: value for key, value in row.items() if value})
    return tuple(rows)


def with_overrides(settings: Settings, environment: Mapping[str, str], flags: Flags) -> Settings:
    project_arch = settings.arch
    for key in SETTINGS:
        variable = variable_name(key)
        if environment.get(variable):
            settings = with_override(settings, key, environment[variable], variable)
    for name, value in flags.items():
        if value is not None and value != ():
            key = name.replace("_", "-")
            settings = with_override(settings, key, value, f"--{key}")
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


def is_valid(key: str, value: object) -> bool:
    try:
        SETTINGS[key].type.parse(value)
    except ValueError:
        return False
    return True


def _parsed(key: str, value: object, source: str) -> Any:
    try:
        return (SETTINGS | PACKAGE_SETTINGS)[key].type.parse(value)
    except ValueError as error:
        raise UsageError(f"{source} {error}") from error


def with_override(settings: Settings, key: str, value: object, source: str) -> Settings:
    """Set a value that wins over the project's own, and over those of its matrix."""
    names = [f"env.{name}" for name in _parsed(key, value, source)] if key == "env" else [key]
    return replace(with_setting(settings, key, value, source), asked=settings.asked | set(names))


def with_setting(settings: Settings, key: str, value: object, source: str) -> Settings:
    parsed = _parsed(key, value, source)
    if key.startswith("mirrors."):
        return replace(settings, mirrors=settings.mirrors | {key.partition(".")[2]: parsed})
    if key == "env":
        parsed = settings.env | parsed
    return replace(settings, **{key.replace("-", "_"): parsed})
