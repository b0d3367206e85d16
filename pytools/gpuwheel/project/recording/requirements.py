"""Lock what the builds of source wheels turn out to require."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.actions.pep517.round import Round
from gpuwheel.catalog import build_inputs
from gpuwheel.catalog.lock import read_lock
from gpuwheel.common.errors import FetchError
from gpuwheel.project.plan import Plan
from gpuwheel.project.runs import RoundOutput, Runs


@dataclass
class Locker:
    """Builds an output group, locks what was missing, and repeats until nothing is.

    Each run may show more requirements, since setup.py cannot run without the first.
    """

    runs: Runs
    #: The lock to add to.
    lock: Path
    #: It sees the requirements before they are locked, and may raise.
    check: Callable[[Sequence[str]], None] = lambda _: None
    #: Each entry that has been locked here -> what it was locked for.
    locked: dict[str, list[str]] = field(default_factory=dict)
    #: How many of them had pins before, which earlier runs may have relied on.
    replaced: int = 0

    def build(self, plan: Plan, group: str) -> list[RoundOutput]:
        while True:
            found = self.runs.rounds(plan, group)
            rounds = [each.round for each in found]
            self.check([text for each in rounds for text in each.requires])
            if not any([self._lock_what_lacks(rounds), self.lock_whole_torches(rounds)]):
                return found

    def lock_whole_torches(self, rounds: list[Round]) -> bool:
        """Lock the whole torch for each round that needs it, and return whether any does."""
        asking = {
            build_inputs.whole_torch_entry(
                found.label, found.python, found.torch, found.platform
            ): found
            for found in rounds
            if found.asks_whole_torch and found.torch
        }
        for entry, found in asking.items():
            from gpuwheel.fetch import resolve  # slow to import

            project = self.runs.project
            if entry in project.catalog.lock:  # It would be asked for again and again.
                raise FetchError(f"the build did not get the locked '{entry}'.")
            name = (project.package or project.given.name) if project.source else found.label
            project.store.report(
                f"{name}: its build asks for {found.asks_whole_torch}, so locking the whole torch "
                f"{found.torch} for Python {found.python}"
            )
            resolve.lock_whole_torch(project.store, self.lock, entry)
            self.runs.reload()
        return bool(asking)

    def _lock_what_lacks(self, rounds: list[Round]) -> bool:
        wanted: dict[str, list[str]] = {}
        lacking = set()
        for found in rounds:
            entry = build_inputs.requirements_entry(found.label, found.python, found.platform)
            known = self.runs.requirements.setdefault(entry, set())
            known.update(found.requires)
            wanted[entry] = sorted(known)
            if found.missing:
                lacking.add(entry)
            if found.missing_conda:
                entry = build_inputs.conda_entry(found.missing_conda, found.config, found.platform)
                wanted[entry] = found.missing_conda
                lacking.add(entry)
        new = {entry: wanted[entry] for entry in sorted(lacking)}
        if new:
            self._check(new)
            from gpuwheel.fetch import resolve  # slow to import

            pinned = self.runs.project.catalog.lock
            self.replaced += sum(entry in pinned for entry in new.keys() - self.locked)
            resolve.lock_build_inputs(self.runs.project.store, self.lock, new)
            self.locked |= new
            self.runs.reload()
        return bool(new)

    def _check(self, new: dict[str, list[str]]) -> None:
        own = self.runs.project.catalog.project_lock
        for entry, texts in new.items():
            if own != self.lock and entry in read_lock(own):
                is_listed = self.runs.project.owner
                rest = (
                    "` with the same arguments"
                    if is_listed
                    else f" {own.parent}` with the same options"
                )
                raise FetchError(
                    f"the build requires {', '.join(texts)}, and {own} pins other packages.\n"
                    f"  Run `pytools lock{rest}."
                )
            if self.locked.get(entry) == texts:
                raise FetchError(
                    f"the index's wheels do not meet the build's requirements: {', '.join(texts)}."
                )
