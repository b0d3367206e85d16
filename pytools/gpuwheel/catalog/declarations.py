"""Read the configs that a project declares, in [tool.pytools.configs] or in MODULE.bazel."""

import ast
import os
import re
from pathlib import Path
from typing import Any

from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.files import read_toml, read_user_text

Declaration = dict[str, Any]

#: Where an SDK can come from. A config has at most one of them.
SOURCES = ("apt", "archive", "conda", "folder")

LIST_KEYS = ("archs", "conda", "default-archs", "packages")
_ADDRESS = r"(https?|file)://\S+"
#: Each other key -> its form, and an example.
TEXT_KEYS = {
    "apt": (_ADDRESS + r" (\S+ \S+|\S*/)", "https://example.com/apt jammy main"),
    "archive": (
        r"(https?|file)://[^\s?]+\.(zip|tar|tgz|tar\.(gz|xz|bz2))(\?\S*)?",
        "https://example.com/sdk.tar.gz",
    ),
    "folder": (".+", "/opt/rocm"),
    "like": (".+", "cu124"),
    "root": (r"(?!/|.*\.\.).+", "opt/rocm-*"),
    "sha256": ("[0-9a-f]{64}", "64 hexadecimal digits in lower case"),
    "torch-index": (_ADDRESS, "https://example.com/whl/cu126"),
    "version": (r"\d+\.\d+", "12.6"),
}
# It is a local version, and a part of the names of Bazel's repositories.
_NAME = r"[a-z][a-z0-9]*(\.[a-z0-9]+)*"
_EXTENSION = "@gpuwheel//:extensions.bzl"


def read_declarations(project: Path) -> dict[str, Declaration]:
    found: dict[str, Declaration] = {}
    for path in filter(Path.is_file, (project / "pyproject.toml", project / "MODULE.bazel")):
        is_toml = path.suffix == ".toml"
        for name, fields in _in_toml(path) if is_toml else module_tags(path, "config"):
            where = f"the config '{name}' in {path}"
            if name in found:
                raise UsageError(f"{where} is declared twice. Keep one declaration.")
            _check(name, fields, where)
            if "folder" in fields:
                fields["folder"] = str(project / os.path.expanduser(fields["folder"]))
            found[name] = fields
    return found


def _in_toml(path: Path) -> list[tuple[str, Any]]:
    table: Any = read_toml(path)
    for key in ("tool", "pytools", "configs"):
        table = table.get(key, {})
        if not isinstance(table, dict):
            raise UsageError(f"[tool.pytools] and its `configs` must be tables, in {path}")
    return list(table.items())


def module_tags(path: Path, tag: str) -> list[tuple[str, Any]]:
    """Return the name and fields of each such tag of our extension in a MODULE.bazel."""
    # Bazel cannot start without the configs, so the file is read here. Starlark parses as Python.
    text = read_user_text(path)
    if _EXTENSION not in text:
        return []
    try:
        nodes = list(ast.walk(ast.parse(text)))
        tags = {
            ast.unparse(node.targets[0]) + f".{tag}"
            for node in nodes
            if isinstance(node, ast.Assign) and _EXTENSION in ast.unparse(node.value)
        }
        calls = [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) in tags]
        given = [
            {str(w.arg).replace("_", "-"): ast.literal_eval(w.value) for w in call.keywords}
            for call in calls
        ]
    except (SyntaxError, ValueError) as error:
        raise UsageError(
            f"cannot read the {tag}s of {path}: {error}\n  Write their values out as literals."
        ) from error
    return [(str(fields.pop("name", "")), fields) for fields in given]


def _check(name: str, fields: Any, where: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise UsageError(f"{where} needs a name of small letters, digits and dots, like rocm6.2.")
    if not isinstance(fields, dict):
        raise UsageError(f"{where} must be a table.")
    for key, value in fields.items():
        if key in LIST_KEYS:
            if not (isinstance(value, list) and value and all(isinstance(v, str) for v in value)):
                raise UsageError(f"`{key}` of {where} must be a list of strings.")
        elif key not in TEXT_KEYS:
            quote = ". Quote a name that has a dot" if isinstance(value, dict) else ""
            raise unknown("key", key, sorted([*LIST_KEYS, *TEXT_KEYS]), f" (for {where}{quote})")
        elif not (isinstance(value, str) and re.fullmatch(TEXT_KEYS[key][0], value)):
            raise UsageError(f'`{key}` of {where} must be a string like "{TEXT_KEYS[key][1]}".')
    if len(sources := [key for key in SOURCES if key in fields]) > 1:
        raise UsageError(f"{where} has {' and '.join(sources)}. An SDK comes from one of them.")
