"""Tell whose code is asking the stand-in torch, and whether an import of its is a test."""

from __future__ import annotations

import ast
import os
from functools import lru_cache
from types import FrameType
from typing import Any

_TORCH = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(ast.__file__) + os.sep


def is_importlib(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).partition(".")[0] in (
        "importlib",
        "_frozen_importlib",
        "_frozen_importlib_external",
    )


def is_standard_library(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith((_STANDARD_LIBRARY, "<frozen "))


def may_catch_import_error(frame: FrameType) -> bool:
    """Tell whether the build might go on if the import that runs in this frame failed."""
    frames = [each for each in _frames_of_the_build(frame) if not is_importlib(each)]
    # Anything but an import statement, such as a call of `find_spec`, is a test.
    if not frames or frames[0].f_lineno not in _lines(frames[0])[0]:
        return True
    # What torch's own files import with no guard exists, whoever imports those.
    if frames[0].f_code.co_filename.startswith(_TORCH):
        frames = frames[:1]
    own = [each for each in frames if not is_standard_library(each)]
    return any(each.f_lineno in _lines(each)[1] for each in own)


def _frames_of_the_build(frame: FrameType | None) -> list[FrameType]:
    """Return the stack, innermost first, without the code that only runs the project's."""
    frames = []
    while frame:
        name = str(frame.f_globals.get("__name__"))
        if name.partition(".")[0] not in ("distutils", "gpuwheel", "setuptools"):
            frames.append(frame)
        frame = frame.f_back
    return frames


def _lines(frame: FrameType) -> tuple[set[int], set[int]]:
    # setuptools runs setup.py as a string, so its code names no file.
    return _lines_of_file(frame.f_globals.get("__file__") or "")


@lru_cache(maxsize=None)
def _lines_of_file(path: str) -> tuple[set[int], set[int]]:
    """Return the lines of the import statements, and those that a `try` or `with` guards."""
    try:
        with open(path, "rb") as stream:
            nodes: list[Any] = list(ast.walk(ast.parse(stream.read())))
    except (OSError, SyntaxError, ValueError):
        return set(), set()
    imports = {node.lineno for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom))}
    guards = [node for node in nodes if getattr(node, "handlers", [])]
    guards += [node for node in nodes if isinstance(node, ast.With)]
    guarded = [inner for guard in guards for part in guard.body for inner in ast.walk(part)]
    return imports, {getattr(node, "lineno", 0) for node in guarded}
