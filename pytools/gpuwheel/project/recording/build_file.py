"""Write the BUILD file of a project's recordings, for the rules of rules/recorded.bzl."""

import json
import re
from typing import Any

from gpuwheel.actions.replay.unit import Unit
from gpuwheel.project.starlark import Code, call, text

_LOAD = (
    'load("@gpuwheel//rules:recorded.bzl", '
    '"cell_name", "recorded_compile", "recording", "recordings", "turns")\n'
)
#: What a compile takes, without headers as heavy as torch's and with them.
_HOST_MEGABYTES, _DEVICE_MEGABYTES = (512, 2048), (1024, 3072)
#: A source that can reach this many bytes of the project's files counts as one with such headers.
_HEAVY = 4 << 20

#: For each round that has deferred something: its units' `keys`, and whether it `leaves_work`.
Rounds = list[dict[str, Any]]


def keys_of(rounds: Rounds) -> list[str]:
    return sorted({key for each in rounds for key in each["keys"]})


def build_file(
    recorded: dict[str, Rounds],
    units: dict[str, Unit],
    lists: dict[str, dict[str, str]],
    list_sizes: dict[str, int],
) -> str:
    """Return the file's text.

    `lists` has the units' lists of files by their sha256, and `list_sizes` the bytes of the
    project's files in each.
    """
    sizes = {key: sum(list_sizes[each] for each in u.file_lists) for key, u in units.items()}
    rules = [_LOAD, call("cell_name", name="cell")]
    for digest, files in sorted(lists.items()):
        srcs = [f"files/{each}" for each in sorted({digest, *files.values()})]
        rules.append(call("filegroup", name=_group(digest), srcs=srcs))
    rules += [_compile_rule(key, units[key], sizes[key]) for key in sorted(units)]
    longest_first = sorted(units, key=lambda k: (_length(units[k], sizes[k]), k), reverse=True)
    rules.append(call("turns", name="turns", compiles=longest_first))
    return "\n".join([*rules, *_recording_rules(recorded)])


def _recording_rules(recorded: dict[str, Rounds]) -> list[str]:
    rules = []
    by_cell: dict[str, list[str]] = {}
    for number, (name, rounds) in enumerate(sorted(recorded.items())):
        cell, _, label = name.partition(" ")
        by_cell.setdefault(cell, []).append(f":recording{number}")
        compiles = [f":{key}" for key in keys_of(rounds)]
        attributes = {"compiles": compiles, "rounds": json.dumps(rounds), "wheel": label}
        rules.append(call("recording", name=f"recording{number}", **attributes))
    settings = {cell: "is_" + cell.replace("/", "_") for cell in by_cell}
    rules += [
        call("config_setting", name=name, flag_values={":cell": cell})
        for cell, name in settings.items()
    ]
    branches = {f":{settings[cell]}": labels for cell, labels in by_cell.items()}
    deps = Code(f"select({text(branches | {'//conditions:default': []}, 1)})")
    last = call("recordings", name="recordings", deps=deps, visibility=["//visibility:public"])
    return [*rules, last]


def _group(digest: str) -> str:
    return f"list{digest[:20]}"


def _compile_rule(key: str, unit: Unit, size: int) -> str:
    return call(
        "recorded_compile",
        name=key,
        srcs=[f":{_group(digest)}" for digest in unit.file_lists],
        attempt=unit.attempt and f":{unit.attempt}",
        has_conda=unit.has_conda,
        is_attempt=unit.is_attempt,
        megabytes=_megabytes(unit, size),
        source="".join(each if each.isprintable() else "?" for each in unit.name),
        turns=":turns",
        unit=f"files/{key}",
        uses_torch=unit.uses_torch,
    )


def _length(unit: Unit, size: int) -> tuple[int, bool, int]:
    """Return a key that grows with the time that a compile is likely to take."""
    return 0 if _is_host(unit) else _arch_count(unit), unit.uses_torch, size


def _megabytes(unit: Unit, size: int) -> int:
    each = _HOST_MEGABYTES if _is_host(unit) else _DEVICE_MEGABYTES
    # nvcc compiles for this many architectures at once.
    threads = re.search(r"(?:^| )(?:--threads|-t)[ =]?(\d+)", " ".join(unit.arguments))
    archs = _arch_count(unit)
    at_once = min(int(threads[1]) or archs, archs) if threads else 1
    return each[unit.uses_torch or size > _HEAVY] * at_once


def _is_host(unit: Unit) -> bool:
    return unit.compiler in ("cc", "c++")


def _arch_count(unit: Unit) -> int:
    return max(1, len(set(re.findall(r"arch=compute_(\w+)", " ".join(unit.arguments)))))
