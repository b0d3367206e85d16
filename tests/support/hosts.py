"""Other hosts, made of this one with bubblewrap."""

import os
from pathlib import Path

from support.sdks import BAZEL, sdk


def bubblewrap(*options):
    """What goes before a command."""
    return (sdk("bubblewrap") / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user", *options)


def without_apt():
    """What goes before a command, to hide apt's programs and settings."""
    folders = [word for folder in ("/etc/apt", "/usr/lib/apt") for word in ("--tmpfs", folder)]
    programs = [word for p in Path("/usr/bin").glob("apt*") for word in ("--bind", os.devnull, p)]
    return bubblewrap(*folders, *programs)


def cache_with(folder, *names, bazel=(BAZEL, "bazel-registry")):
    """A cache of its own, which borrows these SDKs."""
    (folder / "sdks").mkdir(parents=True)
    for name in (*bazel, *names):
        (folder / "sdks" / sdk(name).name).symlink_to(sdk(name))
    return folder
