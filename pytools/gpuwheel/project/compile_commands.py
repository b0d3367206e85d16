"""Write compile_commands.json from the commands of rules/editor.bzl, or from recorded ones."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpuwheel.bazel.events import COMMANDS
from gpuwheel.common.files import write_text
from gpuwheel.common.words import counted
from gpuwheel.project.existing.mentions import LeftOut
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project
from gpuwheel.project.recording.editor import Editor
from gpuwheel.project.runs import RoundOutput, Runs

_PATH = re.compile(r"%\{execroot\}/(.*)")


def write_compile_commands(runs: Runs, plan: Plan, found: list[RoundOutput]) -> None:
    """Write compile_commands.json, with one command for each file, as clangd reads no second."""
    project, report = runs.project, runs.project.store.report
    events = runs.events(plan, COMMANDS)
    rules = [json.loads(path.read_bytes()) for _, path in events.reports]
    configs = list(dict.fromkeys([*plan.axes.configs, *(rule["config"] for rule in rules)]))
    entries: dict[str, dict[str, object]] = {}
    for rule in sorted(rules, key=lambda rule: configs.index(rule["config"])):
        for arguments in _commands(rule, found, project, events.root):
            entry: dict[str, object] = {
                "directory": str(project.folder),
                "file": arguments[-1],
                "arguments": arguments,
            }
            entries.setdefault(arguments[-1], entry)
    if not entries:
        report("warning: wrote no compile_commands.json, since no compile is known here.")
        return
    is_archive = project.source and project.source.is_archive
    path = (Path.cwd() if is_archive else project.folder) / "compile_commands.json"
    write_text(path, json.dumps([entries[file] for file in sorted(entries)], indent=2) + "\n")
    report(f"Wrote {path}, for {counted(len(entries), 'file')}.")


def _commands(
    rule: dict[str, Any], found: list[RoundOutput], project: Project, execroot: Path
) -> Iterator[list[str]]:
    def located(words: list[str]) -> list[str]:
        return [_PATH.sub(lambda m: str(_locate(m[1], project, execroot)), word) for word in words]

    yield from map(located, rule.get("commands", []))
    for each in found:
        if project.source and each.round.cell == rule.get("cell"):
            copies = project.workspace.with_name("editor") / each.round.config
            shutil.rmtree(copies, ignore_errors=True)
            lists = {name: located(rule[name]) for name in ("flags", "device", "torch")}
            editor = Editor(**lists, top=Path(LeftOut.read(project.workspace).top), copies=copies)
            units = [unit for unit in each.round.units if not unit.is_attempt]
            yield from editor.commands(units, each.blobs)


def _locate(path: str, project: Project, execroot: Path) -> Path:
    """Return the absolute form of a path in Bazel's execution root."""
    # The next build may take a link out of the execution root, so links are resolved now.
    if path.startswith(("bazel-out/", "external/")):
        return (execroot / path).resolve()
    return project.workspace / path
