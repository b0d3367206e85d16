"""Run `bazel build` for one command, as often as its steps need, and read what each run made."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpuwheel.actions.pep517.round import Round
from gpuwheel.bazel.events import Events, read_events
from gpuwheel.bazel.execution_log import Action, Counts, read_actions
from gpuwheel.bazel.launch import Bazel
from gpuwheel.bazel.remote import NO_REMOTE_FLAGS
from gpuwheel.bazel.remote_trouble import RemoteTrouble
from gpuwheel.common import errors
from gpuwheel.common.paths import scratch_dir
from gpuwheel.common.records import read_record
from gpuwheel.project.axes import bazel_flags
from gpuwheel.project.existing.source import left_out_hints
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project
from gpuwheel.project.timings.history import keep_log

NO_CACHE_FLAGS = ("--disk_cache=", "--noremote_accept_cached")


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
    flags: Sequence[str] = ()
    actions: list[Action] = field(default_factory=list)
    #: A lock entry -> all that the builds of this command have required of it, in any row.
    requirements: dict[str, set[str]] = field(default_factory=dict)
    #: The plan whose build has failed, if one has.
    failed: Plan | None = None

    @property
    def counts(self) -> Counts:
        return Counts.of(self.actions)

    def for_project(self, project: Project) -> "Runs":
        """Return runs for another package or row, whose actions are added to these."""
        runs = Runs(project, self.bazel, self.flags, self.actions, self.requirements)
        runs.reload()
        return runs

    def reload(self) -> None:
        """Read the locks again."""
        self.project = self.project.reloaded()
        self.bazel = self.bazel.with_catalog(self.project.catalog)

    def rounds(self, plan: Plan, group: str) -> list[RoundOutput]:
        files = dict.fromkeys(file for _, file in self.events(plan, group).reports)
        return [RoundOutput(read_record(Round, file), file.with_suffix(".tar")) for file in files]

    def events(self, plan: Plan, group: str) -> Events:
        """Build a step that comes before the wheels, and raise if that ends the command."""
        code, events = self.build(plan, group)
        # With `keep_going`, the cells that failed here fail again, and are then reported.
        goes_on = self.project.settings.keep_going and (events.reports or not self.project.source)
        if code and not goes_on:
            self.failed = plan
            raise error_for(events)
        return events

    def build(self, plan: Plan, group: str) -> tuple[int, Events]:
        """Build an output group, and retry without the remote servers if they cause a failure."""
        remote, report = self.project.settings.remote, self.project.store.report
        flags, trouble = [f"--output_groups={group}", *self.flags], RemoteTrouble(report)
        tried = self._once(plan, flags, trouble) if remote and trouble.answers(remote) else None
        if not tried or trouble.explains(tried[0]):
            tried = self._once(plan, [*flags, *(NO_REMOTE_FLAGS if remote else ())])
        code, events = tried
        folder = self.project.source.workspace if self.project.source else self.bazel.workspace
        for hint in left_out_hints(folder, events.output) if events.output else []:
            report(f"warning: {hint}")
        return code, events

    def fetch(self, plan: Plan) -> None:
        """Fetch exactly what the build would, by running only Bazel's analysis."""
        records = any(cell.target.projects_to_record for cell in plan.cells)
        # Recorded compiles need it, and are not known yet.
        more = ["@gpuwheel//toolchains/python:shared"] if records else []
        if self._run(plan, *self.flags, *NO_REMOTE_FLAGS, "--nobuild", *more):
            raise errors.BuildError("Bazel cannot analyse the build, for the reason above.")

    def _once(
        self, plan: Plan, flags: Sequence[str], trouble: RemoteTrouble | None = None
    ) -> tuple[int, Events]:
        # Bazel 8 cannot write its events to a path with accents.
        with scratch_dir(needs_ascii=True) as scratch:
            records = [
                f"--build_event_json_file={scratch / 'events'}",
                # Bazel would put every file that the events name into the remote cache.
                "--nobuild_event_json_file_path_conversion",
                f"--execution_log_compact_file={scratch / 'log'}",
            ]
            try:
                code = self._run(plan, *flags, *records, trouble=trouble)
            except errors.FetchError:
                # Bazel has stopped at the first that is missing. This raises an error with all.
                if self.project.settings.offline and not self.project.settings.keep_going:
                    silent = "--ui_event_filters=-error,-warning,-stderr"
                    self._run(plan, *flags, silent, "--nobuild", "--keep_going")
                raise
            actions = read_actions(scratch / "log")
            self.actions += actions
            keep_log(self.project.home, scratch / "log", actions)
            return code, read_events(scratch / "events")

    def _run(self, plan: Plan, *flags: str, trouble: RemoteTrouble | None = None) -> int:
        settings = self.project.settings
        if not plan.has_label:
            settings = replace(settings, local_version="")
        ours = [
            *bazel_flags(plan.axes, settings),
            # Write nothing into the project but its wheels.
            "--experimental_convenience_symlinks=ignore",
            "--show_result=0",
            # Our progress line follows Bazel's, which would otherwise come every ten seconds.
            f"--progress_report_interval={1 if self.bazel.quiet else 10}",
            # The rules print the cells that they skip, and `pytools` has done so already.
            "--ui_event_filters=-debug",
        ]
        return self.bazel.run("build", *ours, *flags, "--", *plan.labels, trouble=trouble)[0]


def error_for(events: Events) -> errors.GpuwheelError:
    error = _error_of(events.failures)
    error.above = events.output
    return error


def _error_of(failures: set[int]) -> errors.GpuwheelError:
    if errors.VerificationError.exit_code in failures:
        return errors.VerificationError("a wheel failed verification, for the reason above.")
    if errors.UsageError.exit_code in failures:
        return errors.UsageError(
            "a wheel's metadata, attributes or source are not valid, for the reason above."
        )
    if errors.FetchError.exit_code in failures:
        return errors.FetchError("something is not locked, as it says above.")
    # Our own steps have given their hint.
    hint = "" if failures else "\n  --verbose shows all of Bazel's output."
    return errors.BuildError(f"the build failed, for the reason above.{hint}")
