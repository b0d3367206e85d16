"""Settings: [tool.pytools], then PYTOOLS_* variables, then flags, the later winning."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpuwheel.bazel.remote import Remote, read_headers
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.files import read_toml
from gpuwheel.fetch.network import Network
from gpuwheel.project.setting_values import PARSERS

_FOR_EXISTING_PROJECTS = ("env", "build-requires", "conda")
# An sdist may say how it is built, but not where its wheels go or what runs on this host.
_FROM_AN_ARCHIVE = (
    *_FOR_EXISTING_PROJECTS,
    "config",
    "torch",
    "arch",
    "local-version",
    "manylinux",
)


@dataclass(frozen=True)
class Settings:
    config: tuple[str, ...] = ()
    python: tuple[str, ...] = ()
    torch: tuple[str, ...] = ()
    arch: tuple[str, ...] = ()
    local_version: str = "{config}"
    version_tag: str = ""
    manylinux: str = "2_28"
    out: Path = Path("dist")
    debug: bool = False
    jobs: int | None = None
    keep_going: bool = False
    offline: bool = False
    remote_cache: str = ""
    remote_executor: str = ""
    remote_read_only: bool = False
    credential_helper: str = ""
    mirrors: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    build_requires: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    way: str = ""
    test_command: str = ""
    test_requires: tuple[str, ...] = ()
    test_sources: tuple[str, ...] = ()
    #: Not a setting: whether `arch` is only the project's, which TORCH_CUDA_ARCH_LIST and its
    #: relatives override like any other variable.
    arch_is_default: bool = True

    @property
    def uses_git(self) -> bool:
        return "{git}" in self.local_version or bool(self.version_tag)

    @property
    def for_existing_projects(self) -> list[str]:
        return [key for key in _FOR_EXISTING_PROJECTS if getattr(self, key.replace("-", "_"))]

    @property
    def network(self) -> Network:
        return Network(self.mirrors, self.offline)

    @property
    def remote(self) -> Remote:
        cache, executor = ("", "") if self.offline else (self.remote_cache, self.remote_executor)
        headers = read_headers(os.environ) if cache or executor else {}
        return Remote(cache, executor, self.remote_read_only, self.credential_helper, headers)


KEYS = tuple(PARSERS)


def load_settings(
    workspace: Path,
    environment: Mapping[str, str],
    flags: Mapping[str, object],
    is_archive: bool = False,
) -> Settings:
    """`flags` has a value of None or () for each flag that was not given."""
    settings = Settings()
    pyproject = workspace / "pyproject.toml"
    for key, value in _project_table(pyproject).items():
        if is_archive and key not in _FROM_AN_ARCHIVE:
            continue
        if key not in PARSERS:
            raise unknown("setting", key, KEYS, f" (in [tool.pytools] of {pyproject})")
        if key == "credential-helper" and isinstance(value, str) and "/" in value:
            path = value.strip()  # The parser refuses one that is not printable.
            value = str(workspace / os.path.expanduser(path)) if path.isprintable() else value
        settings = _set(settings, key, value, f"`{key}` in {pyproject}")
        if key == "out":
            settings = replace(settings, out=workspace / settings.out)
    project_arch = settings.arch
    for key in KEYS:
        variable = "PYTOOLS_" + re.sub(r"\W", "_", key).upper()
        if environment.get(variable):
            settings = _set(settings, key, environment[variable], variable)
    for name, value in flags.items():
        if value is not None and value != ():
            key = name.replace("_", "-")
            settings = _set(settings, key, value, f"--{key}")
    return replace(settings, arch_is_default=settings.arch is project_arch)


def _project_table(pyproject: Path) -> dict[str, object]:
    tools = read_toml(pyproject).get("tool", {}) if pyproject.is_file() else {}
    table = tools.get("pytools", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict) or not isinstance(table.get("mirrors", {}), dict):
        raise UsageError(f"[tool.pytools] and its `mirrors` must be tables, in {pyproject}")
    table.pop("configs", None)  # The catalog reads these.
    mirrors = {f"mirrors.{name}": value for name, value in table.pop("mirrors", {}).items()}
    return table | mirrors


def _set(settings: Settings, key: str, value: object, source: str) -> Settings:
    try:
        parsed = PARSERS[key](value)
    except ValueError as error:
        raise UsageError(f"{source} {error}") from error
    if key.startswith("mirrors."):
        return replace(settings, mirrors=settings.mirrors | {key.partition(".")[2]: parsed})
    if key == "env":
        parsed = settings.env | parsed
    return replace(settings, **{key.replace("-", "_"): parsed})
