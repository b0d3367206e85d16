"""Decide what a folder needs: a new project, or rules for the one that it holds."""

from collections.abc import Mapping
from pathlib import Path

from gpuwheel.errors import UsageError
from gpuwheel.project.existing.prepare import Prepared, own_archs, prepare
from gpuwheel.project.existing.source import Source
from gpuwheel.project.init import files, new
from gpuwheel.project.init.build_file import build_file, why_not_written
from gpuwheel.project.project import Project
from gpuwheel.sdk.network import Report
from gpuwheel.source.reading import Reading
from gpuwheel.source.tree import PROJECT_FILES


def start(folder: Path, flags: Mapping[str, object], report: Report) -> list[str]:
    """Returns a line about each file."""
    files.check_room(folder)
    if any((folder / name).exists() for name in PROJECT_FILES):
        return _for_existing(folder, flags, report)
    project = Project.open(folder, flags, report)
    settings = _settings(project, [*project.axes().configs] or ["cpu"], project.settings.arch)
    package = new.package_name(folder)
    return files.write_files(folder, files.common_files(package) | new.new_files(package), settings)


def _for_existing(folder: Path, flags: Mapping[str, object], report: Report) -> list[str]:
    source = Source(folder, folder)
    project = Project.open_existing(source, flags, report)
    names = source.files(project.settings.out)
    if nested := [name for name in names if name.endswith(("/BUILD", "/BUILD.bazel"))]:
        raise UsageError(
            f"{nested[0]} would hide its folder from the project's rules. `pytools build` can "
            "build the project as it is, with no `pytools init`."
        )
    if not project.settings.config and any(name.endswith(".cu") for name in names):
        report("The project has CUDA sources, so it is read for cu124. --config names others.")
        project = Project.open_existing(source, {**flags, "config": "cu124"}, report)
    cached_lock = project.catalog.locks[-2]
    with project.held():
        prepared = prepare(project, project.bazel(), (), cached_lock)
    configs = [project.catalog.configs[name] for name in prepared.plan.archs]
    readings = _one_for_each_vendor(project, prepared)
    text = build_file(folder, names, prepared.wheel, configs, readings)
    archs = {
        arch
        for reading in readings.values()
        for extension in reading.extensions
        for arch in own_archs(extension, project.catalog.configs[reading.config], prepared.plan)
    }
    written = files.common_files(folder.name) | {"BUILD": text}
    if cached_lock.exists():
        written["pytools.lock"] = cached_lock.read_text(encoding="utf-8")
    names = [config.name for config in configs]
    settings = _settings(project, names, (*project.settings.arch, *sorted(archs)))
    torches = {cell.torch.partition("+")[0] for cell in prepared.plan.cells if cell.torch}
    return files.write_files(folder, written, settings | {"torch": sorted(torches)})


def _one_for_each_vendor(project: Project, prepared: Prepared) -> dict[str, Reading]:
    """Only where one set of rules fits all the vendor's cells. Its own backend builds the rest."""
    configs, chosen = project.catalog.configs, {}
    for vendor in dict.fromkeys(configs[cell.config].vendor for cell in prepared.plan.cells):
        cells = [cell for cell in prepared.plan.cells if configs[cell.config].vendor == vendor]
        readings = [f.reading for f in prepared.fast if configs[f.reading.config].vendor == vendor]
        if len(readings) < len(cells):
            continue
        reason = why_not_written(readings[0])
        if any(_shape(reading) != _shape(readings[0]) for reading in readings):
            reason = "its extensions differ from cell to cell"
        if reason:
            project.store.report(
                f"For {vendor}, BUILD leaves the compiles to the project, since {reason}."
            )
        else:
            chosen[vendor] = readings[0]
    return chosen


def _shape(reading: Reading) -> object:
    """Architectures become a setting, and pybind11's headers a label."""
    return [vars(each) | {"archs": None, "headers": None} for each in reading.extensions]


def _settings(project: Project, configs: list[str], archs: tuple[str, ...]) -> dict[str, object]:
    axes = project.axes()
    several_torches = len(axes.torches) > 1
    return {
        "config": configs,
        "python": [python.name for python in axes.pythons],
        "torch": axes.torches,
        "arch": archs,
        "local-version": "{config}.torch{torch}" if several_torches else "",
    }
