"""Read the projects of source wheels, and lock what their builds turn out to require."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.bazel.events import READINGS
from gpuwheel.bazel.launch import Bazel
from gpuwheel.errors import FetchError
from gpuwheel.project.build import build_reports
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project
from gpuwheel.sdk import build_inputs
from gpuwheel.sdk.lock import read_lock
from gpuwheel.source.reading import Reading


@dataclass(frozen=True)
class Found:
    label: str
    reading: Reading
    #: A tar of the sources and headers of its extensions.
    native_files: Path


@dataclass
class Reader:
    """Each round may show more requirements, since setup.py cannot run without the first."""

    project: Project
    bazel: Bazel
    flags: Sequence[str]
    #: The lock to add to.
    lock: Path
    #: Each entry that has been locked here -> what it was locked for.
    locked: dict[str, list[str]] = field(default_factory=dict)

    def read(self, plan: Plan) -> list[Found]:
        while True:
            settings, report = self.project.settings, self.project.store.report
            files = build_reports(self.bazel, plan, settings, READINGS, self.flags, report).reports
            found = [Found(label, Reading.read(f), f.with_suffix(".tar")) for label, f in files]
            if not self._lock_what_lacks(found):
                return found

    def _lock_what_lacks(self, found: list[Found]) -> bool:
        wanted: dict[str, list[str]] = {}
        lacking = set()
        for each in found:
            reading = each.reading
            entry = build_inputs.requirements_entry(each.label, reading.python)
            known = wanted.get(entry) or self.locked.get(entry, [])
            wanted[entry] = sorted({*known, *reading.requires})
            if reading.missing:
                lacking.add(entry)
            if reading.missing_conda:
                entry = build_inputs.conda_entry(reading.missing_conda)
                wanted[entry] = reading.missing_conda
                lacking.add(entry)
        new = {entry: wanted[entry] for entry in sorted(lacking)}
        if new:
            self._check(new)
            from gpuwheel.sdk import resolve  # slow to import

            resolve.lock_build_inputs(self.project.store, self.lock, new)
            self.locked |= new
            self.project = self.project.reloaded()
            self.bazel = self.bazel.seeing(self.project.catalog)
        return bool(new)

    def _check(self, new: dict[str, list[str]]) -> None:
        own = self.project.catalog.locks[-1]
        for entry, texts in new.items():
            if own != self.lock and entry in read_lock(own):
                raise FetchError(
                    f"the build requires {', '.join(texts)}, and {own} pins other packages.\n"
                    f"  Run `pytools lock {own.parent}` with the same options."
                )
            if self.locked.get(entry) == texts:
                raise FetchError(f"the index's wheels of {', '.join(texts)} do not meet them.")
