"""Install into a build's environment just those locked packages that the build requires.

A lock entry may hold more: what an earlier build required, or what another config does.
"""

import importlib.metadata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpuwheel.actions.pep517 import interpreter
from gpuwheel.actions.pep517.overlay import overlay
from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.pep517.requirements import applying, is_torch, versions_in
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.common.platforms import HOST


def install(sandbox: Sandbox, request: BuildRequest, texts: Iterable[str]) -> list[str]:
    """Add what the texts require and the environment lacks. Return those with an unlocked extra."""
    unpacked = sandbox.folder / "inputs/requirements/pypi"
    locked = LockedPackages(unpacked, request.python, request.platform)
    names, incomplete = locked.select(texts)
    site = interpreter.site_packages(sandbox.folder)
    if new := names - set(versions_in(site)):
        view = sandbox.folder / "required" / min(new)
        locked.show(new, view)
        interpreter.install(sandbox, view, site)
    return incomplete


class LockedPackages:
    def __init__(self, unpacked: Path, python: str, platform: str = HOST) -> None:
        """Read the packages in `unpacked`, the one folder that holds all the entry's wheels."""
        self._unpacked, self._python, self._platform = unpacked, python, platform
        found = importlib.metadata.distributions(path=[str(unpacked)])
        self._locked = {str(canonicalize_name(each.name)): each for each in found}

    def select(self, texts: Iterable[str]) -> tuple[set[str], list[str]]:
        """Return the packages that the texts need, directly or not, and the texts that lack any."""
        names, incomplete = set(), []
        for text in texts:
            needed = self._closure(Requirement(text), with_extras=True)
            names |= needed & set(self._locked)
            # The solver has judged the other requirements, by markers that may differ from ours.
            of_extras = needed - self._closure(Requirement(text), with_extras=False)
            if of_extras - set(self._locked):
                incomplete.append(text)
        return names, incomplete

    def show(self, names: Iterable[str], folder: Path) -> None:
        """Make the folder look as if only those wheels were unpacked into it."""
        owners = defaultdict(set)
        for name, distribution in self._locked.items():
            for file in distribution.files or []:
                for depth in range(len(file.parts)):
                    owners[file.parts[: depth + 1]].add(name)
        wanted = set(names)
        for parts in sorted(owners):
            path = PurePosixPath(*parts)
            # A namespace package has several owners, so its parts are linked one by one.
            is_whole = owners[parts] <= wanted or (self._unpacked / path).is_file()
            is_shown = len(parts) > 1 and owners[parts[:-1]] <= wanted
            if owners[parts] & wanted and not is_shown and is_whole and ".." not in parts:
                overlay(self._unpacked / path, folder / path)

    def _closure(self, first: Requirement, with_extras: bool) -> set[str]:
        seen: set[tuple[str, str]] = set()
        pending = [first]
        while pending:
            requirement = pending.pop()
            name = str(canonicalize_name(requirement.name))
            for extra in ["", *(requirement.extras if with_extras else [])]:
                if (name, extra) not in seen and name in self._locked:
                    required = self._locked[name].requires or []
                    texts = applying(required, self._python, self._platform, extra)
                    pending += [Requirement(text) for text in texts if not is_torch(text)]
                seen.add((name, extra))
        return {name for name, _ in seen}
