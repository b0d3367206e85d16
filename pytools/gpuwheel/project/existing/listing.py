"""List the files that a project's build sees: its checkout, less what is untracked output."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.actions.pep517.tree import is_sdist
from gpuwheel.common.git import GitError
from gpuwheel.common.paths import cache_dir
from gpuwheel.project.existing.repository import Repository, nearest_checkout

_TOOLS_FOLDER = re.compile(r"__pycache__|\.((mypy|pytest|ruff)_cache|tox|nox|eggs|hg|svn|jj)")
# Of `build`, only what setuptools leaves there, since it may hold the project's own scripts too.
# An untracked bazelrc is no output, but it is where the keys of a remote cache are kept.
_PROJECTS_OUTPUT = re.compile(
    r"dist|build/(lib|(lib\.|temp\.|bdist\.|scripts-)[^/]*)|compile_commands\.json|\.cache"
    r"|MODULE\.bazel\.lock|[^/]*\.bazelrc"
)
_SOURCE = re.compile(r".*\.([ch](pp|xx)?|cc|hh|cuh?|hip|sycl|in[cl]|cmake|py|pyx|px[di])")


@dataclass
class Listing:
    """The files of a project's snapshot. All names are relative to `top`."""

    #: The top of the checkout that tracks the project, or else the project's folder.
    top: Path
    folder: Path
    #: Files, links and empty folders.
    names: list[str] = field(default_factory=list)
    #: Those that stay links. Any other link is replaced by what it leads to.
    links: set[str] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)
    #: The checkout and those in it, by the prefix of their names: "" or "third_party/a/".
    repositories: dict[str, Repository] = field(default_factory=dict)
    #: The untracked files and folders that git ignores.
    ignored: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    @property
    def prefix(self) -> str:
        """What the names in the project's own folder start with."""
        return "".join(f"{part}/" for part in self.folder.relative_to(self.top).parts)

    @property
    def own_names(self) -> list[str]:
        """The names in the project's own folder, relative to that folder."""
        prefix = self.prefix
        return [name.removeprefix(prefix) for name in self.names if name.startswith(prefix)]


def list_files(folder: Path, out: Path, git: str | None) -> Listing:
    """List a project's files, less the wheels in `out`. With no `git`, it is no checkout."""
    return _Walk(folder.resolve(), out.resolve(), git).run()


