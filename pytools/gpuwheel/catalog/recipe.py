"""A recipe says which packages make an SDK, and how they are laid out in its folder."""

import fnmatch
import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gpuwheel.catalog.lock import Package
from gpuwheel.common.platforms import HOST

# Raise this when the same recipe and packages would unpack to different files.
_UNPACKER_REVISION = 1


@dataclass(frozen=True)
class Wants:
    """The packages to pin. Only `pytools lock` reads this."""

    #: conda-forge specs, solved with their dependencies.
    conda: list[str] = field(default_factory=list)
    #: Names to leave out of that solution.
    without: list[str] = field(default_factory=list)
    #: Specs to take without their dependencies, where those cannot be solved.
    conda_alone: list[str] = field(default_factory=list)
    #: Debian binary packages for each suite, or "suite component", without dependencies.
    debian: dict[str, list[str]] = field(default_factory=dict)
    #: Debian source packages for each suite; the upstream tarball is taken.
    debian_sources: dict[str, list[str]] = field(default_factory=dict)
    #: The same, of which the `debian` folder is taken. Its patches are not applied.
    debian_folders: dict[str, list[str]] = field(default_factory=dict)
    #: The packages of each "suite component" of a vendor's apt repository, without dependencies.
    apt: dict[str, list[str]] = field(default_factory=dict)
    #: The sha256 of an archive.
    archive: str = ""
    #: Name -> the `file` and `sha256` of a release archive on GitHub.
    github: dict[str, dict[str, str]] = field(default_factory=dict)
    #: A name for a git repository, and its commit, branch or tag.
    git: list[str] = field(default_factory=list)
    #: PyPI requirements, without dependencies.
    wheels: list[str] = field(default_factory=list)
    sdists: list[str] = field(default_factory=list)
    #: The Python that the wheels must support.
    python: str = "3.12"
    #: The processor that the conda packages and the wheels are for.
    platform: str = HOST


@dataclass(frozen=True)
class Layout:
    """The steps from archives to a folder, in the order in which they run.

    conda and Debian packages unpack at the root, and PyPI's below `pypi/`.
    """

    #: The locked packages to unpack, by name; all of them when empty.
    only: list[str] = field(default_factory=list)
    #: A GitHub archive -> the Debian package that it `replaces`. Only one of the two is unpacked,
    #: and the archive's `root` then goes to the `folder` in which the package has those files.
    second_origins: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Globs. One that matches a folder matches all that is in it. Naming `licences` adds the
    #: licence files of each conda package, as `licences/<package>/`. Naming just `packed` gives
    #: the archives themselves.
    keep: list[str] = field(default_factory=lambda: ["*"])
    drop: list[str] = field(default_factory=list)
    #: Glob -> destination. Folders are merged.
    move: dict[str, str] = field(default_factory=dict)
    #: A new folder -> the one that it is a copy of.
    copy: dict[str, str] = field(default_factory=dict)
    #: Library -> the newest symbol versions to keep. It becomes a link-only stub.
    stubs: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Static library -> a new one, which takes the members that hold process-wide state.
    split_state: dict[str, str] = field(default_factory=dict)
    #: A shared library -> its C source, which an sdks.toml names by a path from its own folder.
    compile: dict[str, str] = field(default_factory=dict)
    #: Path -> text. Text that starts with `#!` is made executable.
    write: dict[str, str] = field(default_factory=dict)
    #: Path -> how the lines to take out of it start.
    drop_lines: dict[str, str] = field(default_factory=dict)
    #: Path -> a regular expression, which must match there -> its replacement.
    replace: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def identity(self) -> dict[str, Any]:
        """The keys that name the SDK's folder."""
        # A key that is added later counts only where it is used, so stored SDKs stay valid.
        first_keys = ("only", "keep", "drop", "move", "stubs", "split_state", "write")
        values = {key: getattr(self, key) for key in self.__dataclass_fields__}
        return {key: value for key, value in values.items() if value or key in first_keys}

    def unpacks(self, package: str) -> bool:
        return not self.only or package in self.only

    def keeps(self, path: str) -> bool:
        keep, drop = self._patterns
        return bool(keep.match(path) and not drop.match(path))

    @cached_property
    def _patterns(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        unasked = [] if "licences" in self.keep else ["licences"]
        return _pattern(self.keep), _pattern([*self.drop, "info", *unasked])


def _pattern(globs: list[str]) -> re.Pattern[str]:
    patterns = (fnmatch.translate(glob + inside) for glob in globs for inside in ("", "/*"))
    return re.compile("|".join(patterns))


@dataclass(frozen=True)
class Recipe:
    #: The lock entry that holds its packages. Recipes may share one.
    pins: str
    wants: Wants
    layout: Layout
    #: Ecosystem -> the address that a declared config gives for it. No lock holds these.
    addresses: dict[str, str] = field(default_factory=dict)
    #: The compiler, which shows that a declared config has the SDK where it says.
    program: str = ""


@dataclass(frozen=True)
class Sdk:
    """A recipe with its locked packages: all that decides the contents of a folder."""

    name: str
    recipe: Recipe
    packages: tuple[Package, ...]

    @property
    def folder_name(self) -> str:
        identity = [
            _UNPACKER_REVISION,
            self.recipe.layout.identity,
            [package.sha256 for package in self.packages],
        ]
        return f"{self.name}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16]}"


def parse_recipe(name: str, entry: dict[str, Any], **values: str) -> Recipe:
    """Make a recipe from a table entry, filling each `{placeholder}` from `values`."""
    text = json.dumps(entry)
    for key, value in values.items():
        text = text.replace(f"{{{key}}}", value)
    fields = {key.replace("-", "_"): value for key, value in json.loads(text).items()}
    pins = fields.pop("pins", name)
    addresses, program = fields.pop("addresses", {}), fields.pop("program", "")
    wants = {key: fields.pop(key) for key in Wants.__dataclass_fields__ if key in fields}
    return Recipe(pins, Wants(**wants), Layout(**fields), addresses, program)


def extend(base: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """Merge two table entries: lists add up, and tables merge."""
    merged = dict(base)
    for key, value in more.items():
        if isinstance(value, dict):
            merged[key] = extend(base.get(key, {}), value)
        elif isinstance(value, list):
            merged[key] = base.get(key, []) + value
        else:
            merged[key] = value
    return merged
