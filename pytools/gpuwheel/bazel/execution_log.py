"""Count what a build really ran, from Bazel's compact execution log."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import zstandard

# Field numbers in Bazel's spawn.proto. Four are too few to be worth generated code.
_ENTRY_SPAWN = 7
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
    compiles = cache_hits = 0
    for spawn in _spawns(zstandard.ZstdDecompressor().decompressobj().decompress(log.read_bytes())):
        mnemonic = spawn.get(_SPAWN_MNEMONIC)
        if spawn.get(_SPAWN_CACHE_HIT):
            cache_hits += 1
        elif isinstance(mnemonic, bytes) and mnemonic.endswith(b"Compile"):
            compiles += spawn.get(_SPAWN_STATUS) in _STATUSES_AFTER_A_RUN
    return Counts(compiles, cache_hits)


def _spawns(data: bytes) -> Iterator[dict[int, int | bytes]]:
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        spawn = _fields(stream.read(_varint(stream))).get(_ENTRY_SPAWN)
        if isinstance(spawn, bytes):
            yield _fields(spawn)


def _fields(message: bytes) -> dict[int, int | bytes]:
    stream = io.BytesIO(message)
    fields: dict[int, int | bytes] = {}
    while stream.tell() < len(message):
        number, kind = divmod(_varint(stream), 8)
        if kind == _VARINT:
            fields[number] = _varint(stream)
        else:
            fields[number] = stream.read(_varint(stream) if kind == _BYTES else _FIXED_SIZES[kind])
    return fields


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return value
