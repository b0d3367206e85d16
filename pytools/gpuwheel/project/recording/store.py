"""Keep a project's recordings in the cache, as the repository that rules/recorded.bzl reads."""

import json
import re
import tarfile
from itertools import chain
from pathlib import Path
from typing import Any

from gpuwheel.actions.replay.unit import PYTHON_FILES, Unit, known_as
from gpuwheel.common.files import replacing, write_text
from gpuwheel.common.records import read_record
from gpuwheel.project.runs import RoundOutput
from gpuwheel.project.starlark import Code, call, text

_FOLDER = "recorded-1"
_LOAD = (
    'load("@gpuwheel//rules:recorded.bzl", '
    '"cell_name", "recorded_compile", "recording", "recordings", "turns")\n'
)
#: What a compile takes, without torch's headers and with them.
_HOST_MEGABYTES, _DEVICE_MEGABYTES = (512, 2048), (1024, 3072)

#: For each round that has deferred something: its units' `keys`, and whether it `leaves_work`.
Rounds = list[dict[str, Any]]


class Recordings:
    """The recorded compiles of a workspace.

    Those of the last build stay until they differ, so that Bazel analyses nothing again.
    """

    def __init__(self, home: Path) -> None:
        self.folder = folder = home / _FOLDER
        #: The units under their keys, and their files under their sha256.
        self._files = folder / "files"
        self._index = folder / "index.json"
        self._files.mkdir(parents=True, exist_ok=True)
        self._saved = self._index.read_text(encoding="utf-8") if self._index.exists() else ""
        #: By the cell's name and the wheel's label, with a space between.
        self._rounds: dict[str, Rounds] = json.loads(self._saved or "{}")
        self._current: set[str] = set()
        self.save()

    def add(self, number: int, found: RoundOutput) -> None:
        """Take in the result of a round."""
        each = found.round
        name = f"{each.cell} {each.label}"
        known = self._rounds.pop(name, [])
        if not each.is_ready:  # Its whole build then runs, and says what is wrong.
            return
        self._current.add(name)
        keys = sorted({unit.key for unit in each.units if not unit.is_attempt})
        new = [{"keys": keys, "leaves_work": each.log.leaves_work}] if each.log.deferred else []
        is_as_before = new and known[number : number + 1] == new
        self._rounds[name] = known if is_as_before else known[:number] + new
        if not is_as_before:
            self._add_files(found)

    def finish(self) -> None:
        """Forget all that this build has not recorded."""
        self._rounds = {name: self._rounds[name] for name in self._current & set(self._rounds)}
        self.save()
        needed = self.folder / "needed"
        names = set(needed.read_text(encoding="ascii").split())
        for path in self._files.iterdir():
            if path.name not in names:
                path.unlink()

    def save(self) -> None:
        index = json.dumps(self._rounds, sort_keys=True)
        if index == self._saved:
            return
        # Without it, a build that follows a kill starts afresh.
        self._index.unlink(missing_ok=True)
        units = self.units()
        names = {*units, *(digest for unit in units.values() for digest in unit.files.values())}
        write_text(self.folder / "needed", "\n".join(names))
        write_text(self.folder / "BUILD", self._build_file(units))
        write_text(self._index, index)
        self._saved = index

    def _add_files(self, found: RoundOutput) -> None:
        for unit in found.round.units:
            self._add_file(unit.key, json.dumps(unit.fields()).encode())
        with tarfile.open(found.blobs) as tar:
            for member in tar:
                if contents := tar.extractfile(member):
                    self._add_file(Path(member.name).name, contents.read())

    def _add_file(self, name: str, contents: bytes) -> None:
        if not (self._files / name).exists():
            with replacing(self._files / name) as scratch:
                scratch.write_bytes(contents)

    def units(self) -> dict[str, Unit]:
        """Return the recorded compiles and their attempts, by their keys."""
        units: dict[str, Unit] = {}
        pending = [key for rounds in self._rounds.values() for key in _keys(rounds)]
        for key in pending:
            if key and key not in units:
                units[key] = read_record(Unit, self._files / key)
                pending.append(units[key].attempt)
        return units

    def _build_file(self, units: dict[str, Unit]) -> str:
        rules = [_LOAD, call("cell_name", name="cell"), *map(_compile_rule, sorted(units.items()))]
        longest_first = sorted(units, key=lambda key: (self._length(units[key]), key), reverse=True)
        rules.append(call("turns", name="turns", compiles=longest_first))
        by_cell: dict[str, list[str]] = {}
        for number, (name, rounds) in enumerate(sorted(self._rounds.items())):
            cell, _, label = name.partition(" ")
            by_cell.setdefault(cell, []).append(f":recording{number}")
            compiles = [f":{key}" for key in _keys(rounds)]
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
        return "\n".join([*rules, last])

    def _length(self, unit: Unit) -> tuple[int, bool, int]:
        """Return a key that grows with the time that a compile is likely to take."""
        own = [sha for path, sha in unit.files.items() if not path.startswith(PYTHON_FILES)]
        size = sum((self._files / digest).stat().st_size for digest in own)
        return 0 if _is_host(unit) else _arch_count(unit), unit.uses_torch, size


def recorded_name(home: Path, label: str, digest: str) -> str | None:
    """Return the name of the file that has this sha256 in a recorded compile."""
    # A wheelhouse has recordings for each package and config, and a matrix for each row.
    name = f"{_FOLDER}/files/{label.rpartition(':')[2]}"
    path = next(chain.from_iterable(home.glob("*/" * depth + name) for depth in range(4)), None)
    files = read_record(Unit, path).files if path else {}
    return next((known_as(name) for name in files if files[name] == digest), None)


def _keys(rounds: Rounds) -> list[str]:
    return sorted({key for each in rounds for key in each["keys"]})


def _compile_rule(item: tuple[str, Unit]) -> str:
    key, unit = item
    return call(
        "recorded_compile",
        name=key,
        srcs=[f"files/{digest}" for digest in sorted(set(unit.files.values()))],
        attempt=unit.attempt and f":{unit.attempt}",
        has_conda=unit.has_conda,
        is_attempt=unit.is_attempt,
        megabytes=_megabytes(unit),
        source="".join(each if each.isprintable() else "?" for each in unit.name),
        turns=":turns",
        unit=f"files/{key}",
        uses_torch=unit.uses_torch,
    )


def _megabytes(unit: Unit) -> int:
    each = _HOST_MEGABYTES if _is_host(unit) else _DEVICE_MEGABYTES
    # nvcc compiles for this many architectures at once.
    threads = re.search(r"(?:^| )(?:--threads|-t)[ =]?(\d+)", " ".join(unit.arguments))
    archs = _arch_count(unit)
    return each[unit.uses_torch] * (min(int(threads[1]) or archs, archs) if threads else 1)


def _is_host(unit: Unit) -> bool:
    return unit.compiler in ("cc", "c++")


def _arch_count(unit: Unit) -> int:
    return max(1, len(set(re.findall(r"arch=compute_(\w+)", " ".join(unit.arguments)))))
