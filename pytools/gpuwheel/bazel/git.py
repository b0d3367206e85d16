"""Read the project's git state. The rules run this when a version needs it."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from gpuwheel.common.addresses import public_address
from gpuwheel.common.errors import UsageError
from gpuwheel.common.git import GitError, run_git

_SHORT_LENGTH = 7


@dataclass(frozen=True)
class GitState:
    commit: str
    #: Whether a tracked file differs from the commit.
    dirty: bool
    tags: list[str]


def read_git(project: Path) -> GitState:
    try:
        # A folder that merely lies below a repository has nothing to do with its commits.
        if not _git(project, "ls-tree", "--name-only", "HEAD"):
            raise GitError("its repository has no commit of any file in it")
        return GitState(
            commit=shorten(_git(project, "rev-parse", "HEAD")),
            dirty=bool(_git(project, "status", "--porcelain", "--untracked-files=no")),
            tags=_git(project, "tag", "--no-column", "--points-at=HEAD").splitlines(),
        )
    except GitError as error:
        raise UsageError(
            f"the version comes from git, which names no commit for {project}: {error}\n  Build "
            "in a git checkout, or take {git} out of `local-version` and unset `version-tag`."
        ) from error


def describe_checkout(project: Path) -> tuple[str, str]:
    """Return the origin's address and the full commit, each empty if git does not know it."""
    try:
        suffix = "-dirty" if read_git(project).dirty else ""
        address = _git(project, "config", "--default=", "--get", "remote.origin.url")
        return public_address(address), _git(project, "rev-parse", "HEAD") + suffix
    except UsageError:
        return "", ""


def shorten(commit: str) -> str:
    """Shorten a commit to a fixed length, or longer if that leaves a number starting with 0."""
    # git's own length depends on the clone, and PEP 440 would strip a number's leading zeros.
    number = re.match(r"0\d*", commit)
    return commit[: max(_SHORT_LENGTH, number.end() + 1 if number else 0)]


def _git(project: Path, *arguments: str) -> str:
    return run_git(project, "--no-optional-locks", *arguments).decode(errors="replace").strip()


if __name__ == "__main__":
    try:
        state = asdict(read_git(Path(os.environ["GPUWHEEL_PROJECT"])))
    except UsageError as error:
        state = {"error": str(error)}
    print(json.dumps(state, ensure_ascii=False))
