"""Decide what happens when a build asks the stand-in torch for a name that it lacks.

The name can be imported, and using it is an error. A build may instead be testing whether torch has
the name. The stand-in cannot know that, so the user is warned of the answer that it gave.
"""

from __future__ import annotations

import ast
import json
import os
import sys
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any, NoReturn

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "platform.json"), encoding="utf-8") as _stream:
    PLATFORM = json.load(_stream)

_GUESS = (
    "the build tested whether torch has {}. The torch that gpuwheel gives to builds does not know, "
    "and said {}. Check that the wheel has what depends on that."
)


class StandIn(ModuleType):
    """A module of torch with only the members that it was given."""

    def __getattr__(self, member: str) -> Any:
        name, caller = f"{self.__name__}.{member}", sys._getframe(1)
        if not member.startswith("__") and not _is_importlib(caller) and not _is_torch(caller):
            # The user sees this only if the build goes on, and so has caught the error.
            _warn(_GUESS.format(name, "no"))
        _refuse(name)


class _Placeholder(StandIn):
    """The object that an unknown name is imported as, be it a module, function or constant."""

    def _use(self, *_: Any, **__: Any) -> NoReturn:
        _warn(f"the build tried to use {self.__name__}, which gpuwheel's torch for builds lacks.")
        _refuse(self.__name__)

    __bool__ = __call__ = __eq__ = __getitem__ = __iter__ = __mro_entries__ = __str__ = _use
    __hash__ = StandIn.__hash__


class PlaceholderFinder:
    """The last import finder, which finds and loads a placeholder for each unknown name."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if not isinstance(sys.modules.get(name.rpartition(".")[0]), StandIn):
            return None
        caller = sys._getframe(1)
        while caller.f_back and _is_importlib(caller):
            caller = caller.f_back
        if not _is_plain_import(caller):
            if _is_torch(caller):
                return None
            _warn(_GUESS.format(name, "yes"))
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Placeholder(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing, since a placeholder has no code."""


def _refuse(name: str) -> NoReturn:
    raise AttributeError(f"{name} is not in the torch that gpuwheel gives to builds")


def _warn(text: str) -> None:
    with open(PLATFORM["warnings"], "a", encoding="utf-8") as stream:
        stream.write(f"{text}\n")


def _is_importlib(frame: FrameType) -> bool:
    return "importlib" in frame.f_code.co_filename


def _is_torch(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(HERE + os.sep)


def _is_plain_import(frame: FrameType) -> bool:
    """Tell whether the frame is at an import statement that no `try` or `with` guards."""
    try:
        # setuptools runs setup.py as a string, so its code names no file.
        with open(frame.f_globals["__file__"], "rb") as stream:
            nodes = list(ast.walk(ast.parse(stream.read())))
    except (KeyError, OSError, SyntaxError):
        return False
    guards = [node for node in nodes if isinstance(node, (ast.Try, ast.With))]
    guarded = {inner for guard in guards for part in guard.body for inner in ast.walk(part)}
    imports = [node for node in nodes if isinstance(node, (ast.Import, ast.ImportFrom))]
    return any(node.lineno == frame.f_lineno and node not in guarded for node in imports)
