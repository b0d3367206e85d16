"""Write compile_commands.json from the commands of rules/editor.bzl."""

import json
import re
from pathlib import Path

from gpuwheel.bazel.events import COMMANDS
from gpuwheel.files import write_text
from gpuwheel.project.plan import Plan
from gpuwheel.project.project import Project
from gpuwheel.project.recording.runs import Found, Runs
from gpuwheel.words import counted

_PATH = re.compile(r"%\{execroot\}/(.*)")
# The copy of a project with no BUILD file; see existing/generate.py.
_COPY = re.compile(r"cells/[^/]+/?(.*)")


def write_compile_commands(runs: Runs, plan: Plan, found: list[Found]) -> None:
    """One command for each file, since clangd reads no second."""
    project, report = runs.project, runs.project.store.report
    events = runs.events(plan, COMMANDS)
    rules = [json.loads(path.read_bytes()) for _, path in events.reports]
    configs = list(dict.fromkeys([*plan.axes.configs, *(rule["config"] for rule in rules)]))
    folder = project.source.folder if project.source else project.workspace

    def located(argument: str) -> str:
        return _PATH.sub(lambda match: str(_locate(match[1], project, events.root)), argument)

    entries: dict[str, dict[str, object]] = {}
    for rule in sorted(rules, key=lambda rule: configs.index(rule["config"])):
        for arguments in rule["commands"]:
            *options, file = map(located, arguments)
            entry = {"directory": str(folder), "file": file, "arguments": [*options, file]}
            entries.setdefault(file, dict(entry))
    if not entries:
        report("warning: wrote no compile_commands.json, since our rules compile no file here.")
        return
    is_archive = project.source and project.source.is_archive
    path = (Path.cwd() if is_archive else folder) / "compile_commands.json"
    write_text(path, json.dumps([entries[file] for file in sorted(entries)], indent=2) + "\n")
    report(f"Wrote {path}, for {counted(len(entries), 'file')}.")


def _locate(path: str, project: Project, execroot: Path) -> Path:
    """The next build may take a link out of the execution root, so this follows them."""
    if path.startswith(("bazel-out/", "external/")):
        return (execroot / path).resolve()
    copied = _COPY.fullmatch(path)
    if project.source and copied and (own := project.source.folder / copied[1]).exists():
        return own
    return project.workspace / path
