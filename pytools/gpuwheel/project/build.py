"""Run a plan in one Bazel invocation, and deliver its wheels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from gpuwheel.bazel.events import BUNDLES, WHEELS, BuiltWheel, Events, read_events
from gpuwheel.bazel.execution_log import Counts, count_actions
from gpuwheel.bazel.launch import Bazel
from gpuwheel.bazel.remote import NO_REMOTE_FLAGS
from gpuwheel.bazel.remote_trouble import RemoteTrouble
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import Report
from gpuwheel.common.errors import (
    BuildError,
    FetchError,
    GpuwheelError,
    UsageError,
    VerificationError,
)
from gpuwheel.common.paths import scratch_dir
from gpuwheel.project.axes import bazel_flags
from gpuwheel.project.deliver import Delivered, DeliveredBundle, deliver, deliver_bundles
from gpuwheel.project.existing.source import left_out_hints
from gpuwheel.project.plan import Cell, Plan
from gpuwheel.project.settings.model import Settings

NO_CACHE_FLAGS = ("--disk_cache=", "--noremote_accept_cached")


@dataclass(frozen=True)
class Outcome:
    wheels: list[Delivered] = field(default_factory=list)
    bundles: list[DeliveredBundle] = field(default_factory=list)
    failed: list[Cell] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    error: GpuwheelError | None = None

    @property
    def every_wheel(self) -> list[Delivered]:
        return self.wheels + [wheel for bundle in self.bundles for wheel in bundle.wheels]


def check_extra_flags(flags: Sequence[str], catalog: Catalog) -> None:
    """Refuse Bazel flags that set the matrix, since the plan would not know of them."""
    for flag in flags:
        if flag.startswith("--@gpuwheel//") or flag.removeprefix("--config=") in catalog.configs:
            raise UsageError(
                f"{flag} cannot follow `--`. Use the option of `pytools build` for it."
            )


def build(
    bazel: Bazel, plan: Plan, settings: Settings, extra_flags: Sequence[str], report: Report
) -> Outcome:
    groups = f"{WHEELS},{BUNDLES}"
    code, events, counts = build_group(bazel, plan, settings, groups, extra_flags, report)
    outcome = Outcome(counts=counts)
    if code:
        failed = [lacking for cell in plan.cells for lacking in _not_built(cell, events)]
        outcome = replace(outcome, failed=failed, error=error_for(events.failures))
    if code and not settings.keep_going:
        return outcome
    wheels = deliver(events.wheels, settings.out)
    return replace(outcome, wheels=wheels, bundles=deliver_bundles(events.bundles, settings.out))


def fetch(bazel: Bazel, plan: Plan, settings: Settings, extra_flags: Sequence[str]) -> None:
    """Fetch exactly what the build would, by running only Bazel's analysis."""
    records = any(cell.target.projects_to_record for cell in plan.cells)
    # Recorded compiles need it, and are not known yet.
    more = ["@gpuwheel//toolchains/python:shared"] if records else []
    if _run(bazel, plan, settings, *extra_flags, *NO_REMOTE_FLAGS, "--nobuild", *more):
        raise BuildError("Bazel cannot analyse the build, for the reason above.")


def build_group(
    bazel: Bazel, plan: Plan, settings: Settings, group: str, flags: Sequence[str], report: Report
) -> tuple[int, Events, Counts]:
    """Build an output group, and retry without the remote servers if they cause a failure."""
    extra_flags = [f"--output_groups={group}", *flags]
    remote = settings.remote
    trouble = RemoteTrouble(report)
    run = partial(_build_once, bazel, plan, settings)
    local_flags = [*extra_flags, *(NO_REMOTE_FLAGS if remote else ())]
    if remote and trouble.answers(remote):
        code, events, counts = run(extra_flags, trouble)
        if trouble.explains(code):
            code, events, more = run(local_flags)
            counts += more
    else:
        code, events, counts = run(local_flags)
    for hint in left_out_hints(bazel.workspace, events.output) if events.output else []:
        report(f"warning: {hint}")
    return code, events, counts


def _build_once(
    bazel: Bazel,
    plan: Plan,
    settings: Settings,
    flags: Sequence[str],
    trouble: RemoteTrouble | None = None,
) -> tuple[int, Events, Counts]:
    # Bazel 8 cannot write its events to a path with accents.
    with scratch_dir(needs_ascii=True) as scratch:
        records = [
            f"--build_event_json_file={scratch / 'events'}",
            # Bazel would put every file that the events name into the remote cache.
            "--nobuild_event_json_file_path_conversion",
            f"--execution_log_compact_file={scratch / 'log'}",
        ]
        try:
            code = _run(bazel, plan, settings, *flags, *records, trouble=trouble)
        except FetchError:
            # Bazel has stopped at the first that is missing. This raises an error that lists all.
            if settings.offline and not settings.keep_going:
                silent = ["--ui_event_filters=-error,-warning,-stderr", "--nobuild", "--keep_going"]
                _run(bazel, plan, settings, *flags, *silent)
            raise
        return code, read_events(scratch / "events"), count_actions(scratch / "log")


def _run(
    bazel: Bazel, plan: Plan, settings: Settings, *flags: str, trouble: RemoteTrouble | None = None
) -> int:
    code, _ = bazel.run(
        "build",
        *bazel_flags(plan.axes, settings),
        # Write nothing into the project but its wheels.
        "--experimental_convenience_symlinks=ignore",
        "--show_result=0",
        # Our progress line follows Bazel's, which would otherwise come every ten seconds.
        f"--progress_report_interval={1 if bazel.quiet else 10}",
        # The rules print the cells that they skip, and `pytools` has done so already.
        "--ui_event_filters=-debug",
        *flags,
        "--",
        *plan.labels,
        trouble=trouble,
    )
    return code


def _not_built(cell: Cell, events: Events) -> list[Cell]:
    """Return the cell if it was not built, or for a bundle a cell for each wheel it lacks."""
    if not cell.target.is_bundle:
        return [] if any(_is_wheel_of(cell, wheel) for wheel in events.wheels) else [cell]
    for built in events.bundles:
        if cell.is_of(built.bundle):
            lacking = [member for member in built.bundle.members if member not in built.members]
            return [replace(cell, target=replace(cell.target, label=m.target)) for m in lacking]
    return [cell]


def _is_wheel_of(cell: Cell, wheel: BuiltWheel) -> bool:
    """Return whether the wheel is the cell's. One that lacks an axis fits every value of it."""
    return (
        wheel.target == cell.target.label
        and wheel.config in (None, cell.config)
        and wheel.python == (cell.python.name if cell.one_python and wheel.config else None)
        and wheel.torch in (None, cell.torch)
    )


def error_for(failures: set[int]) -> GpuwheelError:
    if VerificationError.exit_code in failures:
        return VerificationError("a wheel failed verification, for the reason above.")
    if UsageError.exit_code in failures:
        return UsageError(
            "a wheel's metadata, attributes or source are not valid, for the reason above."
        )
    if FetchError.exit_code in failures:
        return FetchError("something is not locked, as it says above.")
    # Our own steps have given their hint.
    hint = "" if failures else "\n  --verbose shows all of Bazel's output."
    return BuildError(f"the build failed, for the reason above.{hint}")
