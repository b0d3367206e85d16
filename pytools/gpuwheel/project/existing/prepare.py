"""Read a project, choose the way for each cell, and write the workspace to build."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwheel.bazel.launch import Bazel
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.errors import UsageError
from gpuwheel.project.existing import generate
from gpuwheel.project.existing.generate import Wheel
from gpuwheel.project.existing.source import has_native_files
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project
from gpuwheel.project.readings import Found, Reader
from gpuwheel.sdk.network import Report
from gpuwheel.sdk.table import Config
from gpuwheel.source.reading import Extension, Reading


@dataclass(frozen=True)
class Prepared:
    bazel: Bazel
    plan: Plan
    wheel: Wheel
    #: The cells that take the fast way.
    fast: list[Found]


def guess(project: Project) -> Wheel:
    """From its files alone. The reading corrects this."""
    source, settings = project.source, project.settings
    assert source
    return Wheel(
        env=settings.env,
        build_requires=list(settings.build_requires),
        conda=list(settings.conda),
        pure=_may_be_pure(project) and not has_native_files(source.files(settings.out)),
        labels=["torch"] if source.imports_torch else [],
    )


def plan_for(project: Project, wheel: Wheel) -> Plan:
    target = WheelTarget(
        generate.LABEL,
        uses_torch="torch" in wheel.labels,
        has_extensions=not wheel.pure,
        from_source=True,
    )
    return project.plan_targets([target])


def prepare(project: Project, bazel: Bazel, flags: Sequence[str], lock: Path) -> Prepared:
    source, settings, report = project.source, project.settings, project.store.report
    assert source
    wheel = guess(project)
    plan_for(project, wheel)  # Refuse mistakes before any work.
    source.snapshot(source.files(settings.out), project.workspace / generate.ARCHIVE)
    report(f"{source.given.name}: reading the project")
    if source.needs_git and not (source.folder / ".git").is_dir():
        report(
            f"warning: the project asks git for its version, and {source.folder} is not the top of "
            "a plain clone. Its version and data files may be wrong. Build its sdist instead."
        )
    reader = Reader(project, bazel, flags, lock)
    while True:
        generate.write_root(project.workspace, wheel, {})
        found = reader.read(plan_for(project, wheel))
        readings = [each.reading for each in found]
        corrected = _corrected(wheel, readings, (source.folder / "setup.py").exists())
        if corrected == wheel:
            break
        wheel = corrected

    if _may_be_pure(project) and not any(r.extensions or r.objection for r in readings):
        wheel = replace(wheel, pure=True)
    ways = [_way(reading, settings.way, wheel.pure) for reading in readings]
    fast = [each for each, (is_fast, _) in zip(found, ways, strict=True) if is_fast]
    _report_ways(source.given.name, readings, [why for _, why in ways], report)
    if not wheel.pure:
        general = [each.reading for each in found if each not in fast]
        libraries = {name for reading in general for name in reading.libraries}
        wheel = replace(wheel, labels=wheel.labels + sorted(libraries))
    plan = plan_for(project, wheel)
    configs = project.catalog.configs
    archs = {
        (reading.config, extension.module): own_archs(extension, configs[reading.config], plan)
        for reading in (each.reading for each in fast)
        for extension in reading.extensions
    }
    for warning in dict.fromkeys(
        w for each in fast for w in _warnings(each.reading, configs, plan)
    ):
        report(f"warning: {warning}")
    extensions = generate.write_cells(project.workspace, fast, configs, archs)
    generate.write_root(project.workspace, wheel, extensions)
    return Prepared(reader.bazel, plan, wheel, fast)


def own_archs(extension: Extension, config: Config, plan: Plan) -> list[str]:
    """Its list is the default, and any request replaces it."""
    if any(word in config.spellings for word in plan.axes.arch_words):
        return []
    return [arch for arch in extension.archs if arch in config.spellings]


def _may_be_pure(project: Project) -> bool:
    """A pure project is built under cpu alone, whichever configs are asked for."""
    assert project.source
    return project.settings.way != "general" and not project.source.may_depend_on_the_config


def _corrected(wheel: Wheel, readings: list[Reading], has_setup_py: bool) -> Wheel:
    if any(reading.wants_torch for reading in readings):
        return replace(wheel, labels=["torch"])
    if any(r.extensions or (r.objection and has_setup_py) for r in readings):
        return replace(wheel, pure=False)
    return wheel


def _way(reading: Reading, chosen: str, pure: bool) -> tuple[bool, str]:
    """Whether it is the fast way, and why."""
    if pure:
        return False, "it has no native code, so its own backend builds it once for all cells"
    if chosen == "general":
        return False, "the general way, since `way` says so"
    objection = reading.objection or ("" if reading.extensions else "it has no extension")
    if objection and chosen == "fast":
        raise UsageError(f"the project cannot take the fast way, since {objection}. Unset `way`.")
    if objection:
        return False, f"the general way, since {objection}"
    return True, "the fast way, since its setup.py only declares its extensions"


def _report_ways(name: str, readings: list[Reading], ways: list[str], report: Report) -> None:
    for way in dict.fromkeys(ways):
        cells = [r for r, each in zip(readings, ways, strict=True) if each == way]
        listed = ", ".join(f"{reading.config} and Python {reading.python}" for reading in cells)
        report(f"{name}: {way}" if len(cells) == len(readings) else f"{name}, for {listed}: {way}")


def _warnings(reading: Reading, configs: dict[str, Config], plan: Plan) -> list[str]:
    config = configs[reading.config]
    requested = any(word in config.spellings for word in plan.axes.arch_words)
    named = {arch for extension in reading.extensions for arch in extension.archs}
    lacking = [] if requested else sorted(named - set(config.spellings))
    return reading.warnings + [f"left out {arch}, which {config.name} lacks." for arch in lacking]
