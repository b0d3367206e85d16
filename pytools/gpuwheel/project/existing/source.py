"""A folder or an sdist as it was given, and what can be told from its files alone."""

import hashlib
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from gpuwheel.actions.pep517.tree import PROJECT_FILES, project_in
from gpuwheel.common.errors import UsageError
from gpuwheel.common.extract import extract_project
from gpuwheel.common.files import read_user_text, sha256_of, write_text
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import cache_dir
from gpuwheel.fetch.store import Store
from gpuwheel.project.existing.listing import list_files
from gpuwheel.project.existing.mentions import LeftOut
from gpuwheel.project.existing.repository import nearest_checkout
from gpuwheel.project.existing.snapshot import write_snapshot

_NATIVE = re.compile(r"\.(c|cc|cpp|cxx|cu|hip|sycl|pyx|rs|go|f|f90|s|so|a)(\.\d+)*$", re.IGNORECASE)
_IMPORTS_TORCH = re.compile(r"^(import|from) torch\b", re.MULTILINE)
_PLATFORMS = re.compile(r"cuda|nvcc|rocm|hipcc|sycl|xpu|import torch", re.IGNORECASE)
_IN_ITS_TABLE = r"(?:(?!^\[).)*?"
_NAMES = {
    "PKG-INFO": r"^Name: *(\w[\w.-]*)",
    "pyproject.toml": rf"""^\[(?:project|tool\.poetry)\]{_IN_ITS_TABLE}^name *= *["'](\w[\w.-]*)""",
    "setup.cfg": rf"^\[metadata\]{_IN_ITS_TABLE}^name *[=:] *(\w[\w.-]*)",
    "setup.py": r"""\bsetup\((?:[^()]|\([^()]*\))*?\bname *= *["'](\w[\w.-]*)["']""",
}


@dataclass(frozen=True)
class ExistingProject:
    given: Path
    #: The project's files. For an sdist, they are in the cache.
    folder: Path
    #: In a wheelhouse, its own folder in the shared workspace.
    place: Path | None = None

    @classmethod
    def open(cls, given: Path) -> "ExistingProject":
        return cls(given, given if given.is_dir() else _unpack(given))

    @property
    def is_archive(self) -> bool:
        return self.given != self.folder

    @property
    def workspace(self) -> Path:
        return self.place or home_of(self.given) / "workspace"

    @property
    def declared_name(self) -> str | None:
        for file, pattern in _NAMES.items():
            path = self.folder / file
            text = read_user_text(path) if path.is_file() else ""
            if match := re.search(pattern, text, re.MULTILINE | re.DOTALL | re.ASCII):
                return match[1]
        return None

    @property
    def name(self) -> str:
        """Its normalised name as far as its files tell, and otherwise its folder's."""
        plain = re.sub(r"[^a-zA-Z0-9]", "-", self.declared_name or self.folder.name)
        return canonicalize_name(plain).strip("-") or "project"

    @property
    def imports_torch(self) -> bool:
        paths = filter(Path.is_file, (self.folder / name for name in (*PROJECT_FILES, "setup.cfg")))
        return any(_IMPORTS_TORCH.search(path.read_text("utf-8", "replace")) for path in paths)

    @property
    def mentions_stable_torch(self) -> bool:
        names = (*PROJECT_FILES, "CMakeLists.txt", "meson.build")
        paths = filter(Path.is_file, (self.folder / name for name in names))
        return any(b"TORCH_TARGET_VERSION" in path.read_bytes() for path in paths)

    @property
    def may_depend_on_the_config(self) -> bool:
        """Whether setup.py names a GPU platform.

        Even a project with no native code may require another package where it finds CUDA.
        """
        setup = self.folder / "setup.py"
        return setup.is_file() and bool(_PLATFORMS.search(setup.read_text(errors="replace")))

    def files(self, out: Path) -> list[str]:
        """List the files in the project's own folder that its build sees."""
        git = None if self.is_archive else shutil.which("git")
        return list_files(self.folder, out, git).own_names

    def snapshot(self, out: Path, store: Store) -> None:
        """Write all that the build sees into the workspace, and report any warning."""
        listing = list_files(self.folder, out, self._git(store))
        for warning in write_snapshot(listing, self.workspace):
            store.report(f"warning: {warning}")

    def _git(self, store: Store) -> str | None:
        # A `.git` in a download may name programs, which git would run outside the sandbox.
        if self.is_archive:
            return None
        if (own := shutil.which("git")) or not nearest_checkout(self.folder):
            return own
        return str(store.fetch("build-machine") / "bin/git")


def left_out_hints(workspace: Path, output: str) -> list[str]:
    """Say which paths that a failed build has missed are left out of the workspace's snapshot."""
    # A project with a BUILD file has its snapshot in the cache too.
    is_ours = workspace.is_relative_to(cache_dir() / "projects")
    folder = workspace if is_ours else ExistingProject(workspace, workspace).workspace
    return LeftOut.read(folder).named_by_failure(output)


def has_native_files(files: list[str]) -> bool:
    return any(map(_NATIVE.search, files))


def home_of(given: Path) -> Path:
    name = re.sub(r"[^\w.-]", "_", given.name, flags=re.ASCII)[:40]
    return cache_dir() / "projects" / f"{name}-{hashlib.sha256(os.fsencode(given)).hexdigest()[:8]}"


def _unpack(archive: Path) -> Path:
    home, digest = home_of(archive), sha256_of(archive)
    folder, memo = home / "unpacked", home / "unpacked.id"
    with locked(home / "unpacked.lock"):
        if not (memo.exists() and memo.read_text(encoding="ascii") == digest):
            memo.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            try:
                extract_project(archive, folder)
            except UsageError:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            write_text(memo, digest)
    return project_in(folder)
