"""Ask Bazel which wheels a project has. This loads BUILD files, and fetches no toolchain."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuwheel.bazel.json_output import json_lines
from gpuwheel.bazel.launch import Bazel
from gpuwheel.bazel.project_files import label_path
from gpuwheel.common.errors import UsageError

_BUNDLE_RULE = "bundle_matrix"
_RULES = ("wheel_matrix", _BUNDLE_RULE)
_ATTRIBUTES = (
    "abi3,built_torch,configs,pure,pyproject,release,stable_torch,tags,torch,upstream,version,"
    "version_file"
)
# A query matches a list as text, like "[gpu, manual]".
_MANUAL = r"[\[ ]manual[,\]]"

Rule = dict[str, Any]


@dataclass(frozen=True)
class WheelTarget:
    label: str
    #: Empty when it supports every config.
    configs: tuple[str, ...] = ()
    #: The release that it repacks, like triton==3.1.0.
    upstream: str | None = None
    #: Whether it is a source_wheel, which is taken to have extensions unless it is `pure`.
    from_source: bool = False
    #: How many source_wheels it is, holds or is built against, if one of them is not pure.
    projects_to_record: int = 0
    #: The longest chain of source_wheels below its own, as rules/source_build.bzl counts it.
    depth: int = 0
    is_bundle: bool = False
    #: The release that a bundle holds.
    torch: str | None = None
    #: The wheels that it holds or is built against, directly or not.
    needs: frozenset[str] = frozenset()
    #: The releases of the prebuilt wheels that it names.
    prebuilt: frozenset[str] = frozenset()
    #: Whether it is built against a locked torch, which is then an axis of its cells.
    uses_torch: bool = False
    #: Whether it, or a wheel that it holds or is built against, has a `torch`.
    has_built_torch: bool = False
    #: The oldest torch whose stable ABI it keeps to, like 2.10.
    stable_torch: str | None = None
    has_extensions: bool = False
    #: The `abi3` of each of its extensions, which is empty for an ordinary one.
    abi3: frozenset[str] = frozenset({""})
    #: Whether the user named it, and did not just match it with a wildcard.
    named: bool = False
    #: None if it or the version file is not a source file, and so cannot be read yet.
    pyproject: Path | None = None
    version: str | None = None
    version_file: Path | None = None


def query_wheels(bazel: Bazel, patterns: Sequence[str]) -> str:
    """Query the wheels' rules, all rules below them, and the files that define them."""
    kinds = "|".join(_RULES)
    wheels = " + ".join(
        f'(kind("{kinds}", "{pattern}") except attr(tags, "{_MANUAL}", "{pattern}"))'
        if _is_wildcard(pattern)
        else f'kind("{kinds}", "{pattern}")'
        for pattern in patterns
    )
    searched = " + ".join(f'"{pattern}"' for pattern in patterns)
    code, output = bazel.run(
        "query",
        f"let rules = kind(rule, deps({wheels})) in $rules + buildfiles($rules + {searched})",
        "--noimplicit_deps",
        "--output=streamed_jsonproto",
        f"--proto:output_rule_attrs={_ATTRIBUTES}",
        capture=True,
    )
    if code:
        raise UsageError(f"Bazel cannot load {' '.join(patterns)}, for the reason above.")
    return output


def read_files(answer: str) -> list[str]:
    """Return the labels of the BUILD and .bzl files in a query's answer."""
    return list(_entries(answer, "sourceFile"))


def read_wheels(
    answer: str, patterns: Sequence[str], workspace: Path, with_dependencies: bool
) -> list[WheelTarget]:
    """Return the wheels in a query's answer, each after those that it is built against."""
    rules = _entries(answer, "rule")
    named = [pattern for pattern in patterns if not _is_wildcard(pattern)]
    wheels = {label: rule for label, rule in rules.items() if rule["ruleClass"] in _RULES}
    if others := [label for label in named if label not in wheels]:
        raise UsageError(
            f"{others[0]} is not a wheel. Name a gpu_wheel, or build it with `pytools bazel build`."
        )
    below = {label: _below(label, rules) for label in wheels}
    needed = {each for label in wheels for each in below[label] - {label}}
    return [
        _target(label, below[label], rules, label in named, workspace)
        for label in sorted(wheels, key=lambda label: (len(below[label] & set(wheels)), label))
        if with_dependencies
        or label in named
        or label not in needed
        or _matches(wheels[label], patterns)
    ]


