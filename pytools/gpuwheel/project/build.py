"""Build the wheels of a plan, and deliver them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gpuwheel.actions.wheel.collect import BuiltWheel
from gpuwheel.bazel.events import BUNDLES, TORCHES, WHEELS, BuiltBundle, Events
from gpuwheel.bazel.execution_log import Counts
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.errors import GpuwheelError, UsageError
from gpuwheel.project.cell import Cell
from gpuwheel.project.deliver import (
    Delivered,
    DeliveredBundle,
    deliver,
    deliver_bundles,
    deliver_symbols,
)
from gpuwheel.project.plan import Plan
from gpuwheel.project.runs import Runs, error_for
from gpuwheel.project.settings.model import Settings


@dataclass(frozen=True)
class Outcome:
    wheels: list[Delivered] = field(default_factory=list)
    bundles: list[DeliveredBundle] = field(default_factory=list)
    failed: list[Cell] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    error: GpuwheelError | None = None
    #: In a wheelhouse, why each cell has failed.
    reasons: dict[Cell, str] = field(default_factory=dict)
    #: What is still to be delivered.
    built: list[BuiltWheel] = field(default_factory=list)
    built_bundles: list[BuiltBundle] = field(default_factory=list)

    @property
    def every_wheel(self) -> list[Delivered]:
        return self.wheels + [wheel for bundle in self.bundles for wheel in bundle.wheels]

    def followed_by(self, later: "Outcome") -> "Outcome":
        """Join two outcomes that are still to be delivered. The later counts include the first."""
        return replace(
            later,
            failed=self.failed + later.failed,
            error=self.error or later.error,
            built=self.built + later.built,
            built_bundles=self.built_bundles + later.built_bundles,
        )


def check_extra_flags(flags: Sequence[str], catalog: Catalog) -> None:
    """Refuse Bazel flags that set the matrix, since the plan would not know of them."""
    for flag in flags:
        if flag.startswith("--@gpuwheel//") or flag.removeprefix("--config=") in catalog.configs:
            raise UsageError(
                f"{flag} cannot follow `--`. Use the option of `pytools build` for it."
            )


def build(runs: Runs, plan: Plan) -> Outcome:
    """Build the wheels, and leave them where Bazel has put them."""
    code, events = runs.build(plan, f"{WHEELS},{TORCHES},{BUNDLES}")
    outcome = Outcome(counts=runs.counts, built=events.wheels, built_bundles=events.bundles)
    if code:
        failed = [lacking for cell in plan.cells for lacking in _not_built(cell, events)]
        outcome = replace(outcome, failed=failed, error=error_for(events))
    return outcome


def delivered(outcome: Outcome, settings: Settings) -> Outcome:
    if outcome.error and not settings.keep_going:
        return outcome
    wheels = deliver(outcome.built, settings.out)
    bundles = deliver_bundles(outcome.built_bundles, settings.out)
    outcome = replace(outcome, wheels=wheels, bundles=bundles, built=[], built_bundles=[])
    if folder := settings.debug_symbols:
        deliver_symbols([each.wheel for each in outcome.every_wheel], folder)
    return outcome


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
        and wheel.platform in (None, cell.platform)
    )
