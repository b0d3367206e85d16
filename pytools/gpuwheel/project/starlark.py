"""Write Starlark as buildifier would, with all of a user's text quoted."""

import json
from collections.abc import Mapping

MODULE = """\
module(name = {name})

bazel_dep(name = "gpuwheel", version = "0.1.0")

# pytools replaces this with the gpuwheel that it came with. Any other Bazel stops here.
local_path_override(
    module_name = "gpuwheel",
    path = "start Bazel with `pytools bazel`",
)
"""

_FIRST = ("name", "srcs", "hdrs")
_INDENT = "    "


class Code(str):
    """An expression, which is written as it is."""


def call(rule: str, **attributes: object) -> str:
    """Return the text of a rule's call, without the attributes that are empty or None."""

    def place(name: str) -> tuple[int, bool, str]:
        return _FIRST.index(name) if name in _FIRST else len(_FIRST), name == "deps", name

    given = {name: value for name, value in attributes.items() if value or value is False}
    lines = [f"{_INDENT}{name} = {text(given[name], 1)},\n" for name in sorted(given, key=place)]
    return f"{rule}(\n{''.join(lines)})\n"


def text(value: object, depth: int = 0) -> str:
    if isinstance(value, list):
        items = [text(item, depth + 1) for item in value]
        return f"[{_lines(items, depth) if len(items) > 1 else ''.join(items)}]"
    if isinstance(value, Mapping):
        pairs = [f"{text(key)}: {text(item, depth + 1)}" for key, item in value.items()]
        return f"{{{_lines(pairs, depth)}}}"
    return str(value) if isinstance(value, bool | Code) else json.dumps(value, ensure_ascii=False)


def _lines(items: list[str], depth: int) -> str:
    return "".join(f"\n{_INDENT * (depth + 1)}{item}," for item in items) + f"\n{_INDENT * depth}"
