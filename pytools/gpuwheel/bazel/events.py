"""Read the outputs and failures of a build from its build events."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from gpuwheel.actions.wheel.collect import BuiltWheel
from gpuwheel.actions.wheel.manifest import Bundle, Member
from gpuwheel.bazel.json_output import json_lines
from gpuwheel.common.platforms import HOST
from gpuwheel.common.records import read_record

WHEELS = "gpuwheel_cells"
#: The torches that those were built against, if they are not locked ones.
TORCHES = "gpuwheel_torches"
BUNDLES = "gpuwheel_bundles"
INSPECTIONS = "gpuwheel_inspections"
_ROUND = "gpuwheel_round"
#: The objects of the recorded compiles, with their results.
OBJECTS = f"{_ROUND}_objects"
COMMANDS = "gpuwheel_commands"

# Our own steps, whose exit codes are those of `pytools`.
_STEPS = (
    "SourceAssemble",
    "SourceCompile",
    "SourceCompileOrReuse",
    "SourceRead",
    "TorchUnpack",
    "WheelFinish",
    "WheelRepack",
)


@dataclass(frozen=True)
class BuiltBundle:
    bundle: Bundle
    #: Bazel's execution root.
    root: Path
    #: Those that are prebuilt, or that this build has made.
    members: list[Member]

    def describe(self, member: Member, file: Path) -> BuiltWheel:
        if member.report:
            return BuiltWheel.read(self.root / member.report, member.target)
        platform = None if file.name.endswith("-any.whl") else HOST
        return BuiltWheel(file, member.target, None, None, None, [], platform)


@dataclass(frozen=True)
class Events:
    #: Bazel's execution root.
    root: Path
    #: The JSON files of the wheels, rounds or commands that were built, each after its target.
    reports: list[tuple[str, Path]]
    bundles: list[BuiltBundle]
    #: The exit codes of our own steps that failed.
    failures: set[int]
    #: What those steps printed.
    output: str = ""

    @property
    def wheels(self) -> list[BuiltWheel]:
        return [BuiltWheel.read(report, target) for target, report in self.reports]


def round_group(depth: int, number: int) -> str:
    """Return the output group of one round, for the source wheels at one depth of their `deps`."""
    return f"{_ROUND}_{depth}_{number}"


def read_events(path: Path) -> Events:
    events = list(_whole_events(path))
    file_sets = {
        e["id"]["namedSet"]["id"]: e["namedSetOfFiles"] for e in events if "namedSet" in e["id"]
    }
    roots = (e["workspaceInfo"]["localExecRoot"] for e in events if "workspaceInfo" in e)
    root = Path(next(roots, ""))
    reports, bundles = [], []
    for event in events:
        for group in event.get("completed", {}).get("outputGroup", []):
            names = sorted(set(_files(group, file_sets)))
            target = event["id"]["targetCompleted"]["label"]
            if group["name"].startswith((WHEELS, INSPECTIONS, _ROUND)):
                reports += [(target, root / name) for name in names if name.endswith(".json")]
            elif group["name"] == TORCHES:  # Their reports name their own targets.
                reports += [("", root / name) for name in names if name.endswith(".json")]
            elif group["name"] == COMMANDS:
                reports += [(target, root / name) for name in names if name.endswith(".commands")]
            elif group["name"] == BUNDLES:
                bundles += [_built_bundle(n, names, root) for n in names if n.endswith(".bundle")]
    actions = [event.get("action", {}) for event in events]
    failed = [each for each in actions if each.get("type") in _STEPS and not each.get("success")]
    failures = {
        each.get("failureDetail", {}).get("spawn", {}).get("spawnExitCode", 1) for each in failed
    }
    return Events(root, reports, bundles, failures, "".join(map(_printed, failed)))


def _printed(action: dict[str, Any]) -> str:
    path = Path(unquote(urlsplit(action.get("stderr", {}).get("uri", "")).path))
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def _whole_events(path: Path) -> Iterator[Any]:
    """Yield the events up to the first that is cut short."""
    # A kill or a full disk cuts the file anywhere. Bazel then fails, so the build does too.
    with suppress(FileNotFoundError, json.JSONDecodeError):
        yield from json_lines(path.read_text(encoding="utf-8", errors="replace"))


def _files(holder: dict[str, Any], file_sets: dict[str, Any]) -> Iterator[str]:
    for file in holder.get("files", []):
        yield "/".join([*file.get("pathPrefix", []), file["name"]])
    for child in holder.get("fileSets", []):
        yield from _files(file_sets[child["id"]], file_sets)


def _built_bundle(request: str, built: list[str], root: Path) -> BuiltBundle:
    """Read a bundle, with only the members that are prebuilt or that this build has made."""
    # A wheel that has failed may have left the files of an earlier build.
    bundle = read_record(Bundle, root / request)
    # The next run of Bazel may take the link to a prebuilt wheel out of the execution root.
    members = [replace(m, folder=str((root / m.folder).resolve())) for m in bundle.members]
    bundle = replace(bundle, members=members)
    return BuiltBundle(bundle, root, [m for m in bundle.members if m.report in (None, *built)])
