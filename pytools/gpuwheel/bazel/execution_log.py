"""Read what a build really ran, from Bazel's compact execution log.

The numbers of the fields are those of Bazel's spawn.proto.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pyzstd

from gpuwheel.bazel.protobuf import Message, delimited
from gpuwheel.common.errors import BuildError

_ENTRY_ID, _ENTRY_FILE, _ENTRY_FOLDER, _ENTRY_SET, _ENTRY_SPAWN = 1, 3, 4, 6, 7
_PATH, _CONTENTS, _DIGEST_HASH, _DIGEST_SIZE = 1, 2, 1, 2
_SET_MEMBERS = (1, 2, 4, 5)
_OUTPUT_IDS = (1, 5)
_ARGUMENTS, _INPUTS, _TOOLS, _OUTPUTS, _LABEL, _MNEMONIC = 1, 4, 5, 6, 7, 8
_STATUS, _CACHE_HIT, _METRICS = 10, 12, 18
_TOTAL_TIME, _SETUP_TIME, _RUN_TIME, _START_TIME = 1, 6, 8, 20

# The others are those of an action that never started, as when an executor is down.
_STATUSES_AFTER_A_RUN = ("", "NON_ZERO_EXIT", "TIMEOUT", "OUT_OF_MEMORY")


@dataclass(frozen=True, eq=False)
class Action:
    """A command that Bazel ran, or took from a cache."""

    _spawn: Message
    #: All of its log, by their ids.
    _entries: Mapping[int, Message]

    @cached_property
    def arguments(self) -> list[str]:
        return [word.decode(errors="replace") for word in self._spawn.repeated(_ARGUMENTS)]

    @cached_property
    def source(self) -> str:
        """The one file that it compiles, if it is a compile."""
        given = (word.partition("=") for word in self.arguments)
        source = next((value for name, _, value in given if name == "--source"), "")
        return source if "Compile" in self.mnemonic else ""

    @property
    def mnemonic(self) -> str:
        return self._spawn.text(_MNEMONIC)

    @property
    def label(self) -> str:
        return self._spawn.text(_LABEL)

    @property
    def is_cache_hit(self) -> bool:
        return bool(self._spawn.number(_CACHE_HIT))

    @cached_property
    def compiles(self) -> int:
        if self.mnemonic.endswith("Compile"):
            return not self.is_cache_hit and self._spawn.text(_STATUS) in _STATUSES_AFTER_A_RUN
        # An action that may reuse objects writes a byte for each compile that it ran.
        return self._size(".compiled") if self.mnemonic.endswith("CompileOrReuse") else 0

    @property
    def reuses_an_object(self) -> bool:
        """An attempt to share that stops at Python's headers compiles nothing either."""
        return bool(self.source and not self.compiles and self._size(".o"))

    @property
    def has_fallen_back(self) -> bool:
        return bool(self.source and self._size(".fallback"))

    @cached_property
    def span(self) -> tuple[float, float]:
        """Its start and end since the epoch, less any wait for a core or for memory."""
        metrics = self._spawn.message(_METRICS)
        start, total, setup, run = (
            (time := metrics.message(field)).number(1) + time.number(2) / 1e9
            for field in (_START_TIME, _TOTAL_TIME, _SETUP_TIME, _RUN_TIME)
        )
        return start if self.is_cache_hit else start + total - setup - run, start + total

    def inputs(self) -> dict[str, str]:
        """Return the path of each file with its sha256, and of each folder with a hash."""
        seen, pending = set[int](), {self._spawn.number(_INPUTS), self._spawn.number(_TOOLS)}
        while pending := (pending - seen) & self._entries.keys():
            seen |= pending
            sets = [self._entries[id].message(_ENTRY_SET) for id in pending]
            pending = {id for each in sets for field in _SET_MEMBERS for id in each.numbers(field)}
        return dict(filter(all, (_path_and_hash(self._entries[id]) for id in seen)))

    def _size(self, suffix: str) -> int:
        """Return the size of the output with this suffix, if the action has run."""
        outputs = [] if self.is_cache_hit else map(Message, self._spawn.repeated(_OUTPUTS))
        ids = {output.number(field) for output in outputs for field in _OUTPUT_IDS}
        files = [self._entries[id].message(_ENTRY_FILE) for id in ids & self._entries.keys()]
        notes = [file for file in files if file.text(_PATH).endswith(suffix)]
        return sum(note.message(_CONTENTS).number(_DIGEST_SIZE) for note in notes)


@dataclass(frozen=True)
class Counts:
    compiles: int = 0
    #: Actions of any kind that came from the disk cache or a remote one.
    cache_hits: int = 0
    #: The compiles that failed with lean torch headers, and ran again with the full ones.
    fallbacks: int = 0

    @classmethod
    def of(cls, actions: Iterable[Action]) -> "Counts":
        rows = ((each.compiles, each.is_cache_hit, each.has_fallen_back) for each in actions)
        return cls(*map(sum, zip(*rows, strict=True)))


def read_actions(log: Path) -> list[Action]:
    if not log.exists():
        return []
    try:
        entries = list(delimited(pyzstd.ZstdDecompressor().decompress(log.read_bytes())))
        by_id = {entry.number(_ENTRY_ID): entry for entry in entries if entry.number(_ENTRY_ID)}
        spawns = (entry.message(_ENTRY_SPAWN) for entry in entries if entry.repeated(_ENTRY_SPAWN))
        actions = [Action(spawn, by_id) for spawn in spawns]
        Counts.of(actions)  # Only now are their outputs read.
        return actions
    except (pyzstd.ZstdError, KeyError) as error:
        # A write that fails on a full disk may leave a gap, or be repeated.
        raise BuildError("Bazel's log of this build is damaged. Build again.") from error


@cache
def _path_and_hash(entry: Message) -> tuple[str, str]:
    if entry.repeated(_ENTRY_FILE):
        file = entry.message(_ENTRY_FILE)
        return file.text(_PATH), file.message(_CONTENTS).text(_DIGEST_HASH)
    return entry.message(_ENTRY_FOLDER).text(_PATH), str(hash(entry.raw(_ENTRY_FOLDER)))
