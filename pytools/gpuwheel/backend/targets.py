"""Read what the BUILD files say of a wheel target."""

from dataclasses import dataclass
from pathlib import Path

from gpuwheel.backend.command import Pytools
from gpuwheel.bazel.json_output import json_lines
from gpuwheel.bazel.project_files import label_path
from gpuwheel.bazel.query import names_a_built_torch


@dataclass(frozen=True)
class Target:
    label: str
    workspace: Path
    #: None for a repacked wheel.
    pyproject: Path | None
    version: str | None
    version_file: Path | None
    strip_prefixes: list[str]
    #: The project's files that its build reads, under any config.
    sources: list[Path]
    #: Whether it, or a wheel that it holds, has a `torch`.
    has_built_torch: bool


def describe(pytools: Pytools, label: str) -> Target:
    workspace = pytools.options.workspace
    answer = pytools.bazel(
        "query",
        f'let all = deps("{label}") in $all + buildfiles($all)',
        "--noimplicit_deps",
        "--output=streamed_jsonproto",
        "--proto:output_rule_attrs=built_torch,pyproject,strip_prefixes,version,version_file",
    )
    entries = list(json_lines(answer.decode()))
    attributes = {
        (entry["rule"]["name"], attribute["name"]): attribute
        for entry in entries
        for attribute in entry.get("rule", {}).get("attribute", [])
    }

    def text(name: str) -> str:
        return str(attributes.get((label, name), {}).get("stringValue", ""))

    def path(file: str) -> Path | None:
        if not file.startswith("//"):
            return None
        return label_path(workspace, file)

    files = [path(entry["sourceFile"]["name"]) for entry in entries if "sourceFile" in entry]
    prefixes = attributes.get((f"{label}.payload", "strip_prefixes"), {})
    return Target(
        label=label,
        workspace=workspace,
        pyproject=path(text("pyproject")),
        version=text("version") or None,
        version_file=path(text("version_file")),
        strip_prefixes=prefixes.get("stringListValue", []),
        sources=sorted(file for file in files if file and file.exists()),
        has_built_torch=any(names_a_built_torch(entry.get("rule", {})) for entry in entries),
    )
