"""Ask git about a checkout on the host, and change nothing in it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gpuwheel.common.git import GitError, run_git

# Any other, such as the GIT_DIR that a hook gets, would point git at another repository.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


@dataclass(frozen=True)
class Tracked:
    """An entry of git's index."""

    name: str
    mode: int
    object: str
    stage: int
    #: Whether git is told not to look at the file, as in a sparse checkout.
    assumed: bool


@dataclass(frozen=True)
class Repository:
    git: str
    top: Path
    options: tuple[str, ...] = ("-c", "core.fsmonitor=false")

    @classmethod
    def open(cls, git: str, top: Path) -> "Repository":
        """Open a checkout, and raise GitError unless `top` is the top of one."""
        repository = cls(git, top)
        repository.run("rev-parse", "--git-dir")
        if (top / ".git").stat().st_uid == os.getuid():
            return repository
        # A container often mounts another user's checkout, whose programs must not run as ours.
        options = list(repository.options)
        for key in repository.settings():
            if key.startswith("filter."):
                options += ["-c", f"{key}="]
        return replace(repository, options=tuple(options))

    @cached_property
    def tracked(self) -> list[Tracked]:
        entries = []
        for record in self.records("ls-files", "--stage", "-v"):
            fields, _, name = record.partition("\t")
            tag, mode, object_id, stage = fields.split()
            assumed = tag == "S" or tag.islower()
            entries.append(Tracked(name, int(mode, 8), object_id, int(stage), assumed))
        return entries

    def settings(self) -> dict[str, str]:
        pairs = (record.partition("\n") for record in self.records("config", "--list"))
        return {key: value if has_value else "true" for key, has_value, value in pairs}

    def records(self, command: str, *arguments: str) -> list[str]:
        return self.run(command, "-z", *arguments).split("\0")[:-1]

    def answer(self, *arguments: str) -> str:
        """Return one line, or nothing if git says that there is none."""
        return self.run(*arguments, codes=(0, 1)).removesuffix("\n")

    def run(self, *arguments: str, **options: Any) -> str:
        """Return what git prints. `options` are those of `run_git`."""
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name in _KEPT_VARIABLES
        }
        variables["GIT_ALLOW_PROTOCOL"] = "none"  # A partial clone would fetch what it lacks.
        flags = ["--git-dir=.git", "--work-tree=.", "--no-optional-locks", "--no-replace-objects"]
        options = {"git": self.git, "env": variables, "input": b""} | options
        try:
            return os.fsdecode(run_git(self.top, *flags, *self.options, *arguments, **options))
        except GitError as error:
            raise GitError(f"git cannot read {self.top}: {error}") from error


def nearest_checkout(folder: Path) -> Path | None:
    """Return the nearest folder with a `.git`, at or above this one and with the same owner."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    # Anyone can put a `.git` into /tmp.
    if top and top != folder and (top / ".git").stat().st_uid != folder.stat().st_uid:
        return None
    return top
