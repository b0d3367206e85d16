"""Check that this host has what Bazel and the toolchains need."""

import ctypes
import functools
import os
import platform
import shutil
import signal
import subprocess
from collections.abc import Callable

from gpuwheel.common.errors import UsageError
from gpuwheel.common.paths import cache_dir

WEAK_SANDBOX = (
    "user namespaces are not available, so the sandbox is weaker. A build can see this host's "
    "files and network. A project's own build may differ from one run to the next, so no cache "
    "keeps it."
)
#: With this, a project's own build is cached, and fails in a weak sandbox. See rules/sandbox.bzl.
FULL_SANDBOX_BUILD_FLAG = "--define=gpuwheel_sandbox=full"
#: Actions run with the rights of Bazel's server, which outlives a command. Nothing reads this
#: option, but Bazel replaces a server whose startup options are not the command's.
WEAK_SANDBOX_STARTUP_FLAG = "--host_jvm_args=-Dgpuwheel.sandbox=weak"

# fetch/conda.py solves for this one.
_OLDEST_GLIBC = (2, 28)
# A build removes its scratch files, so a disk that it has filled is not quite full afterwards.
_NEARLY_FULL = 200_000_000

_CLONE_NEWNS, _CLONE_NEWUTS, _CLONE_NEWIPC = 0x20000, 0x4000000, 0x8000000
_CLONE_NEWUSER, _CLONE_NEWPID, _CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
_NAMESPACES = (
    _CLONE_NEWNS | _CLONE_NEWUTS | _CLONE_NEWIPC | _CLONE_NEWUSER | _CLONE_NEWPID | _CLONE_NEWNET
)
_MS_NOSUID, _MS_NODEV, _MS_NOEXEC = 0x2, 0x4, 0x8
_MS_REC, _MS_PRIVATE = 0x4000, 0x40000
_PR_SET_PDEATHSIG = 1


def check_host() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise UsageError(
            f"the toolchains run only on x86-64 Linux, and this is {platform.machine()} "
            f"{platform.system()}. Build on such a host."
        )
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < _OLDEST_GLIBC:
        found = f"glibc {version}" if library == "glibc" else "another C library"
        raise UsageError(
            f"the toolchains need glibc {'.'.join(map(str, _OLDEST_GLIBC))} or newer, and this "
            f"host has {found}. Build on a newer Linux."
        )


@functools.cache
def has_user_namespaces() -> bool:
    """Return whether a process can make the namespaces and mounts of the build sandbox."""
    libc = ctypes.CDLL(None)

    def enter() -> None:
        if libc.unshare(_NAMESPACES):
            os._exit(1)
        # Ubuntu's AppArmor rules allow the namespaces, but no mount in them.
        if libc.mount(None, b"/", None, _MS_REC | _MS_PRIVATE, None):
            os._exit(1)
        # Only a child is inside the new PID namespace, and so may mount its /proc.
        if child := os.fork():
            os._exit(bool(os.waitpid(child, 0)[1]))
        # This fails in a container that hides parts of /proc.
        flags = _MS_NOSUID | _MS_NODEV | _MS_NOEXEC
        os._exit(bool(libc.mount(b"proc", b"/proc", b"proc", flags, None)))

    return not subprocess.call(["true"], preexec_fn=enter)


def interrupted_when_we_die() -> Callable[[], object]:
    """Return a `preexec_fn` that has the child interrupted when this process dies."""
    # Bazel would otherwise go on compiling after `kill -9`.
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGINT)


def full_disk_hint() -> str:
    """Return a hint if the cache's disk is nearly full, or else an empty string."""
    # Compilers and Bazel each fail in their own words when the disk is full.
    if not cache_dir().is_dir() or shutil.disk_usage(cache_dir()).free >= _NEARLY_FULL:
        return ""
    return (
        f"\n  The disk of {cache_dir()} is full, or nearly. Free some space, as with "
        "`pytools clean`, or set PYTOOLS_CACHE_DIR."
    )
