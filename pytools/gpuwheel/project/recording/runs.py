"""Run Bazel for the steps that come before the wheels, and read what the projects' builds found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.actions.pep517.round import Round
from gpuwheel.bazel.events import Events
from gpuwheel.bazel.execution_log import Counts
from gpuwheel.bazel.launch import Bazel
from gpuwheel.project.build import build_group, error_for
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project


@dataclass(frozen=True)
class RoundOutput:
    round: Round
    #: A tar of the files of its units.
    blobs: Path


@dataclass
class Runs:
    #: These two are replaced whenever something new has been locked.
    project: Project
    bazel: Bazel
    flags: Sequence[str]
    counts: Counts = field(default_factory=Counts)
    #: The plan whose build has failed, if one has.
    failed: Plan | None = None

    def build(self, plan: Plan, group: str) -> list[RoundOutput]:
        files = dict.fromkeys(file for _, file in self.events(plan, group).reports)
        return [RoundOutput(Round.read(file), file.with_suffix(".tar")) for file in files]

    def events(self, plan: Plan, group: str) -> Events:
        settings, report = self.project.settings, self.project.store.report
        code, events, counts = build_group(self.bazel, plan, settings, group, self.flags, report)
        self.counts += counts
        # With `keep_going`, the cells that failed here fail again, and are then reported.
        if code and not (settings.keep_going and (events.reports or not self.project.source)):
            self.failed = plan
            raise error_for(events.failures)
        return events