class _Walk:
    def __init__(self, folder: Path, out: Path, git: str | None) -> None:
        self._out, self._git, self._cache = out, git, cache_dir()
        self._listing = Listing(folder, folder)
        #: The tracked files, and the folders that hold any.
        self._tracked: set[str] = set()
        top = nearest_checkout(folder)
        if top and top != folder and (repository := self._open(top)):
            prefix = f"{folder.relative_to(top)}/"
            # A project that merely lies in a checkout has nothing to do with it.
            if any(entry.name.startswith(prefix) for entry in repository.tracked):
                self._listing.top = top
        self._project = self._listing.prefix
        self._holds_home = Path(os.path.expanduser("~")).resolve().is_relative_to(self._listing.top)

    def run(self) -> Listing:
        listing = self._listing
        self._enter(listing.top, "", (), tracked_only=False)
        left_out = {listing.top / name for name in listing.left_out}
        for name in sorted(name for name in listing.links if name.startswith(self._project)):
            target = Path(os.path.realpath(listing.top / name))
            # The project asks for it through this link, which would lead nowhere.
            if target.exists() and left_out & {target, *target.parents}:
                listing.links.remove(name)
                listing.names.remove(name)
                self._take(listing.top / name, name, (), tracked_only=False)
        return listing

    def _enter(
        self, folder: Path, prefix: str, above: tuple[Path, ...], tracked_only: bool
    ) -> None:
        listing, above = self._listing, (*above, folder.resolve())
        entries = sorted(folder.iterdir())
        if not entries and above[-1] != self._out:
            listing.names.append(prefix.removesuffix("/"))
        if folder / ".git" in entries and (repository := self._open(folder)):
            self._add_repository(repository, prefix)
        for path in entries:
            name = prefix + path.name
            is_delivered = path.suffix == ".whl" and above[-1] == self._out
            is_delivered |= path.name == ".build-id"  # by --debug-symbols
            if path.name == ".git" or (is_delivered and name not in self._tracked):
                continue
            unwanted = tracked_only or self._is_output(path, name) or self._is_foreign(path, name)
            if unwanted and name not in self._tracked:
                listing.left_out.append(name)
            elif self._stays_inside(path, name):
                listing.names.append(name)
                listing.links.add(name)
            elif path.is_symlink() and path.is_dir() and not name.startswith(self._project):
                listing.left_out.append(name)  # It may lead to a whole disk of data.
            else:
                self._take(path, name, above, unwanted and not path.is_symlink())

    def _take(self, path: Path, name: str, above: tuple[Path, ...], tracked_only: bool) -> None:
        if not name.startswith(self._project) and not os.access(path, os.R_OK):
            self._listing.left_out.append(name)
        elif path.is_file():
            self._listing.names.append(name)
        elif path.is_dir() and path.resolve() not in (self._cache, *above):
            # All that is in the project counts, whatever the folders above it are called.
            self._enter(path, f"{name}/", above, tracked_only and f"{name}/" != self._project)

    def _open(self, top: Path) -> Repository | None:
        try:
            return Repository.open(self._git, top) if self._git else None
        except GitError as error:
            self._listing.warnings.append(
                f"{error}\n  The build gets no answers from it, so a version may be wrong."
            )
            return None

    def _add_repository(self, repository: Repository, prefix: str) -> None:
        self._listing.repositories[prefix] = repository
        for entry in repository.tracked:
            name = prefix + entry.name
            while name and name not in self._tracked:
                self._tracked.add(name)
                name = name.rpartition("/")[0]
        options = ["--others", "--ignored", "--exclude-standard", "--directory"]
        ignored = repository.records("ls-files", *options)
        self._listing.ignored.update(prefix + name.removesuffix("/") for name in ignored)

    def _stays_inside(self, path: Path, name: str) -> bool:
        """Tell whether it is a link that leads to the same file in a copy of the tree."""
        if not path.is_symlink() or os.path.isabs(target := os.readlink(path)):
            return False
        place = os.path.normpath(os.path.join(os.path.dirname(name), target))
        real = Path(os.path.realpath(path))
        return place.split("/")[0] != ".." and real.is_relative_to(self._listing.top)

    def _is_foreign(self, path: Path, name: str) -> bool:
        """Return whether a path is outside the project's folder and may be data or secrets.

        That is an ignored path other than a source file, or any untracked path in a home folder.
        """
        if name.startswith(self._project) or name in self._tracked:
            return False
        is_ignored = name in self._listing.ignored
        return self._holds_home or (is_ignored and not (_SOURCE.fullmatch(name) and path.is_file()))

    def _is_output(self, path: Path, name: str) -> bool:
        own = name.removeprefix(self._project) if name.startswith(self._project) else ""
        if _TOOLS_FOLDER.fullmatch(path.name) or _PROJECTS_OUTPUT.fullmatch(own):
            return True
        if path.name.startswith("bazel-") and path.is_symlink():
            return "/" not in (own or name)
        if not path.is_dir() or self._is_in_a_package(path):
            return False
        is_at_the_top = path.parent == self._listing.folder
        if path.suffix == ".egg-info":
            # An sdist's lists the files that a plugin found with git.
            return not is_sdist(self._listing.folder) and (
                is_at_the_top or _has(path, "SOURCES.txt")
            )
        if _has(path, "pyvenv.cfg"):
            return is_at_the_top or _has(path, "bin/python")
        is_cmakes = _has(path, "CMakeCache.txt") and not _has(path, "CMakeLists.txt")
        return is_cmakes or _has(path, "conda-meta")

    def _is_in_a_package(self, path: Path) -> bool:
        """Return whether it is in a Python package, where what looks like output may be data."""
        folder = self._listing.folder
        return any(_has(each, "__init__.py") for each in path.parents if folder in each.parents)


def _has(folder: Path, name: str) -> bool:
    return os.path.lexists(folder / name)
