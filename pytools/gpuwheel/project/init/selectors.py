"""Find the builds that cibuildwheel's `build`, `skip` and `archs` select, among those we have."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from packaging.specifiers import SpecifierSet

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.python import Python
from gpuwheel.common.platforms import HOST, PLATFORMS
from gpuwheel.project.names import parse_python
from gpuwheel.project.settings.model import Settings

# cibuildwheel has dropped older ones, so a wildcard does not mean those.
_OLDEST_BY_DEFAULT = 9
_ARCHS = {"all": PLATFORMS, "auto": (HOST,), "auto64": (HOST,), "native": (HOST,)}
_FOR_ANOTHER_SYSTEM = re.compile(r"android|ios|macos|pyodide|win")


@dataclass(frozen=True)
class Identifier:
    python: Python
    platform: str

    def __str__(self) -> str:
        return f"{self.python.tag}{self.python.threading}-manylinux_{self.platform}"


def words_of(value: str | list[str]) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else list(value)


def selects(selector: str | list[str], identifier: Identifier | str) -> bool:
    return any(fnmatchcase(str(identifier), pattern) for pattern in _patterns(selector))


def select(
    table: dict[str, Any], requires_python: str, given: Settings, catalog: Catalog
) -> tuple[list[Identifier], list[str]]:
    """Return the selected builds, and a line about each part that names others.

    The Pythons and platforms of `given` replace the table's.
    """
    build, skip = table.get("build") or "*", table.get("skip", "")
    archs = words_of(table.get("archs") or "auto")
    if "auto" in archs:  # That is each runner's own processor, and one may be an Arm.
        archs += [each for each in PLATFORMS if each in " ".join(_patterns(build))]
    platforms = [p for p in PLATFORMS if any(p in _ARCHS.get(arch, [arch]) for arch in archs)]
    left = [f"{arch} of `archs`" for arch in archs if arch not in (*_ARCHS, *PLATFORMS)]
    pythons = [
        python
        for python in catalog.pythons.values()
        if not python.patch
        and (python.minor >= _OLDEST_BY_DEFAULT or python.tag in " ".join(_patterns(build)))
    ]
    every = [Identifier(python, platform) for platform in PLATFORMS for python in pythons]
    for pattern in _patterns(build):
        if not (_FOR_ANOTHER_SYSTEM.search(pattern) or any(selects(pattern, i) for i in every)):
            left.append(f"{pattern} of `build`: it is no manylinux build of a locked CPython")
    chosen = [
        each
        for each in every
        if each.platform in (given.platform or platforms)
        and f"{each.python.version}.99" in SpecifierSet(requires_python)
        and selects(build, each)
        and not selects(skip, each)
    ]
    musl = [str(each).replace("manylinux", "musllinux") for each in chosen]
    if any(selects(build, name) and not selects(skip, name) for name in musl):
        left.append("the musllinux wheels")
    if given.python:
        own = [parse_python(word, catalog) for word in given.python]
        used = given.platform or dict.fromkeys(each.platform for each in chosen) or platforms
        chosen = [Identifier(python, platform) for platform in used for python in own]
    return chosen, left if chosen else [*left, "`build`: it selects no build that gpuwheel has"]


def _patterns(selector: str | list[str]) -> list[str]:
    words = (selector if isinstance(selector, str) else " ".join(selector)).split()
    return [pattern for word in words for pattern in _expanded(word)]


def _expanded(pattern: str) -> Iterator[str]:
    """Expand braces as a shell does, as in cp{39,310}-* and cp3{10..12}-*."""
    if not (braces := re.search(r"\{([^{}]*)\}", pattern)):
        yield pattern
        return
    span = re.fullmatch(r"(\d+)\.\.(\d+)", braces[1])
    for choice in range(int(span[1]), int(span[2]) + 1) if span else braces[1].split(","):
        yield from _expanded(f"{pattern[: braces.start()]}{choice}{pattern[braces.end() :]}")
