"""Settings: [tool.pytools], then PYTOOLS_* variables, then flags, the later winning."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from gpuwheel.bazel.remote import Remote, read_headers, split_address
from gpuwheel.errors import UsageError, unknown
from gpuwheel.files import read_toml
from gpuwheel.sdk.lock import ECOSYSTEMS
from gpuwheel.sdk.network import Network

_PLACEHOLDERS = ("{config}", "{torch}", "{git}")
_WAYS = ("auto", "fast", "general")
_FOR_EXISTING_PROJECTS = ("env", "build-requires", "conda", "way")
# An sdist may say how it is built, but not where its wheels go or what runs on this machine.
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


def _is_line(value: object) -> bool:
    return isinstance(value, str) and value.strip().isprintable()


def _text(value: object) -> str:
    if not _is_line(value):
        raise ValueError("must be a string of one line")
    return str(value).strip()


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


def _variables(value: object) -> dict[str, str]:
    """A table, a list of NAME=VALUE, or in a variable such words as a shell would split them."""
    if isinstance(value, dict):
        if not all(type(item) in (str, int) for item in value.values()):
            raise ValueError("must have strings as its values; quote them")
        value = [f"{name}={item}" for name, item in value.items()]
    words = shlex.split(value) if isinstance(value, str) else _texts(value)
    for word in words:
        if not re.fullmatch(r"[A-Za-z_]\w*=.*", word, re.ASCII) or not word.isprintable():
            raise ValueError(f"has '{word}', and needs NAME=VALUE on one line")
    return dict(word.split("=", 1) for word in words)


def _texts(value: object) -> tuple[str, ...]:
    """Each may hold spaces and commas, so a variable needs quotes as in a shell."""
    items = shlex.split(value) if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        raise ValueError("must be a list of strings")
    return tuple(map(_text, items))


def _requirements(value: object) -> tuple[str, ...]:
    for text in _texts(value):
        try:
            Requirement(text)
        except InvalidRequirement:
            raise ValueError(f"has '{text}', which is not a requirement like numpy>=2") from None
    return _texts(value)


def _way(value: object) -> str:
    if _text(value).lower() not in _WAYS:
        raise ValueError(f"must be one of {', '.join(_WAYS)}")
    return _text(value).lower()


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
    "env": _variables,
    "build-requires": _requirements,
    "conda": _texts,
    "way": _way,
    "test-command": _text,
    "test-requires": _requirements,
    "test-sources": _texts,
} | {f"mirrors.{ecosystem}": _text for ecosystem in ECOSYSTEMS}

KEYS = tuple(_PARSERS)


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
        if key not in _PARSERS:
            raise unknown("setting", key, KEYS, f" (in [tool.pytools] of {pyproject})")
        if key == "credential-helper" and _is_line(value) and "/" in str(value):
            value = str(workspace / os.path.expanduser(_text(value)))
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
    if key == "env":
        parsed = settings.env | parsed
    return replace(settings, **{key.replace("-", "_"): parsed})
