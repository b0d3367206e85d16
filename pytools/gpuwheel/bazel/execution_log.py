"""Count what a build really ran, from Bazel's compact execution log."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyzstd

from gpuwheel.common.errors import BuildError

# Field numbers in Bazel's spawn.proto. They are too few to be worth generated code.
_ENTRY_ID = 1
_ENTRY_FILE = 3
_ENTRY_SPAWN = 7
_FILE_DIGEST = 2
_DIGEST_SIZE = 2
_SPAWN_OUTPUTS = 6
_SPAWN_MNEMONIC = 8
_SPAWN_STATUS = 10
_SPAWN_CACHE_HIT = 12

# The others are those of an action that never started, as when an executor is down.
_STATUSES_AFTER_A_RUN = (None, b"NON_ZERO_EXIT", b"TIMEOUT", b"OUT_OF_MEMORY")

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


@dataclass(frozen=True)
class Counts:
    compiles: int = 0
    #: Actions of any kind that came from the disk cache or a remote one.
    cache_hits: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.compiles + other.compiles, self.cache_hits + other.cache_hits)


def count_actions(log: Path) -> Counts:
    if not log.exists():
        return Counts()
    try:
        return _count(pyzstd.ZstdDecompressor().decompress(log.read_bytes()))
    except (pyzstd.ZstdError, KeyError) as error:
        # A write that fails on a full disk may leave a gap, or be repeated.
        raise BuildError("Bazel's log of this build is damaged. Build again.") from error


def _count(data: bytes) -> Counts:
    compiles = cache_hits = 0
    # An action that may reuse objects has an output with a byte for each compile that it ran.
    notes: dict[int | bytes, int] = {}
    for entry in _entries(data):
        if isinstance(file := entry.get(_ENTRY_FILE), bytes) and b".compiled" in file:
            notes[entry[_ENTRY_ID]] = _size(dict(_fields(file)))
        elif isinstance(message := entry.get(_ENTRY_SPAWN), bytes):
            spawn = dict(_fields(message))
            mnemonic = spawn.get(_SPAWN_MNEMONIC)
            if spawn.get(_SPAWN_CACHE_HIT):
                cache_hits += 1
            elif isinstance(mnemonic, bytes) and mnemonic.endswith(b"Compile"):
                compiles += spawn.get(_SPAWN_STATUS) in _STATUSES_AFTER_A_RUN
            elif isinstance(mnemonic, bytes) and mnemonic.endswith(b"CompileOrReuse"):
                compiles += sum(notes.get(output, 0) for output in _outputs(message))
    return Counts(compiles, cache_hits)


def _size(file: dict[int, int | bytes]) -> int:
    digest = file.get(_FILE_DIGEST)
    return int(dict(_fields(digest)).get(_DIGEST_SIZE, 0)) if isinstance(digest, bytes) else 0


def _outputs(spawn: bytes) -> set[int | bytes]:
    """Return the ids of the log entries for a spawn's outputs."""
    outputs = [value for number, value in _fields(spawn) if number == _SPAWN_OUTPUTS]
    return {id for output in outputs if isinstance(output, bytes) for _, id in _fields(output)}


def _entries(data: bytes) -> Iterator[dict[int, int | bytes]]:
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield dict(_fields(stream.read(_varint(stream))))


def _fields(message: bytes) -> Iterator[tuple[int, int | bytes]]:
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        number, kind = divmod(_varint(stream), 8)
        if kind == _VARINT:
            yield number, _varint(stream)
        else:
            yield number, stream.read(_varint(stream) if kind == _BYTES else _FIXED_SIZES[kind])


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return value
