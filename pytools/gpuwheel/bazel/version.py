"""Choose which of the locked Bazel releases runs a project."""

import re
from pathlib import Path

from gpuwheel.bazel.project_files import goes_without_bzlmod, is_switched, pinned_version
from gpuwheel.common.errors import UsageError
from gpuwheel.common.paths import module_root
from gpuwheel.fetch.store import Store

BAZEL_7, BAZEL_8 = "7.7.1", "8.7.0"
#: Each release's name among the SDKs. Users' locks and caches hold these names.
SDK_NAMES = {BAZEL_7: "bazel", BAZEL_8: "bazel-8.7.0"}


def choose_version(workspace: Path, store: Store) -> str:
    """Return Bazel 8, unless the project needs 7, or is offline with only 7 in the cache."""
    # Ours names the default, and does not ask for it.
    pinned = pinned_version(workspace) if workspace != module_root() else ""
    without_bzlmod = goes_without_bzlmod(workspace)
    if pinned == BAZEL_8 and without_bzlmod:
        raise UsageError(
            f"without Bzlmod, Bazel {BAZEL_8} would download rules that no lock pins. "
            f"Remove {workspace / '.bazelversion'}, or build with a MODULE.bazel."
        )
    if pinned == BAZEL_8:
        return BAZEL_8
    reads_workspace = without_bzlmod or is_switched(workspace, "enable_workspace")
    if reads_workspace or re.match(r"[0-7](\.|$)", pinned):
        return BAZEL_7
    if store.network.offline and not store.has(SDK_NAMES[BAZEL_8]):
        return BAZEL_7 if store.has(SDK_NAMES[BAZEL_7]) else BAZEL_8
    return BAZEL_8
