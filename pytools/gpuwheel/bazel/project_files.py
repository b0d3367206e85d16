"""What a project's own Bazel files say of how Bazel must be started."""

import re
import sys
from pathlib import Path

from gpuwheel.errors import UsageError
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.user_text import read_user_text

_WORKSPACE_FILES = ("WORKSPACE.bazel", "WORKSPACE")


def module_uses_gpuwheel(folder: Path) -> bool:
    module = _text(folder / "MODULE.bazel")
    labels = re.findall(r'include\("//([^"]*)"', module)
    included = [_text(folder / label.replace(":", "/").lstrip("/")) for label in labels]
    return any("gpuwheel" in text for text in [module, *included])


def workspace_uses_gpuwheel(folder: Path) -> bool:
    return any("gpuwheel" in _text(folder / name) for name in _WORKSPACE_FILES)


def goes_without_bzlmod(folder: Path) -> bool:
    """If only its WORKSPACE uses gpuwheel, or if the user says so."""
    asked = re.search(r"--noenable_bzlmod|--enable_bzlmod=(false|no|0)", own_flags(folder))
    return workspace_uses_gpuwheel(folder) and (bool(asked) or not module_uses_gpuwheel(folder))


def own_flags(folder: Path) -> str:
    """Those of the command line and of its .bazelrc."""
    return "\n".join([*sys.argv, re.sub(r"#.*", "", _text(folder / ".bazelrc"))])


def bazel_sdk(folder: Path, catalog: Catalog) -> str:
    """The release that its .bazelversion names if that is locked, and otherwise the usual one."""
    name = "bazel-" + _text(folder / ".bazelversion").strip().partition("\n")[0]
    if not (name in catalog.table.recipes and name[6].isdigit()):
        return "bazel"
    if goes_without_bzlmod(folder):
        raise UsageError(
            f"without Bzlmod, Bazel {name[6:]} would download rules that no lock pins. "
            f"Remove {folder / '.bazelversion'}, or build with a MODULE.bazel."
        )
    return name


def _text(path: Path) -> str:
    return read_user_text(path) if path.is_file() else ""
