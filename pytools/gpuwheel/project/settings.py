"""Settings: [tool.pytools], then PYTOOLS_* variables, then flags, the later winning."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpuwheel.bazel.remote import Remote, read_headers, split_address
from gpuwheel.errors import UsageError, unknown
from gpuwheel.files import read_toml
from gpuwheel.sdk.lock import ECOSYSTEMS
from gpuwheel.sdk.network import Network

_PLACEHOLDERS = ("{config}", "{torch}", "{git}")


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
    #: Not a setting: whether `arch` is only the project's, which TORCH_CUDA_ARCH_LIST and its
    #: relatives override like any other variable.
    arch_is_default: bool = True

    @property
    def uses_git(self) -> bool:
        return "{git}" in self.local_version or bool(self.version_tag)

    @property
    def network(self) -> Network:
        return Network(self.mirrors, self.offline)

    @property
    def remote(self) -> Remote:
        cache, executor = ("", "") if self.offline else (self.remote_cache, self.remote_executor)
        headers = read_headers(os.environ) if cache or executor else {}
        return Remote(cache, executor, self.remote_read_only, self.credential_helper, headers)


def split_words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text))


def _words(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else [value]
    for item in items:
        if isinstance(item, int | float) and not isinstance(item, bool):
            raise ValueError(
                f"holds the number {item}; quote it, since TOML reads an unquoted 3.10 as 3.1"
            )
        if not isinstance(item, str):
            raise ValueError("must be a string, or a list of strings")
    return split_words(" ".join(map(str, items)))


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip().isprintable():
        raise ValueError("must be a string of one line")
    return value.strip()


def _path(value: object) -> Path:
    if not _text(value):
        raise ValueError("must name a folder")
    return Path(os.path.expanduser(_text(value)))


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false", "1", "0", "yes", "no", "on", "off"):
        raise ValueError("must be true or false")
    return word in ("true", "1", "yes", "on")


def _count(value: object) -> int:
    if not re.fullmatch(r"[1-9]\d{0,3}", str(value).strip()):
        raise ValueError("must be a whole number from 1 to 9999")
    return int(str(value))


def _template(value: object) -> str:
    template = sample = _text(value).removeprefix("+")
    for placeholder in _PLACEHOLDERS:
        sample = sample.replace(placeholder, "x")
    if not re.fullmatch(r"([a-z0-9]+([._-][a-z0-9]+)*)?", sample, re.IGNORECASE | re.ASCII):
        raise ValueError(f"may hold only letters, digits, dots, {', '.join(_PLACEHOLDERS)}")
    return template


def _tag_pattern(value: object) -> str:
    if not re.fullmatch(r"([^\s{}*]*\{version\})?", _text(value)):
        raise ValueError("must be a prefix and then {version}, such as v{version}")
    return _text(value)


def _manylinux(value: object) -> str:
    word = str(value).strip().lower().removeprefix("manylinux").lstrip("_").replace(".", "_")
    if word not in ("2014", "2_17", "2_28"):
        raise ValueError("must be 2014 or 2_28")
    return word.replace("2_17", "2014")


def _address(value: object) -> str:
    if text := _text(value):
        split_address(text)
    return text


def _program(value: object) -> str:
    """As Bazel takes it: a name on PATH, or an absolute path."""
    text = os.path.expanduser(_text(value))
    return os.path.abspath(text) if "/" in text else text


_PARSERS: dict[str, Callable[[object], Any]] = {
    "config": _words,
    "python": _words,
    "torch": _words,
    "arch": _words,
    "local-version": _template,
    "version-tag": _tag_pattern,
    "manylinux": _manylinux,
    "out": _path,
    "debug": _switch,
    "jobs": _count,
    "keep-going": _switch,
    "offline": _switch,
    "remote-cache": _address,
    "remote-executor": _address,
    "remote-read-only": _switch,
    "credential-helper": _program,
} | {f"mirrors.{ecosystem}": _text for ecosystem in ECOSYSTEMS}

KEYS = tuple(_PARSERS)


def load_settings(
    workspace: Path, environment: Mapping[str, str], flags: Mapping[str, object]
) -> Settings:
    """`flags` has a value of None or () for each flag that was not given."""
    settings = Settings()
    pyproject = workspace / "pyproject.toml"
    for key, value in _project_table(pyproject).items():
        if key not in _PARSERS:
            raise unknown("setting", key, KEYS, f" (in [tool.pytools] of {pyproject})")
        if key == "credential-helper" and isinstance(value, str) and "/" in value:
            value = str(workspace / os.path.expanduser(value))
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
        parsed = _PARSERS[key](value)
    except ValueError as error:
        raise UsageError(f"{source} {error}") from error
    if key.startswith("mirrors."):
        return replace(settings, mirrors=settings.mirrors | {key.partition(".")[2]: parsed})
    return replace(settings, **{key.replace("-", "_"): parsed})
