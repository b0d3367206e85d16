"""Find what would stop a build on this host, and how to fix it."""

import os
import platform
import shutil
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gpuwheel.bazel.host import WEAK_SANDBOX, check_host, has_user_namespaces
from gpuwheel.bazel.memory import action_megabytes
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.lock import Package
from gpuwheel.common.errors import GpuwheelError
from gpuwheel.common.paths import cache_dir, scratch_dir
from gpuwheel.common.words import counted, file_size
from gpuwheel.fetch.debian import find_mirror
from gpuwheel.fetch.downloads import download_once, message_of
from gpuwheel.fetch.network import Network
from gpuwheel.project.cache import read_cache, use_cache
from gpuwheel.project.settings.load import load_settings
from gpuwheel.project.workspace import own_workspace

# What one CUDA or HIP compile with torch's headers is taken to need.
_LITTLE_MEGABYTES = 3072
_LITTLE_DISK = 10_000_000_000
_NO_DISK = 2_000_000_000
_MIRROR_SECONDS = 30
#: Each mirror is asked for the smallest package of an SDK. Debian's is from its stable suite.
_PROBES = {
    "conda": "gcc",
    "pypi": "action-tools",
    "debian": "rocm-library-headers",
    "github": "bazel-registry",
}
_OTHER_CACHE = "Set PYTOOLS_CACHE_DIR to a folder on another disk."


@dataclass(frozen=True)
class Finding:
    status: Literal["ok", "warning", "fault"]
    subject: str
    detail: str
    hint: str = ""


def examine(path: Path) -> Iterator[Finding]:
    try:
        check_host()
    except GpuwheelError as error:
        yield _fault("host", error)
        return
    yield from (_host(), _sandbox())
    try:
        use_cache(cache_dir())
    except GpuwheelError as error:
        yield _fault("cache", error)
        return
    yield from (_cache(), _disk())
    try:
        folder = own_workspace(path.resolve()) or path.resolve()
        network = load_settings(folder, os.environ, {}).network
        catalog = Catalog.load(folder)
    except GpuwheelError as error:
        yield _fault("settings", error)
        return
    yield from (_mirror(ecosystem, catalog, network) for ecosystem in ("conda", "pypi"))
    yield (debian := _mirror("debian", catalog, network))
    # Bazel's modules come from either.
    if debian.status != "ok":
        yield _mirror("github", catalog, network)


def _fault(subject: str, error: GpuwheelError) -> Finding:
    detail, _, hint = str(error).partition("\n")
    return Finding("fault", subject, detail, " ".join(hint.split()))


def _host() -> Finding:
    megabytes = action_megabytes()
    detail = (
        f"x86-64 Linux, {' '.join(platform.libc_ver())}, "
        f"{counted(len(os.sched_getaffinity(0)), 'core')}, "
        f"{file_size(megabytes << 20)} of memory for compiles"
    )
    if megabytes < _LITTLE_MEGABYTES:
        hint = "A kernel that includes torch may need more. Raise the host's or cgroup's limit."
        return Finding("warning", "host", detail, hint)
    return Finding("ok", "host", detail)


def _sandbox() -> Finding:
    if has_user_namespaces():
        return Finding("ok", "sandbox", "user namespaces are available")
    hint = (
        "On Ubuntu, set the sysctl kernel.apparmor_restrict_unprivileged_userns=0. Elsewhere, "
        "raise user.max_user_namespaces, or let the container's seccomp profile allow `unshare`."
    )
    return Finding("warning", "sandbox", WEAK_SANDBOX, hint)


def _cache() -> Finding:
    if os.statvfs(cache_dir()).f_flag & os.ST_NOEXEC:
        detail = f"no compiler can run from {cache_dir()}, since its disk is mounted noexec"
        return Finding("fault", "cache", detail, _OTHER_CACHE)
    parts = read_cache()
    if foreign := [part.folder for part in parts if not os.access(part.folder, os.W_OK)]:
        detail = f"you cannot write to {foreign[0]}, as after a build under sudo"
        return Finding("fault", "cache", detail, "Take it back with `chown -R`, or delete it.")
    return Finding("ok", "cache", f"{file_size(sum(p.size for p in parts))} in {cache_dir()}")


def _disk() -> Finding:
    free = shutil.disk_usage(cache_dir()).free
    detail = f"{file_size(free)} free"
    if free >= _LITTLE_DISK:
        return Finding("ok", "disk", detail)
    hint = f"An SDK or a torch takes gigabytes. `pytools clean` frees the cache. {_OTHER_CACHE}"
    return Finding("fault" if free < _NO_DISK else "warning", "disk", detail, hint)


def _mirror(ecosystem: str, catalog: Catalog, network: Network) -> Finding:
    if network.offline:
        return Finding("warning", ecosystem, "not tried", "Unset `offline` to try this mirror.")
    hint = f"Set `mirrors.{ecosystem}` in [tool.pytools], or PYTOOLS_MIRRORS_{ecosystem.upper()}."
    if ecosystem == "debian" and not find_mirror(network):
        detail = "there is no Debian mirror, which ROCm and --arch=pvc need"
        return Finding("warning", ecosystem, detail, hint)
    packages = catalog.sdk(_PROBES[ecosystem]).packages
    package = min((p for p in packages if p.ecosystem == ecosystem), key=lambda p: p.size)
    if problem := _try_download(package, network):
        detail = f"cannot download {package.name} {package.version}: {problem}"
        return Finding("fault", ecosystem, detail, f"Check the network and proxy. {hint}")
    return Finding("ok", ecosystem, f"the mirror served {package.name} {package.version}")


def _try_download(package: Package, network: Network) -> str:
    """Download a package, and return the problem, or "" if there is none."""
    # It runs in a thread that can be left behind, since not every client gives up by itself.
    problems = [f"no answer in {_MIRROR_SECONDS} s"]

    def download(path: Path) -> None:
        try:
            download_once(package, path, network)
            problems.append("")
        except Exception as error:  # each client has exceptions of its own
            problems.append(" ".join(message_of(error).split()))

    with scratch_dir() as scratch:
        thread = threading.Thread(target=download, args=[scratch / "package"], daemon=True)
        thread.start()
        thread.join(_MIRROR_SECONDS)
    return problems[-1]
