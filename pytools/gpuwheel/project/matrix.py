"""Turn [[tool.pytools.matrix]] into settings for each row, from which the options select.

A row is a product of its axes, as the settings of a project with no matrix are.
"""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import UsageError
from gpuwheel.project import names
from gpuwheel.project.settings.model import ROW_AXES, Settings

#: The backend sets this variable. pip needs a wheel for its own Python and torch, listed or not.
ANY_CELL = "GPUWHEEL_ANY_CELL"

Row = dict[str, Any]
#: By their numbers, from 1 on.
Rows = dict[int, Row]
#: An axis -> the words of its option.
Asked = dict[str, tuple[str, ...]]


class NotInMatrix(UsageError):
    def __init__(self, problem: str, settings: Settings) -> None:
        rows = "".join(
            f"\n  row {n}: " + "; ".join(f"{a} {', '.join(row[a])}" for a in ROW_AXES if a in row)
            for n, row in enumerate(settings.matrix, start=1)
        )
        super().__init__(f"{problem}{rows}")


def rows_of(settings: Settings, catalog: Catalog) -> list[Settings]:
    """Return the settings of each selected row, or with no matrix just the settings."""
    if not settings.matrix:
        return [settings]
    rows = dict(enumerate(settings.matrix, start=1))
    asked = {a: words for a in ROW_AXES if a in settings.asked and (words := getattr(settings, a))}
    if os.environ.get(ANY_CELL):
        return list(_nearest_rows(rows, asked, settings, catalog))
    for axis, words in asked.items():
        for word in words:
            if not _selected(rows, {axis: (word,)}, catalog):
                raise NotInMatrix(
                    f"the project's matrix has no {axis} {word}. Options select from its rows, so "
                    "add it to one in [[tool.pytools.matrix]].",
                    settings,
                )
    if not (rows := _selected(rows, asked, catalog)):
        options = " ".join(f"--{axis}={','.join(words)}" for axis, words in asked.items())
        raise NotInMatrix(f"no row of the project's matrix has a cell for {options}.", settings)
    chosen = [_settings_of(number, row, settings) for number, row in rows.items()]
    return [_without_others_archs(row, chosen, catalog) for row in chosen]


def laid_over_rows(settings: Settings, axis: str, catalog: Catalog) -> Settings:
    """Give the rows the settings' values of an axis. A config keeps to any rows that have it."""
    if not any(axis in row for row in settings.matrix):
        return settings
    words, every = getattr(settings, axis), dict(enumerate(settings.matrix))
    rows = [row | {axis: words} for row in settings.matrix]
    if axis == "config":
        rows = [
            row | {axis: (word,)}
            for word in words
            for row in (_selected(every, {axis: (word,)}, catalog) or every).values()
        ]
    return replace(settings, matrix=tuple(r for n, r in enumerate(rows) if r not in rows[:n]))


def _nearest_rows(
    rows: Rows, asked: Asked, settings: Settings, catalog: Catalog
) -> Iterator[Settings]:
    """Yield rows for each config, even if none of them has the values that are asked for."""
    listed = dict.fromkeys(word for row in rows.values() for word in row.get("config", ()))
    configs: list[tuple[str, ...]] = [(word,) for word in asked.get("config", listed)]
    for config in configs or [settings.config]:
        own = _selected(rows, {"config": config}, catalog) if config else rows
        if not own:
            yield replace(settings, matrix=(), config=config)
            continue
        for axis in (axis for axis in asked if axis != "config"):
            wanted = {axis: asked[axis]}
            own = _selected(own, wanted, catalog) or {max(own): own[max(own)] | wanted}
        yield from (_settings_of(number, row, settings) for number, row in own.items())


def _selected(rows: Rows, asked: Asked, catalog: Catalog) -> Rows:
    """Return the rows with just those values. A row that does not name an axis gets them all."""

    def kept(row: Row, axis: str) -> tuple[str, ...]:
        if axis not in row:
            return asked[axis]
        return tuple(o for o in row[axis] if any(_means(w, o, axis, catalog) for w in asked[axis]))

    narrowed = {n: row | {axis: kept(row, axis) for axis in asked} for n, row in rows.items()}
    return {n: row for n, row in narrowed.items() if all(row[axis] for axis in asked)}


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


def _settings_of(number: int, row: Row, settings: Settings) -> Settings:
    own = {key: row[key] for key in ROW_AXES if key in row}
    if "arch" in row and "arch" not in settings.asked:
        own["arch"] = row["arch"]
    env = {
        name: settings.env[name] if f"env.{name}" in settings.asked else text
        for name, text in row.get("env", {}).items()
    }
    return replace(settings, matrix=(), row=number, row_env=env, **own)


def _without_others_archs(row: Settings, every: list[Settings], catalog: Catalog) -> Settings:
    """Leave out the architectures of other rows' vendors, which this row would report as unused."""

    def vendors(settings: Settings) -> set[str]:
        return {catalog.configs[names.config_name(w, catalog)].vendor for w in settings.config}

    others = {vendor for each in every for vendor in vendors(each)} - vendors(row)
    theirs = {word for c in catalog.configs.values() if c.vendor in others for word in c.spellings}
    return replace(row, arch=tuple(word for word in row.arch if word.lower() not in theirs))
