"""Carry a version through an sdist, which has no config, no torch and no git."""

import re
from pathlib import Path

from packaging.version import InvalidVersion, Version

from gpuwheel.actions.wheel.core_metadata import parse_metadata, with_local
from gpuwheel.actions.wheel.versioning import Versioning
from gpuwheel.backend.options import Options
from gpuwheel.bazel.git import read_git
from gpuwheel.common.console import print_line
from gpuwheel.common.errors import UsageError


def of_unpacked_sdist(folder: Path) -> Version | None:
    path = folder / "PKG-INFO"
    if not path.is_file():
        return None
    try:
        return Version(parse_metadata(path.read_bytes()).get("Version", ""))
    except InvalidVersion as error:
        raise UsageError(f"{path} has no valid version. Delete the file.") from error


def for_sdist(own: Version, options: Options) -> Version:
    """Return an sdist's version, with all that git gives and nothing else of the label."""
    if released := of_unpacked_sdist(options.folder):
        return released
    settings = options.settings
    if not settings.uses_git:
        return own
    template = "{git}" if "{git}" in settings.local_version else ""
    git = read_git(options.workspace)
    return Versioning(template, settings.version_tag, **vars(git)).version(own)


def flags_without_git(options: Options) -> list[str]:
    """Return the options that keep git out of a build from an sdist."""
    # The sdist's version already holds all that git had to say.
    template = re.sub(r"[._-]?[^\W_]*\{git\}[^\W_]*", "", options.asked("local-version") or "")
    return ["--version-tag=", f"--local-version={template.lstrip('+._-')}"]


def for_wheel(released: Version, built: Version, options: Options) -> Version:
    """Return the version of a wheel from an sdist: the sdist's, unless a label is asked for."""
    # pip rejects a wheel from an index's sdist unless the two have one version.
    if options.asked("local-version"):
        own = (released.local or "").split(".")
        return with_local(released, *(p for p in (built.local or "").split(".") if p not in own))
    print_line(
        f"note: the wheel keeps its sdist's version, {released}. "
        "`-C local-version={config}` adds a label."
    )
    return released
