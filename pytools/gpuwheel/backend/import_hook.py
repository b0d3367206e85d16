"""Imports an editable project's modules from its sources. gpuwheel installs a copy of this file.

A module's `__file__` is where the wheel would have put it, so it finds what was built beside it.
Every Python in the environment runs this as it starts, so it imports little.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType

_INSTALLED = os.path.dirname(os.path.abspath(__file__))


class _Loader(SourceFileLoader):
    """Loads a module from its source, and writes no bytecode into the source tree."""

    def __init__(self, name: str, installed: str, source: str) -> None:
        super().__init__(name, installed)
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self._source), self._source)

    def get_source(self, fullname: str) -> str | None:
        return SourceFileLoader(fullname, self._source).get_source(fullname)


class _Finder:
    def __init__(self, roots: dict[str, list[str]]) -> None:
        self._roots = roots

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in self._roots:
            return None
        installed = os.path.join(_INSTALLED, *parts)
        sources = [os.path.join(root, *parts) for root in self._roots[parts[0]]]
        folders = [installed, *filter(os.path.isdir, sources)]
        spec = PathFinder.find_spec(name, [os.path.dirname(installed)])
        if spec and spec.origin:  # an extension, or a generated module
            return spec
        for ending in ("/__init__.py", ".py"):
            for source in sources:
                if os.path.isfile(source + ending):
                    loader = _Loader(name, installed + ending, source + ending)
                    spec = ModuleSpec(name, loader, origin=loader.path)
                    spec.has_location = True
                    spec.submodule_search_locations = None if ending == ".py" else folders
                    return spec
        # A namespace package, to which other distributions may add.
        spec = PathFinder.find_spec(name, path)
        if not spec and folders[1:]:
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = folders
        return spec


def install(roots: dict[str, list[str]]) -> None:
    """Install the import hook. `roots` maps each top-level name to its source folders."""
    # First, or in a flat project's folder its package would be imported without its extensions.
    sys.meta_path.insert(0, _Finder(roots))