def _matches(wheel: Rule, patterns: Sequence[str]) -> bool:
    """Return whether a wildcard among the patterns covers the wheel."""
    package = wheel["name"].partition(":")[0]
    if "manual" in _attributes(wheel)["tags"].get("stringListValue", ()):
        return False
    for pattern in filter(_is_wildcard, patterns):
        top = pattern.partition(":")[0]
        if top == package or (top.endswith("...") and f"{package}/".startswith(top[:-3])):
            return True
    return False


def _attributes(rule: Rule) -> dict[str, Any]:
    return {attribute["name"]: attribute for attribute in rule.get("attribute", [])}


def _below(
    top: str, rules: dict[str, Rule], skips: Callable[[Rule], bool] | None = None
) -> set[str]:
    below, pending = set(), [top]
    while pending:
        label = pending.pop()
        if label in rules and label not in below and not (skips and skips(rules[label])):
            below.add(label)
            pending += rules[label].get("ruleInput", [])
    return below


def _entries(answer: str, kind: str) -> dict[str, Any]:
    return {line[kind]["name"]: line[kind] for line in json_lines(answer) if kind in line}


def _is_wildcard(pattern: str) -> bool:
    return bool(re.search(r"(\.\.\.|:all|:\*|:all-targets)$", pattern))


def _is_pure(source: Rule) -> bool:
    return bool(_attributes(source)["pure"].get("intValue"))


def _depth(wheel: str, rules: dict[str, Rule]) -> int:
    below = {
        e: _below(e, rules) for e in _below(wheel, rules) if e == wheel or f"{e}.built" in rules
    }
    depths: dict[str, int] = {}
    for label in sorted(below, key=lambda label: len(below[label])):
        depths[label] = max((1 + depths[each] for each in below[label] & set(depths)), default=0)
    return depths[wheel]


def names_a_built_torch(rule: Rule) -> bool:
    return bool(_attributes(rule).get("built_torch", {}).get("stringValue"))


def _target(
    own: str, labels_below: set[str], rules: dict[str, Rule], named: bool, workspace: Path
) -> WheelTarget:
    wheel, below = rules[own], [rules[each] for each in labels_below]
    classes = {rule["ruleClass"] for rule in below}
    with_locked_torch = {rules[e]["ruleClass"] for e in _below(own, rules, names_a_built_torch)}
    attributes = _attributes(wheel)
    texts = {name: attribute.get("stringValue") for name, attribute in attributes.items()}
    source = next((rule for rule in below if rule["name"] == wheel["name"] + ".built"), None)
    projects = [rule for rule in below if rule["ruleClass"] == "source_build"]
    abi3 = [_attributes(rule).get("abi3") for rule in below]
    files = {
        name: label_path(workspace, label)
        for name in ("pyproject", "version_file")
        if (label := texts.get(name))
    }
    return WheelTarget(
        label=wheel["name"],
        configs=tuple(attributes["configs"].get("stringListValue", ())),
        upstream=texts.get("upstream") or None,
        is_bundle=wheel["ruleClass"] == _BUNDLE_RULE,
        torch=texts.get("torch") or None,
        needs=frozenset(r["name"] for r in below if r["ruleClass"] in _RULES and r is not wheel),
        prebuilt=frozenset(
            _attributes(rule)["release"]["stringValue"]
            for rule in below
            if rule["ruleClass"] == "_prebuilt_wheel" and rule["name"].startswith("@")
        ),
        uses_torch="current_torch" in with_locked_torch or bool(texts.get("torch")),
        has_built_torch=any(map(names_a_built_torch, below)),
        stable_torch=texts.get("stable_torch") or None,
        from_source=bool(source),
        projects_to_record=0 if all(map(_is_pure, projects)) else len(projects),
        depth=_depth(own, rules),
        has_extensions=not _is_pure(source) if source else "py_extension" in classes,
        abi3=frozenset([""] if source else (each.get("stringValue", "") for each in abi3 if each)),
        named=named,
        pyproject=files.get("pyproject") if all(map(Path.is_file, files.values())) else None,
        version=texts.get("version") or None,
        version_file=files.get("version_file"),
    )
