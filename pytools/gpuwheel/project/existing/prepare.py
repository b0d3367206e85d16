"""Find out what a project with no BUILD file needs, and write the workspace to build."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from gpuwheel.actions.pep517.tree import SNAPSHOT
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.project.existing import generate
from gpuwheel.project.existing.generate import SourceWheelRule
from gpuwheel.project.existing.libraries import mentioned_libraries
from gpuwheel.project.existing.source import has_native_files
from gpuwheel.project.plan import NoCellError, Plan, stable_torch_conflict
from gpuwheel.project.project import Project
from gpuwheel.project.recording.requirements import Locker
from gpuwheel.project.runs import RoundOutput, Runs
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.wheel_names import check_projects

_FIRST_STABLE_TORCH = (2, 9)


@dataclass(frozen=True)
class Prepared:
    plan: Plan
    wheel: SourceWheelRule
    #: The run that has found nothing lacking, in each cell.
    found: list[RoundOutput]


def depth_above(needs: Iterable[Prepared]) -> int:
    """Return the depth, in rules/source_build.bzl, of a wheel that is built against these."""
    return max((each.plan.cells[0].target.projects_to_record for each in needs), default=0)


def guess(project: Project) -> SourceWheelRule:
    """Guess the rule from the project's files alone. Running its backend corrects this."""
    source, settings = project.source, project.settings
    assert source
    # A pure project is built under cpu alone, whichever configs are asked for.
    may_be_pure = settings.way != "general" and not source.may_depend_on_the_config
    wheel = SourceWheelRule(
        env=settings.env,
        build_requires=list(settings.build_requires),
        conda=list(settings.conda),
        pure=may_be_pure and not has_native_files(source.files(settings.out)),
        provided_libraries=list(settings.provided_libraries),
        labels=["torch"] if source.imports_torch else [],
    )
    # The build's own flags say which floor it has, and that is no newer than this.
    torches = sorted(map(Version, project.axes().torches)) if source.mentions_stable_torch else []
    if torches and (release := _usable_target(project, f"{torches[0].major}.{torches[0].minor}")):
        return replace(wheel, labels=["torch"], stable_torch=release)
    return wheel


def _usable_target(project: Project, release: str | None) -> str | None:
    """Return the release whose stable ABI the build targets, if that costs the request no cell."""
    locked = {Version(each).release[:2] for each in project.catalog.torch_releases}
    floors = {each for each in locked if each >= _FIRST_STABLE_TORCH}
    if not (release and Version(release).release in floors):
        return None
    target = WheelTarget("//:wheel", uses_torch=True, stable_torch=release, has_extensions=True)
    try:
        skipped = project.plan_targets([target]).skipped
    except NoCellError:
        return None
    is_short = any(
        cell.torch and why == stable_torch_conflict(cell) for cell, why in skipped.items()
    )
    return None if is_short else release


def plan_for(project: Project, wheel: SourceWheelRule, depth: int = 0) -> Plan:
    target = WheelTarget(
        generate.label_in(project.package),
        uses_torch="torch" in wheel.labels,
        stable_torch=wheel.stable_torch,
        has_extensions=not wheel.pure,
        from_source=True,
        projects_to_record=depth + 1,
    )
    return project.plan_targets([target])


def prepare(
    runs: Runs,
    group: str,
    lock: Path | None = None,
    needs: Sequence[Prepared] = (),
    check: Callable[[Sequence[str]], None] = lambda _: None,
) -> Prepared:
    """Build that output group until the project lacks nothing, locking in the cache by default.

    `needs` are the wheels that it is built against, and `check` is the Locker's.
    """
    project = runs.project
    source, settings, report = project.source, project.settings, project.store.report
    assert source
    wheel = guess(project)
    plan_for(project, wheel)  # Refuse mistakes before any work.
    source.snapshot(settings.out, project.store)
    report(f"{project.package or source.given.name}: reading the project")
    additions = project.additions or generate.Additions(source.name)
    libraries = mentioned_libraries(
        source.workspace / SNAPSHOT, additions.contents, project.catalog.configs.values()
    )
    torch = ["torch"] if any("torch" in each.wheel.labels for each in needs) else wheel.labels
    wheels = [label for each in needs for label in each.plan.labels]
    wheel = first = replace(wheel, labels=torch + libraries, wheels=wheels)
    _warn_of_unlocked(project, plan_for(project, wheel), libraries)
    locker = Locker(runs, lock or project.cached_lock, check)
    generate.write_module(project.workspace)
    tried_targets = set[str | None]()
    while True:
        generate.write_build_file(source.workspace, wheel, additions)
        plan = plan_for(project, wheel, depth_above(needs))
        replaced = locker.replaced
        found = locker.build(plan, group)
        if locker.replaced > replaced and wheel != first:
            wheel = first  # Every later command starts there, so the new pins must serve it too.
        elif any(each.round.wants_torch for each in found) and "torch" not in wheel.labels:
            wheel = replace(wheel, labels=["torch", *wheel.labels])
        elif conda := sorted({spec for each in found for spec in each.round.wants_conda}):
            wheel = replace(wheel, conda=wheel.conda + conda)
        elif any(each.round.is_not_pure for each in found):
            wheel = replace(wheel, pure=False)
        elif (target := _target_of(project, found, tried_targets)) != wheel.stable_torch:
            tried_targets.add(wheel.stable_torch)
            wheel = replace(wheel, stable_torch=target)
        else:
            return Prepared(_with_a_usable_version(project, plan, found), wheel, found)


def _target_of(project: Project, found: list[RoundOutput], tried: set[str | None]) -> str | None:
    """Return the stable ABI that every cell has compiled for, unless it has been refuted before."""
    targets = {each.round.stable_torch for each in found}
    target = targets.pop() if len(targets) == 1 else None
    return None if target in tried else _usable_target(project, target)


def _with_a_usable_version(project: Project, plan: Plan, found: list[RoundOutput]) -> Plan:
    """Leave the default label out if the package could not be imported with it."""
    modules = [each.round.refuses_a_label for each in found if each.round.refuses_a_label]
    if not modules or project.settings.local_version != Settings().local_version:
        return plan
    project.store.report(f"note: the wheel gets no label, since {modules[0]} would refuse one.")
    check_projects(plan.cells, local_version="")
    return replace(plan, has_label=False)


def _warn_of_unlocked(project: Project, plan: Plan, libraries: list[str]) -> None:
    catalog = project.catalog
    for config in (catalog.configs[name] for name in plan.archs):
        for name in filter(config.libraries.__contains__, libraries):
            if (sdk := config.libraries[name]["sdk"]) not in [config.name, *catalog.locked_sdks]:
                project.store.report(
                    f"warning: the project mentions {name}, which its {config.name} build will "
                    f"not find. To add it, run `pytools lock --refresh={sdk}`."
                )
