"""Pin all that a project needs, for `pytools lock`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace

from gpuwheel.bazel.events import INSPECTIONS
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog import build_inputs
from gpuwheel.catalog.lock import read_lock, write_lock
from gpuwheel.catalog.release import declared_mismatch
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.fetch import resolve
from gpuwheel.project import names
from gpuwheel.project.existing.prepare import prepare
from gpuwheel.project.lock_entries import entries_to_lock
from gpuwheel.project.plan import NoCellError, supported_configs
from gpuwheel.project.planning import own_builds
from gpuwheel.project.project import Project
from gpuwheel.project.recording.requirements import Locker
from gpuwheel.project.recording.rounds import record_deps
from gpuwheel.project.runs import Runs
from gpuwheel.project.wheel_targets import find_wheels
from gpuwheel.project.workspace import own_folders


def lock_project(
    project: Project, patterns: Sequence[str], upstreams: Sequence[str], refresh: Sequence[str]
) -> list[str]:
    """Pin what no lock holds and what `refresh` names, and return the entries' names."""
    sdks = lock_sdks(project, upstreams, refresh)
    if not (project.source or _may_need_more(project, patterns)):
        return sdks
    before = read_lock(project.own_lock)
    with without_stale_inputs(project, refresh):
        requirements: dict[str, set[str]] = {}
        for row in project.rows_to_lock():
            _lock_build_inputs(row.reloaded(), patterns, requirements)
    after = read_lock(project.own_lock)
    return sdks + [entry for entry, pins in after.items() if before.get(entry) != pins]


def lock_sdks(project: Project, upstreams: Sequence[str], refresh: Sequence[str]) -> list[str]:
    """Pin all that can be known with no run of a project's build."""
    for config in project.catalog.configs.values():
        if fault := declared_mismatch(config):
            raise UsageError(fault)
    wholes = [name for name in refresh if build_inputs.whole_torch_of(name)]
    others = [name for name in refresh if name not in (*build_inputs.KINDS, *wholes)]
    sdks = entries_to_lock(project, upstreams, others)
    if sdks:
        resolve.lock(project.store, project.own_lock, sdks)
    for entry in wholes:
        _lock_named_whole_torch(project.reloaded(), entry)
    return sdks + wholes


@contextmanager
def without_stale_inputs(project: Project, refresh: Sequence[str]) -> Iterator[None]:
    """Drop the build inputs that are to be pinned again, and bring them back after a failure."""
    kinds = set(build_inputs.KINDS)
    # Those in the cache would otherwise stand in for the project's own.
    paths = filter(None, [project.catalog.project_lock, project.catalog.cached_lock])
    old = {path: read_lock(path) for path in paths if path.exists()}
    try:
        for path, lock in old.items():
            stale = kinds if path != project.own_lock else kinds & set(refresh)
            if stale:
                write_lock(path, {e: pins for e, pins in lock.items() if e.split()[0] not in stale})
        yield
    except BaseException:
        for path, lock in old.items():
            # A wheelhouse keeps what its other packages have got.
            write_lock(path, lock | read_lock(path) if project.owner else lock)
        raise


def _lock_named_whole_torch(project: Project, entry: str) -> None:
    """Pin a whole torch that no inspection need have asked for, since those compile nothing."""
    python, build, _ = build_inputs.whole_torch_of(entry) or ("", "", "")
    if python not in project.catalog.pythons:
        raise unknown("Python", python, project.catalog.pythons)
    if build not in project.catalog.torches:
        raise unknown("torch", build, project.catalog.torches)
    project.store.report(f"{entry}: resolving")
    resolve.lock_whole_torch(project.store, project.own_lock, entry, afresh=True)


def _may_need_more(project: Project, patterns: Sequence[str]) -> bool:
    """Return whether the targets may have source wheels or bundles, which need Bazel to lock.

    Most projects can be locked without starting Bazel. A macro's wheels must be named.
    """
    if any(not pattern.endswith(":all") for pattern in patterns):
        return True
    return bool(patterns) and any(
        re.search(rb"(source_wheel|wheel_bundle)\(", (folder / name).read_bytes())
        for folder, names in own_folders(project.workspace, project.workspace)
        for name in names
        if name in ("BUILD", "BUILD.bazel")
    )


def _lock_build_inputs(
    project: Project, patterns: Sequence[str], requirements: dict[str, set[str]]
) -> None:
    bazel = project.bazel()
    if project.source:
        with _unless_skipped(project):
            prepare(Runs(project, bazel, requirements=requirements), INSPECTIONS, project.own_lock)
        return
    targets = find_wheels(bazel, patterns, project.settings.out, with_dependencies=True)
    torches = [entry for target in targets for entry in _torch_entries(project, target)]
    if lacking := [entry for entry in dict.fromkeys(torches) if entry not in project.catalog.lock]:
        resolve.lock(project.store, project.own_lock, lacking)
        project = project.reloaded()
    runs = Runs(project, bazel.with_catalog(project.catalog), requirements=requirements)
    locker = Locker(runs, project.own_lock)
    for target in filter(lambda target: target.from_source, targets):
        for request in _requests(project, target, targets):
            with _unless_skipped(project):
                plan = request.plan_targets([target])
                # Its inspection needs them whole. As one action each, a stop would lose all.
                with (
                    own_builds(runs, plan, verbose=False) if target.depth else nullcontext() as kept
                ):
                    if kept:
                        record_deps(runs, plan, kept)
                    for found in locker.build(plan, INSPECTIONS):
                        if found.round.wants_torch:
                            found.round.check_ready()


def _unless_skipped(project: Project) -> AbstractContextManager[None]:
    """Pass over a row with no cell that can exist, as a build does."""
    return suppress(NoCellError) if project.settings.row else nullcontext()


def _configs_of(project: Project, target: WheelTarget) -> list[str]:
    supported = supported_configs(target, project.catalog)
    asked = [names.config_name(word, project.catalog) for word in project.settings.config]
    return [name for name in asked if name in supported] if asked else list(supported[:1])


def _torch_entries(project: Project, target: WheelTarget) -> Iterator[str]:
    """Yield the lock entries of a bundle's torch, to hold and to inspect its wheels with."""
    for word in (project.settings.torch or [target.torch]) if target.torch else []:
        release = names.parse_torch(word, project.catalog)
        for name in _configs_of(project, target):
            build = project.catalog.configs[name].torch_build(release)
            yield from (f"torch-{release}", f"torch-{build}", f"torch=={build}")


def _requests(
    project: Project, target: WheelTarget, targets: Sequence[WheelTarget]
) -> Iterator[Project]:
    """Yield the project with settings for the wheel's cells, or those of wheels that need it."""
    supported = supported_configs(target, project.catalog)
    users = [each for each in targets if target.label in each.needs]
    configs = [
        name if name in supported else supported[0]
        for user in users or [target]
        for name in _configs_of(project, user)
    ]
    if target.uses_torch and users:
        fits = [name for name in configs if not project.catalog.configs[name].bundles_cpu_torch]
        configs = [name if name in fits else supported[0] for name in configs]
    settings = project.settings
    torch = settings.torch or tuple(user.torch for user in users if user.torch)
    # A pure wheel is inspected for just the first Python of a request, which may be any.
    one_by_one = settings.python and not target.has_extensions
    for pythons in [(word,) for word in settings.python] if one_by_one else [settings.python]:
        if configs:
            own = replace(settings, config=tuple(configs), python=pythons, torch=torch)
            yield replace(project, settings=own)
