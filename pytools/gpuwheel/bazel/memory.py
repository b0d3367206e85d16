"""Work out how much memory Bazel may hand out to actions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEGABYTE = 1 << 20
# Bazel's own server takes about this much, and other programs need some too.
_RESERVED = 1024 * _MEGABYTE
_SHARE = 0.8


def action_megabytes(root: Path = Path("/")) -> int:
    """Return the memory budget for actions, within the limits of every enclosing cgroup."""
    # Bazel's own default misses a limit on a parent cgroup, as systemd and Kubernetes set.
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    total = min([physical, *_cgroup_limits(root)])
    # With too little for any action, Bazel runs one at a time.
    return max(1, int(min(total * _SHARE, total - _RESERVED)) // _MEGABYTE)


def _cgroup_limits(root: Path) -> Iterator[int]:
    try:
        memberships = (root / "proc/self/cgroup").read_text(errors="replace").splitlines()
    except OSError:
        return
    for _, controllers, name in (line.split(":", 2) for line in memberships):
        if not controllers:
            mount, files = "sys/fs/cgroup", ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            mount, files = "sys/fs/cgroup/memory", ["memory.limit_in_bytes"]
        else:
            continue
        # A container may see its own group as the root, and so only the last of these.
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            for file in files:
                with suppress(OSError, ValueError):  # no such group, or "max"
                    yield int((root / mount / folder / file).read_text())
