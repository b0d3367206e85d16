"""Count what a build really ran, from Bazel's compact execution log."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import zstandard

# Field numbers in Bazel's spawn.proto. Three are too few to be worth generated code.
_ENTRY_SPAWN = 7
_SPAWN_MNEMONIC = 8
_SPAWN_CACHE_HIT = 12

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


@dataclass(frozen=True)
class Counts:
    compiles: int = 0
    #: Actions of any kind that came from the disk cache or a remote one.
    cache_hits: int = 0


def count_actions(log: Path) -> Counts:
    if not log.exists():
        return Counts()
    compiles = cache_hits = 0
    for spawn in _spawns(zstandard.ZstdDecompressor().decompressobj().decompress(log.read_bytes())):
        mnemonic = spawn.get(_SPAWN_MNEMONIC)
        if spawn.get(_SPAWN_CACHE_HIT):
            cache_hits += 1
        elif isinstance(mnemonic, bytes) and mnemonic.endswith(b"Compile"):
            compiles += 1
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
