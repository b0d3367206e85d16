"""Answer each compiler call of one run of a project's build."""

import json
import shutil
import subprocess
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gpuwheel.actions.compile.depfile import depfile_text
from gpuwheel.actions.replay.command import Command
from gpuwheel.actions.replay.describe import DescribedCompile, Describer
from gpuwheel.actions.replay.places import Places
from gpuwheel.actions.replay.probes import is_probe
from gpuwheel.actions.replay.torch_target import target_in
from gpuwheel.actions.replay.unit import PLACEHOLDER_MARK, CompileResult

# Whatever is linked from it is a sound binary, and a program that fails.
_PLACEHOLDER = f"""
.weak main
main: {{set_status}}; ret
.ident "{PLACEHOLDER_MARK.decode()}"
.section .note.GNU-stack, "", @progbits
"""
_SET_STATUS = {"x86_64": "mov $1, %eax", "aarch64": "mov w0, 1"}


@dataclass(frozen=True)
class SessionSettings:
    """The settings of one run of a project's build."""

    #: Whether a compile that is new gets a placeholder, so that Bazel can run it.
    records: bool
    #: The names in `SessionLog.deferred` of the earlier rounds.
    seen: list[str]
    #: A unit's key -> its object, beside which lies its result.
    objects: dict[str, str]
    jobs: int
    platform: str
    #: They come before each unit's own arguments.
    unit_flags: list[str]
    #: Whether to look for missing headers while recording. An sdist often lacks some of its own.
    checks_includes: bool = False


@dataclass
class SessionLog:
    """The record of a run. If it has deferred nothing, it was the project's real build."""

    #: A name for each compile that got a placeholder, and the units of those that have one.
    deferred: list[str] = field(default_factory=list)
    units: list[dict[str, Any]] = field(default_factory=list)
    #: Whether one has no unit, so that the next round must compile it.
    leaves_work: bool = False
    #: Whether a program was linked that may hold placeholders.
    linked_a_program: bool = False
    #: The sources that this run has compiled itself, and those of them that had errors.
    compiled: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    #: Each TORCH_TARGET_VERSION of the compiles that can reach torch's headers. Empty is none.
    torch_targets: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Answer:
    code: int = 0
    messages: str = ""


class Session:
    def __init__(self, places: Places, rules: SessionSettings, blobs: Path) -> None:
        """Start a session that writes the units' files into `blobs`, each under its sha256."""
        self.log = SessionLog()
        self._places, self._rules, self._blobs = places, rules, blobs
        self._describer = Describer(places, rules.unit_flags)
        self._seen = set(rules.seen)
        self._write_counts: Counter[str] = Counter()
        self._asked_about: set[str] = set()
        self._written: set[str] = set()
        self._lock = threading.Lock()
        # Meson, for one, heeds no variable about jobs.
        self._slots = threading.Semaphore(rules.jobs)

    def answer(
        self, command: Command, environment: dict[str, str], run: Callable[[], int]
    ) -> Answer:
        """Replay, record or run a command. `run` runs the compiler and returns its exit code."""
        if command.is_question or is_probe(command, self._places.temporary):
            return Answer(run())
        if not command.sources:
            return self._linked(command, run()) if command.links else Answer(run())
        self._note_torch_target(command)
        if command.output and not command.links_a_program:
            # The compiler is left to say what is wrong, such as that a folder is missing.
            with self._lock, suppress(OSError):
                if answer := self._replay_or_record(command, environment):
                    return answer
        with self._slots:
            code = run()
        project = f"{self._places.root}/project/"
        names = [command.absolute(source).removeprefix(project) for source in command.sources]
        self.log.compiled += names
        self.log.failed += names if code else []
        return self._linked(command, code) if command.links else Answer(code)

    def _note_torch_target(self, command: Command) -> None:
        if any("/torch/include" in command.absolute(folder) for folder in command.search):
            target = target_in(" ".join(command.macros))
            with self._lock:
                self.log.torch_targets = sorted({*self.log.torch_targets, target})

    def _replay_or_record(self, command: Command, environment: dict[str, str]) -> Answer | None:
        if not (self._rules.records or self._rules.objects):
            return None
        # Some projects write one object twice, with other flags.
        output = self._places.renamer()(command.absolute(command.output))
        self._write_counts[output] += 1
        name = f"{output} {self._write_counts[output]}"
        described = self._describer.describe(command, environment)
        if described and described.unit.key in self._rules.objects:
            return self._replay(command, described)
        # If it has changed since it was recorded, it may do so each time.
        if not self._rules.records or name in self._seen:
            return None
        if self._lacks_a_file(command, environment, described):
            return None
        self._write(command, self._placeholder, described)
        self.log.deferred.append(name)
        if not described:
            self.log.leaves_work = True
            return Answer()
        self.log.units += [unit.fields() for unit in (described.attempt, described.unit) if unit]
        for digest in described.blobs.keys() - self._written:
            (self._blobs / digest).write_bytes(described.blobs[digest])
            self._written.add(digest)
        return Answer()

    def _lacks_a_file(
        self, command: Command, environment: dict[str, str], described: DescribedCompile | None
    ) -> bool:
        """Return whether the compiler would stop at once, for want of the source or a header."""
        source = command.absolute(command.sources[0])
        if not described:
            return not Path(source).exists()
        closure = described.closure
        doubtful = closure.unfound(source) if self._rules.checks_includes else set()
        if "-fopenmp" in command.others and command.compiler not in ("cc", "c++", "nvcc"):
            doubtful |= closure.searched_names & {"omp.h"}  # The scan has found gcc's.
        # Most are for other systems, so the preprocessor is asked just once about each.
        if new := doubtful - self._asked_about:
            messages = self._describer.preprocess(command, environment)[1]
            if "fatal error" in messages and any(name in messages for name in new):
                return True
            self._asked_about |= new
        return False

    def _replay(self, command: Command, described: DescribedCompile) -> Answer | None:
        """Answer with the recorded object, or return None if the compile must run here."""
        # A compile that has failed runs again here, since only the project's own error counts.
        path = Path(self._rules.objects[described.unit.key])
        result = CompileResult(**json.loads(path.with_suffix(".json").read_bytes()))
        if not (result.serves and self._describer.is_complete(described, result.read)):
            return None
        self._write(command, path, described)
        return Answer(0, result.messages)

    def _write(
        self, command: Command, contents: Path, described: DescribedCompile | None = None
    ) -> None:
        output = Path(command.folder, command.output)
        output.unlink(missing_ok=True)
        shutil.copyfile(contents, output)
        if command.depfile:
            read = [file.path for file in described.closure.copied] if described else []
            text = depfile_text(command.depfile_target or command.output, read)
            Path(command.folder, command.depfile).write_bytes(text)

    def _linked(self, command: Command, code: int) -> Answer:
        """Answer a link that has run. While compiles are deferred, it always succeeds."""
        # Placeholders lack symbols, so a link may fail. The recording then goes on without it.
        folder = Path(command.absolute(command.output)).parent
        if not (self.log.deferred and command.output and folder.is_dir()):
            return Answer(code)
        self.log.linked_a_program |= command.links_a_program
        if code:
            self._write(command, self._placeholder)
        return Answer()

    @cached_property
    def _placeholder(self) -> Path:
        path = Path(self._places.root, "placeholder.o")
        assembler = f"{self._places.root}/bin/as"
        source = _PLACEHOLDER.format(set_status=_SET_STATUS[self._rules.platform])
        subprocess.run([assembler, "-o", path], input=source.encode(), check=True)
        return path
