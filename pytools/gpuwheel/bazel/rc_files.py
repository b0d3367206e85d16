"""Write the .bazelrc files that come before and after a project's own."""

import codecs
import shlex
from collections.abc import Sequence
from pathlib import Path

from gpuwheel.bazel import bazel7
from gpuwheel.bazel.catalog_export import catalog_repository
from gpuwheel.bazel.memory import action_megabytes
from gpuwheel.bazel.modules import registry_flags
from gpuwheel.bazel.project_files import flag_values
from gpuwheel.bazel.stored import stored_file
from gpuwheel.bazel.version import BAZEL_7
from gpuwheel.catalog.table import load_table
from gpuwheel.common.files import read_user_text
from gpuwheel.common.paths import cache_dir, module_root
from gpuwheel.fetch.store import Store

_DISK_CACHE_SIZE = "10G"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)


def defaults_rc(workspace: Path, store: Store, version: str, build_flags: Sequence[str]) -> Path:
    common = registry_flags(workspace, store, version)
    if workspace != module_root():
        common.append(f"--override_module=gpuwheel={module_root()}")
    build = [
        f"--disk_cache={cache_dir() / 'actions'}",
        f"--experimental_disk_cache_gc_max_size={_DISK_CACHE_SIZE}",
        # Bazel's default is five minutes, which a busy host may never see.
        "--experimental_disk_cache_gc_idle_delay=10s",
        *_memory_flags(workspace),
        *build_flags,
    ]
    lines = [f"common {shlex.quote(flag)}\n" for flag in common]
    lines += [f"build {shlex.quote(flag)}\n" for flag in build]
    if version == BAZEL_7:
        lines += [f"{line}\n" for line in bazel7.RC_LINES]
    own = [name for name in store.catalog.configs if name not in load_table().configs]
    lines += [f"build:{name} --@gpuwheel//:config={name}\n" for name in own]
    return stored_file("".join(lines), ".bazelrc")


def workspace_rc(workspace: Path, catalog: str) -> Path:
    """Write the .bazelrc for a build without Bzlmod, and return its path."""
    # A WORKSPACE macro can read no file, so it gets the catalog as a repository to load.
    repositories = {"gpuwheel_catalog_export": catalog_repository(catalog)}
    repositories |= {"gpuwheel": module_root()} if workspace != module_root() else {}
    flags = ["--noenable_bzlmod", "--enable_workspace"]
    flags += [f"--override_repository={name}={path}" for name, path in repositories.items()]
    return stored_file("".join(f"common {shlex.quote(flag)}\n" for flag in flags), ".bazelrc")


def readable_rc(path: Path) -> Path:
    """Return the .bazelrc, or a copy without its byte-order mark if it has one."""
    # Bazel would pass over a line that starts with a byte-order mark.
    has_mark = path.is_file() and path.read_bytes().startswith(_BYTE_ORDER_MARKS)
    return stored_file(read_user_text(path), ".bazelrc") if has_mark else path


def _memory_flags(workspace: Path) -> list[str]:
    """Return the flag for our memory budget, unless the user has set their own."""
    # Ours would win over a budget that the user has set in Bazel's older spelling.
    if flag_values(workspace, "local_ram_resources"):
        return []
    return [f"--local_resources=memory={action_megabytes()}"]
