"""Read the JSON files in which the rules, the actions and `pytools` pass each other dataclasses."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin

Record = TypeVar("Record")


def read_record(kind: type[Record], path: str | Path) -> Record:
    return cast(Record, _convert(kind, json.loads(Path(path).read_bytes())))


def _convert(kind: Any, value: Any) -> Any:
    if isinstance(kind, type) and is_dataclass(kind):
        types = {field.name: field.type for field in fields(kind)}
        return kind(**{name: _convert(types[name], each) for name, each in value.items()})
    if get_origin(kind) is list:
        return [_convert(get_args(kind)[0], each) for each in value]
    return value
