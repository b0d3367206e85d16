"""The locked git, with none of the developer's settings."""

import os

from support.sdks import run, sdk


def git_variables():
    return {
        "PATH": f"{sdk('git') / 'bin'}:{os.environ['PATH']}",
        "GIT_EXEC_PATH": str(sdk("git") / "libexec/git-core"),
        "GIT_CONFIG_GLOBAL": os.devnull,
    }


def git(folder, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return run("git", *author, *arguments, cwd=folder, env=os.environ | git_variables()).strip()


def commit_all(folder):
    """Returns the new commit. It starts a repository if the folder has none."""
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=all")
    return git(folder, "rev-parse", "HEAD")
