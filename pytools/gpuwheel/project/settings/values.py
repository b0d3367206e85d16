"""The types of settings. A parser takes a value from any source, or raises ValueError."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from gpuwheel.bazel.remote import split_address
from gpuwheel.common.platforms import AARCH64, HOST, PLATFORMS

_PLACEHOLDERS = ("{config}", "{torch}", "{git}")
_OTHER_PLATFORM_NAMES = {"amd64": HOST, "arm64": AARCH64}
WAYS = ("auto", "fast", "general")


@dataclass(frozen=True)
class ValueType:
    parse: Callable[[object], Any]
    #: The JSON schema of its value in pyproject.toml.
    schema: Mapping[str, Any]
    metavar: str
    #: Whether its option can be given several times.
    repeats: bool = False
    #: Whether an empty value means something, and so overrides the project's.
    may_be_empty: bool = False


def split_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text))


def _words(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    for item in items:
        if isinstance(item, int | float) and not isinstance(item, bool):
            raise ValueError(
                f"holds the number {item}; quote it, since TOML reads an unquoted 3.10 as 3.1"
            )
        if not isinstance(item, str):
            raise ValueError("must be a string, or a list of strings")
    return split_words(" ".join(map(str, items)))


def _platforms(value: object) -> tuple[str, ...]:
    names = []
    for word in _words(value):
        plain = re.sub(r"^linux[-_/]", "", word.lower()).replace("-", "_")
        if (name := _OTHER_PLATFORM_NAMES.get(plain, plain)) not in PLATFORMS:
            raise ValueError(
                f"has '{word}', and takes {' and '.join(PLATFORMS)}. --config names a GPU's SDK."
            )
        names.append(name)
    return tuple(dict.fromkeys(names))


def _is_line(value: object) -> bool:
    return isinstance(value, str) and value.strip().isprintable()


def _text(value: object) -> str:
    if not _is_line(value):
        raise ValueError("must be a string of one line")
    return str(value).strip()


def _path(value: object) -> Path:
    if not _text(value):
        raise ValueError("must name a folder")
    return Path(os.path.expanduser(_text(value)))


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "1", "0", "yes", "no", "on", "off"):
        raise ValueError("must be true or false")
    return word in ("true", "1", "yes", "on")


def _count(value: object) -> int:
    if not re.fullmatch(r"[1-9]\d{0,3}", str(value).strip()):
        raise ValueError("must be a whole number from 1 to 9999")
    return int(str(value))


def _template(value: object) -> str:
    template = sample = _text(value).removeprefix("+")
    for placeholder in _PLACEHOLDERS:
        sample = sample.replace(placeholder, "x")
    if not re.fullmatch(r"([a-z0-9]+([._-][a-z0-9]+)*)?", sample, re.IGNORECASE | re.ASCII):
        raise ValueError(f"may hold only letters, digits, dots, {', '.join(_PLACEHOLDERS)}")
    return template


def _tag_pattern(value: object) -> str:
    if not re.fullmatch(r"([^\s{}*]*\{version\})?", _text(value)):
        raise ValueError("must be a prefix and then {version}, such as v{version}")
    return _text(value)


def _manylinux(value: object) -> str:
    word = str(value).strip().lower().removeprefix("manylinux").lstrip("_").replace(".", "_")
    if word not in ("2014", "2_17", "2_28"):
        raise ValueError("must be 2014 or 2_28")
    return word.replace("2_17", "2014")


def _address(value: object) -> str:
    if text := _text(value):
        split_address(text)
    return text


def _program(value: object) -> str:
    """Return a name on PATH or an absolute path, which are the forms that Bazel takes."""
    text = os.path.expanduser(_text(value))
    return os.path.abspath(text) if "/" in text else text


def _variables(value: object) -> dict[str, str]:
    """Parse a table, a list of NAME=VALUE, or one string of them that is split as by a shell."""
    if isinstance(value, dict):
        if not all(type(item) in (str, int) for item in value.values()):
            raise ValueError("must have strings as its values; quote them")
        value = [f"{name}={item}" for name, item in value.items()]
    words = shlex.split(value) if isinstance(value, str) else _texts(value)
    for word in words:
        if not re.fullmatch(r"[A-Za-z_]\w*=.*", word, re.ASCII) or not word.isprintable():
            raise ValueError(f"has '{word}', and needs NAME=VALUE on one line")
    return dict(word.split("=", 1) for word in words)


def _texts(value: object) -> tuple[str, ...]:
    """Parse a list of strings. They may hold commas, so one string is split as by a shell."""
    items = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        raise ValueError("must be a list of strings")
    return tuple(map(_text, items))


def _requirements(value: object) -> tuple[str, ...]:
    for text in _texts(value):
        try:
            Requirement(text)
        except InvalidRequirement:
            raise ValueError(f"has '{text}', which is not a requirement like numpy>=2") from None
    return _texts(value)


def _one_of(choices: tuple[str, ...], metavar: str) -> ValueType:
    def parse(value: object) -> str:
        if _text(value).lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return _text(value).lower()

    return ValueType(parse, {"enum": list(choices)}, metavar)


_STRING = {"type": "string"}
_STRINGS = {"type": ["string", "array"], "items": _STRING}

WORDS = ValueType(_words, _STRINGS, "LIST", repeats=True)
PLATFORM_NAMES = ValueType(_platforms, _STRINGS, "LIST", repeats=True)
TEXT = ValueType(_text, _STRING, "TEXT")
TEXTS = ValueType(_texts, _STRINGS, "TEXT", repeats=True)
REQUIREMENTS = ValueType(_requirements, _STRINGS, "SPEC", repeats=True)
FOLDER = ValueType(_path, _STRING, "DIR")
PROGRAM = ValueType(_program, _STRING, "PROGRAM")
ADDRESS = ValueType(_address, _STRING, "URL", may_be_empty=True)
SWITCH = ValueType(_switch, {"type": "boolean"}, "")
COUNT = ValueType(_count, {"type": "integer", "minimum": 1, "maximum": 9999}, "N")
TEMPLATE = ValueType(_template, _STRING, "TEMPLATE", may_be_empty=True)
TAG_PATTERN = ValueType(_tag_pattern, _STRING, "PATTERN", may_be_empty=True)
MANYLINUX = ValueType(
    _manylinux, {"type": ["string", "integer"], "examples": ["2014", "2_28"]}, "YEAR"
)
WAY = _one_of(WAYS, "WAY")
HEADERS = _one_of(("lean", "full"), "KIND")
_TABLE = {
    "type": ["object", "array", "string"],
    "additionalProperties": {"type": ["string", "integer"]},
}
VARIABLES = ValueType(_variables, _STRINGS | _TABLE, "NAME=VALUE", repeats=True)
PATHS = ValueType(lambda value: _texts([value] if isinstance(value, str) else value), _STRINGS, "")
DOWNLOAD_KEYS = {
    "sha256": "The hash of the file. Without it, the lock pins the file.",
    "commit": "The commit, tag or branch of the git repository.",
    "package": "An sdist like fmt==11.0.2, or a source package like debian:trixie/fmtlib.",
    "from": "Another address or a path that has the file or the repository.",
}
_DOWNLOAD = {
    "type": "object",
    "additionalProperties": False,
    "properties": {key: _STRING | {"description": text} for key, text in DOWNLOAD_KEYS.items()},
}
#: packages.py parses these.
DOWNLOADS = ValueType(
    lambda value: value, {"type": "object", "additionalProperties": _DOWNLOAD}, ""
)
