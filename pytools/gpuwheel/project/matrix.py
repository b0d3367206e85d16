"""Turn [[tool.pytools.matrix]] into settings for each row, from which the options select.

A row is a product of its axes, as the settings of a project with no matrix are.
"""

import os
from dataclasses import replace
from typing import Any

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.project import names
from gpuwheel.project.settings.model import ROW_AXES, Settings

#: The backend sets this variable. pip needs a wheel for its own Python and torch, listed or not.
ANY_CELL = "GPUWHEEL_ANY_CELL"

Row = dict[str, Any]


def rows_of(settings: Settings, catalog: Catalog) -> list[Settings]:
    """Return the settings of each selected row, or with no matrix just the settings."""
    if not settings.matrix:
        return [settings]
    rows = dict(enumerate(settings.matrix, start=1))
    asked = [axis for axis in ROW_AXES if axis in settings.asked and getattr(settings, axis)]
    for axis in asked:
        words = getattr(settings, axis)
        kept = {n: _selected(row, axis, words, catalog) for n, row in rows.items()}
        if not os.environ.get(ANY_CELL):
            _check_listed(settings, axis, catalog)
        elif not any(row[axis] for row in kept.values()):
            if axis == "config":
                return [replace(settings, matrix=())]
            kept = {max(rows): rows[max(rows)] | {axis: words}}
        rows = {number: row for number, row in kept.items() if row[axis]}
    if not rows:
        options = " ".join(f"--{axis}={','.join(getattr(settings, axis))}" for axis in asked)
        raise UsageError(
            f"no row of the project's matrix has a cell for {options}.{_table(settings)}"
        )
    return [_settings_of(number, row, settings) for number, row in rows.items()]


def _selected(row: Row, axis: str, words: tuple[str, ...], catalog: Catalog) -> Row:
    """Return the row with just those values of an axis. If it names none, it gets them all."""
    if axis not in row:
        return row | {axis: words}
    kept = [own for own in row[axis] if any(_means(word, own, axis, catalog) for word in words)]
    return row | {axis: tuple(kept)}


def _means(word: str, own: str, axis: str, catalog: Catalog) -> bool:
    """Return whether an option's word means a row's. 2.5 means 2.5.1, and 3.10 means 3.10.12."""
    if axis == "config":
        return names.config_name(word, catalog) == names.config_name(own, catalog)
    if axis == "python":
        asked, listed = names.parse_python(word, catalog), names.parse_python(own, catalog)
        return asked.name in (listed.name, listed.series)
    if axis == "torch":
        release = names.parse_torch(own, catalog)
        return names.parse_torch(word, catalog) == release or release.startswith(f"{word}.")
    return word == own


def _check_listed(settings: Settings, axis: str, catalog: Catalog) -> None:
    for word in getattr(settings, axis):
        if not any(_selected(row, axis, (word,), catalog)[axis] for row in settings.matrix):
            raise UsageError(
                f"the project's matrix has no {axis} {word}. Options select from its rows, so add "
                f"it to one in [[tool.pytools.matrix]].{_table(settings)}"
            )


def _table(settings: Settings) -> str:
    return "".join(
        f"\n  row {number}: " + "; ".join(f"{a} {', '.join(row[a])}" for a in ROW_AXES if a in row)
        for number, row in enumerate(settings.matrix, start=1)
    )


def _settings_of(number: int, row: Row, settings: Settings) -> Settings:
    own = {key: row[key] for key in ROW_AXES if key in row}
    if "arch" in row and "arch" not in settings.asked:
        own["arch"] = row["arch"]
    env = {k: v for k, v in row.get("env", {}).items() if f"env.{k}" not in settings.asked}
    return replace(settings, matrix=(), row=number, row_env=env, **own)
