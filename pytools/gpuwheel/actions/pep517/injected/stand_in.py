"""Note each question that the stand-in torch cannot answer.

A run that leaves a note is thrown away, and the build runs again with the whole torch. A name that
is imported and never used is no question, unless the build could catch the import's failure.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from .answers import PLATFORM
from .callers import is_importlib, is_standard_library, may_catch_import_error

_OPERATORS = "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor"
_PROTOCOLS = (
    "abs bool call contains enter eq exit float format fspath ge getitem gt hash index "
    "instancecheck int invert iter le len lt mro_entries ne neg pos repr setitem str subclasscheck"
)


class StandIn(ModuleType):
    """A module of torch with only the members that it was given."""

    def __getattr__(self, member: str) -> Any:
        name, caller = f"{self.__name__}.{member}", sys._getframe(1)
        # `inspect` and `warnings` look for such names in every module.
        is_routine = member.startswith("__") and is_standard_library(caller)
        if is_routine or is_importlib(caller):
            raise AttributeError(name)
        _refuse(name)

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        if not is_standard_library(sys._getframe(1)):
            _note(f"the names in {self.__name__}")
        return vars(ModuleType)["__dict__"].__get__(self)

    def __dir__(self) -> NoReturn:
        _refuse(f"the names in {self.__name__}")


class _Placeholder(StandIn):
    """The object that an unknown name is imported as, be it a module, function or constant."""

    def _use(self, *_: Any, **__: Any) -> NoReturn:
        _refuse(self.__name__)

    # `isinstance` asks for this.
    __class__ = property(_use)


for _name in [*_PROTOCOLS.split(), *(r + each for each in _OPERATORS.split() for r in ("", "r"))]:
    setattr(_Placeholder, f"__{_name}__", _Placeholder._use)


class PartialText(str):
    """A text of which only a part is known. It answers `in` for that part and for absent ones."""

    _source: str
    _absent: list[str]

    def __new__(cls, source: str, known: str, absent: list[str]) -> PartialText:
        text = super().__new__(cls, known)
        text._source, text._absent = source, absent
        return text

    def __contains__(self, part: Any) -> bool:
        is_known = super().__contains__(part)
        if not is_known and part not in self._absent:
            _note(self._source)
        return is_known

    def __getattribute__(self, member: str) -> Any:
        if not member.startswith("_"):
            _note(self._source)
        return super().__getattribute__(member)

    def __str__(self) -> str:
        _note(self._source)
        return super().__str__()


class PlaceholderFinder:
    """The last import finder, which finds and loads a placeholder for each unknown name."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if not isinstance(sys.modules.get(name.rpartition(".")[0]), StandIn):
            return None
        if may_catch_import_error(sys._getframe(1)):
            _note(name)
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Placeholder(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing, since a placeholder has no code."""


def _refuse(name: str) -> NoReturn:
    _note(name)
    raise AttributeError(f"the stand-in torch lacks {name}, so the build needs the whole torch")


def _note(question: str) -> None:
    # A file, since the build may catch any error, or ask from a subprocess.
    with open(PLATFORM["unanswered"], "a", encoding="utf-8") as stream:
        stream.write(f"{question}\n")
