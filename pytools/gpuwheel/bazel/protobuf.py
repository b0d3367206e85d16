"""Read protobuf's wire format. The few fields that we use are not worth generated code."""

import io
from collections.abc import Iterator

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


class Message:
    """A field that is absent has the value zero, or is empty."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, list[int]] = {}
        self._bytes: dict[int, list[bytes]] = {}
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            field, kind = divmod(_varint(stream), 8)
            if kind == _VARINT:
                self._numbers.setdefault(field, []).append(_varint(stream))
            else:
                size = _varint(stream) if kind == _BYTES else _FIXED_SIZES[kind]
                self._bytes.setdefault(field, []).append(stream.read(size))

    def number(self, field: int) -> int:
        return self._numbers.get(field, [0])[-1]

    def numbers(self, field: int) -> Iterator[int]:
        yield from self._numbers.get(field, ())
        for packed in self.repeated(field):
            stream = io.BytesIO(packed)
            while stream.tell() < len(packed):
                yield _varint(stream)

    def repeated(self, field: int) -> list[bytes]:
        return self._bytes.get(field, [])

    def raw(self, field: int) -> bytes:
        return b"".join(self.repeated(field))

    def text(self, field: int) -> str:
        return self.raw(field).decode(errors="replace")

    def message(self, field: int) -> "Message":
        return Message(self.raw(field))


def delimited(data: bytes) -> Iterator[Message]:
    """Yield the messages of a stream in which each follows its length."""
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        yield Message(stream.read(_varint(stream)))


def _varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while byte := stream.read(1):
        value |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return value
