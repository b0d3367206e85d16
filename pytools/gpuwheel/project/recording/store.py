"""Keep a project's recordings in the cache, as the repository that rules/recorded.bzl reads."""

import json
import shutil
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from gpuwheel.actions.replay.file_lists import from_lists
from gpuwheel.actions.replay.unit import PYTHON_FILES, Unit, known_as
from gpuwheel.bazel.launch import Bazel
from gpuwheel.common.files import replacing, write_text
from gpuwheel.common.records import read_record
from gpuwheel.common.tarballs import files_in
from gpuwheel.project.project import Project
from gpuwheel.project.recording.build_file import Rounds, build_file, keys_of
from gpuwheel.project.runs import RoundOutput

_FOLDER, _OLDER_FOLDER = "recorded-2", "recorded-1"


class Recordings:
    """The recorded compiles of a workspace.

    Those of the last build stay until they differ, so that Bazel analyses nothing again.
    """

    def __init__(self, project: Project) -> None:
        self.folder = folder = _folder(project)
        #: The units under their keys, and their files and lists under their sha256.
        self._files = folder / "files"
        self._index = folder / "index.json"
        shutil.rmtree(folder.with_name(_OLDER_FOLDER), ignore_errors=True)  # A build records anew.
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
        digests = {digest for unit in units.values() for digest in unit.file_lists}
        lists = {digest: from_lists([digest], partial(_blob, self._files)) for digest in digests}
        names = {*units, *lists, *(digest for files in lists.values() for digest in files.values())}
        size = cache(lambda digest: (self._files / digest).stat().st_size)
        sizes = {
            digest: sum(size(sha) for p, sha in files.items() if not p.startswith(PYTHON_FILES))
            for digest, files in lists.items()
        }
        write_text(self.folder / "needed", "\n".join(names))
        write_text(self.folder / "BUILD", build_file(self._rounds, units, lists, sizes))
        write_text(self._index, index)
        self._saved = index

    def _add_files(self, found: RoundOutput) -> None:
        for unit in found.round.units:
            self._add_file(unit.key, json.dumps(unit.fields()).encode())
        for name, contents in files_in(found.blobs):
            self._add_file(Path(name).name, contents)

    def _add_file(self, name: str, contents: bytes) -> None:
        if not (self._files / name).exists():
            with replacing(self._files / name) as scratch:
                scratch.write_bytes(contents)

    def units(self) -> dict[str, Unit]:
        """Return the recorded compiles and their attempts, by their keys."""
        units: dict[str, Unit] = {}
        pending = [key for rounds in self._rounds.values() for key in keys_of(rounds)]
        for key in pending:
            if key and key not in units:
                units[key] = read_record(Unit, self._files / key)
                pending.append(units[key].attempt)
        return units


def with_recordings(bazel: Bazel, project: Project) -> Bazel:
    """Return a Bazel that sees the project's recordings, if it has any."""
    folder = _folder(project)
    variables = {"GPUWHEEL_RECORDED": str(folder)} if (folder / "BUILD").exists() else {}
    return replace(bazel, environment=bazel.environment | variables)


def recorded_name(home: Path, label: str, digest: str) -> str | None:
    """Return the name of the file that has this sha256 in a recorded compile."""
    # A wheelhouse has recordings for each package and config, and a matrix for each row.
    name = f"{_FOLDER}/files/{label.rpartition(':')[2]}"
    path = next(chain.from_iterable(home.glob("*/" * depth + name) for depth in range(4)), None)
    files = read_record(Unit, path).files(partial(_blob, path.parent)) if path else {}
    return next((known_as(name) for name in files if files[name] == digest), None)


def _folder(project: Project) -> Path:
    row = project.settings.row
    return project.home / project.package / (f"row-{row}" if row else "") / _FOLDER


def _blob(folder: Path, digest: str) -> bytes:
    return (folder / digest).read_bytes()
