"""Decide what a folder needs: a new project, or rules for the one that it holds."""

import os
from dataclasses import replace
from pathlib import Path

from gpuwheel.actions.pep517.tree import PROJECT_FILES
from gpuwheel.bazel.events import INSPECTIONS
from gpuwheel.common.console import Report
from gpuwheel.common.errors import UsageError
from gpuwheel.common.platforms import HOST
from gpuwheel.common.words import naturally
from gpuwheel.project.existing.generate import LOAD
from gpuwheel.project.existing.prepare import Prepared, prepare
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.project.init import files, new
from gpuwheel.project.init.cibuildwheel import convert
from gpuwheel.project.init.deps import source_wheel_deps
from gpuwheel.project.init.shipped_rows import LABEL_WITH_TORCH, shipped_rows
from gpuwheel.project.planning import foresee
from gpuwheel.project.project import Project
from gpuwheel.project.runs import Runs
from gpuwheel.project.settings.load import Flags, with_overrides, with_project, with_table
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.settings.packages import read_packages
from gpuwheel.project.starlark import call

_COMMENT = """\
# The project's own build says what is compiled and linked, and with which flags. With no `srcs`,
# it sees this folder as it is, with its git checkout.
"""


def start(folder: Path, flags: Flags, report: Report) -> list[str]:
    """Make the folder a gpuwheel project, and return a line about each file."""
    files.check_room(folder)
    if any((folder / name).exists() for name in PROJECT_FILES):
        return _for_existing(folder, flags, report)
    project = Project.open(folder, flags, report)
    settings = _settings(project, [*project.axes().configs] or ["cpu"])
    package = new.package_name(folder)
    return files.write_files(folder, files.common_files(package) | new.new_files(package), settings)


def _for_existing(folder: Path, flags: Flags, report: Report) -> list[str]:
    source = ExistingProject(folder, folder)
    project = Project.open_existing(source, flags, report)
    if source.name in read_packages(folder):
        raise UsageError(
            f"a BUILD file would go without [tool.pytools.packages.{source.name}]. `pytools build` "
            "can build the project as it is, with no `pytools init`."
        )
    names = source.files(project.settings.out)
    if nested := [name for name in names if name.endswith(("/BUILD", "/BUILD.bazel"))]:
        raise UsageError(
            f"{nested[0]} would hide its folder from the project's rules. `pytools build` can "
            "build the project as it is, with no `pytools init`."
        )
    settings = project.settings
    has_config = settings.config or any("config" in row for row in settings.matrix)
    if not has_config and any(name.endswith(".cu") for name in names):
        report("The project has CUDA sources, so it is set up for cu124. --config names others.")
        flags = {**flags, "config": "cu124"}
    conversion = convert(folder, settings, project.catalog)
    # The project's own table and the options win over what is converted.
    converted = with_table(Settings(), conversion.settings, folder / "pyproject.toml")
    settings = with_overrides(with_project(converted, folder), os.environ, flags)
    project = replace(project, settings=settings)
    cached_lock = project.cached_lock
    with project.lock():
        prepared = _inspect(project)
    configs = list(prepared.plan.archs)
    deps = source_wheel_deps(prepared.wheel.labels, prepared.plan, project.catalog, report)
    attributes = prepared.wheel.attributes() | {"deps": deps}
    rule = call("source_wheel", name="wheel", configs=configs, **attributes)
    written = files.common_files(folder.name) | {"BUILD": LOAD + _COMMENT + rule}
    if cached_lock.exists():
        written["pytools.lock"] = cached_lock.read_text(encoding="utf-8")
    releases = {cell.torch.partition("+")[0] for cell in prepared.plan.cells if cell.torch}
    torches = sorted(releases, key=naturally)
    own = _settings(project, configs) | {"torch": torches}
    # An older Python may have another default torch.
    own["local-version"] = (
        LABEL_WITH_TORCH if torches[1:] and not prepared.wheel.stable_torch else ""
    )
    # The rule has the variables, and the rows have the axes that they name.
    in_rows = {key for row in settings.matrix for key in row}
    table = {key: value for key, value in own.items() if key not in in_rows - {"arch"}}
    table |= {k: v for k, v in conversion.settings.items() if k not in ("env", *own)}
    offers = torches and not (settings.matrix or prepared.wheel.stable_torch)
    comments = shipped_rows(project.catalog, configs, bool(own["local-version"])) if offers else []
    lines = files.write_files(folder, written, table, comments)
    if conversion.settings:
        lines.append(f"converted [tool.cibuildwheel] into {', '.join(conversion.settings)}")
    return lines + [f"not converted: {line}" for line in conversion.left]


def _inspect(project: Project) -> Prepared:
    """Inspect each row, and return the cells of all with the rule that needs the most."""
    runs = Runs(project, project.bazel())
    rows = [row for row, plan in foresee(runs, []) if plan.cells]
    every = [prepare(runs.for_project(row), INSPECTIONS) for row in rows]
    most = max(every, key=lambda p: (not p.wheel.pure, len(p.wheel.labels), len(p.wheel.conda)))
    cells = [cell for each in every for cell in each.plan.cells]
    archs = {config: archs for each in every for config, archs in each.plan.archs.items()}
    return replace(most, plan=replace(most.plan, cells=cells, archs=archs))


def _settings(project: Project, configs: list[str]) -> dict[str, object]:
    axes = project.axes()
    several_torches = len(axes.torches) > 1
    return {
        "config": configs,
        "python": [python.name for python in axes.pythons],
        "torch": axes.torches,
        "platform": axes.platforms if axes.platforms != (HOST,) else (),
        "arch": project.settings.arch,
        "local-version": LABEL_WITH_TORCH if several_torches else "",
    }
