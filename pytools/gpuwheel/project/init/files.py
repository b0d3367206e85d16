"""Write the files that every project gets, without replacing any."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_toml
from gpuwheel.project import starlark

#: With one of these, the folder has Bazel files already, and ours would not fit them.
_ESSENTIAL = ("MODULE.bazel", "BUILD", "BUILD.bazel")
_BAZELRC = """\
# Flags for Bazel. Configs, Pythons and torch releases belong in [tool.pytools] of pyproject.toml.
try-import %workspace%/user.bazelrc
"""
_BAZEL = """\
#!/bin/sh
# The pinned Bazel, set up for this project. Bazelisk and editors start this in place of their own.
exec pytools bazel "$@"
"""


def check_room(folder: Path) -> None:
    for name in _ESSENTIAL:
        if (folder / name).is_symlink() or (folder / name).exists():
            raise UsageError(
                f"{folder / name} exists, and `pytools init` overwrites nothing. To start again, "
                "move it away."
            )


def common_files(name: str) -> dict[str, str]:
    module = re.sub(r"^[^a-z]+|[^a-z0-9]+$", "", re.sub(r"[^a-z0-9]+", "_", name.lower()))
    return {
        "MODULE.bazel": starlark.MODULE.format(name=starlark.text(module or "project")),
        ".bazelrc": _BAZELRC,
        "tools/bazel": _BAZEL,
    }


def toml_lines(settings: Mapping[str, Any]) -> list[str]:
    """Return the lines below [tool.pytools] for the settings that are not empty."""
    lines = [
        f"{key} = {_toml(value)}" for key, value in settings.items() if value and key != "matrix"
    ]
    for row in settings.get("matrix", []):
        lines += ["", "[[tool.pytools.matrix]]", *toml_lines(row)]
    return lines


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{name} = {_toml(text)}" for name, text in value.items()) + " }"
    # JSON's strings and lists of them are TOML too.
    return json.dumps(value, ensure_ascii=False)


def write_files(
    folder: Path, files: dict[str, str], settings: dict[str, object], comments: Sequence[str] = ()
) -> list[str]:
    """Write the files that do not exist yet and the settings, and return a line about each."""
    lines = []
    for name, text in files.items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
        except (FileExistsError, NotADirectoryError):
            lines.append(f"kept your {name}")
        else:
            if text.startswith("#!"):
                path.chmod(0o755)
            lines.append(f"wrote {name}")
    return [*lines, _add_settings(folder / "pyproject.toml", settings, comments)]


def _add_settings(pyproject: Path, settings: dict[str, object], comments: Sequence[str]) -> str:
    old = pyproject.read_bytes() if pyproject.exists() else b""
    own = read_toml(pyproject).get("tool", {}).get("pytools") if old else None
    lines = toml_lines({key: value for key, value in settings.items() if key not in (own or {})})
    if own is not None:
        advice = "".join(f"\n  {line}" for line in lines)
        kept = "kept your [tool.pytools] in pyproject.toml"
        return f"{kept}. Add to it:{advice}" if lines else kept
    lines += comments
    gap = []
    if old:
        gap = [""] if old.endswith(b"\n") else ["", ""]
    newline = "\r\n" if b"\r\n" in old else "\n"
    with pyproject.open("ab") as file:
        file.write("".join(line + newline for line in [*gap, "[tool.pytools]", *lines]).encode())
    if old:
        return "added [tool.pytools] to pyproject.toml"
    return "wrote pyproject.toml, with which older pips too run setup.py in an isolated environment"
