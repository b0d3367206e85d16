"""Take a project's snapshot, and unpack it as a build does."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.actions.pep517.tree import copy_project
from gpuwheel.project.existing.listing import list_files
from gpuwheel.project.existing.snapshot import PATTERNS, write_snapshot
from support.project import Project
from support.sdks import sdk


@dataclass
class Snapshot:
    folder: Path
    warnings: list[str]

    @classmethod
    def take(cls, project, folder):
        listing = list_files(project, project / "dist", str(sdk("git") / "bin/git"))
        return cls(folder, write_snapshot(listing, folder))

    @property
    def files(self):
        return sorted(path for pattern in PATTERNS for path in self.folder.glob(pattern))

    @property
    def contents(self):
        return {path.name: path.read_bytes() for path in self.files}

    def unpack(self):
        """Return the project's folder in a new copy."""
        parent = Path(tempfile.mkdtemp(dir=self.folder.parent))
        return copy_project(list(map(str, self.files)), parent / "project")


def write(folder, *names, **texts):
    """Each of the named files holds its name."""
    Project(folder).write({name: name for name in names} | texts)
    return folder


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return {str(path) for path in paths if ".git" not in path.parts}
