"""Every setting, with its type, default and description."""

import os
import re
from copy import copy
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from gpuwheel.bazel.remote import Remote, read_headers
from gpuwheel.catalog.locations import Location
from gpuwheel.catalog.lock import ECOSYSTEMS
from gpuwheel.fetch.network import Network
from gpuwheel.project.settings import values
from gpuwheel.project.settings.values import SWITCH, TEXT, TEXTS, WORDS


@dataclass(frozen=True)
class Setting:
    type: values.ValueType
    help: str
    #: Replaces that of the type.
    metavar: str = ""
    #: Its option has this short name too, or a `--no-` form.
    short_option: str = ""
    can_be_negated: bool = False
    #: Whether an sdist's pyproject.toml may set it. That may say how the sdist is built, but not
    #: where its wheels go or what runs on the host.
    from_sdist: bool = False
    #: Whether a BUILD file has an attribute in its place.
    needs_no_build_file: bool = False


def _setting(type: values.ValueType, default: object, help: str, **more: Any) -> Any:
    metadata = {Setting: Setting(type, help, **more)}
    return field(default_factory=lambda: copy(default), metadata=metadata)


_sdist_setting = partial(_setting, from_sdist=True)
_own_build_setting = partial(_sdist_setting, needs_no_build_file=True)
Texts = tuple[str, ...]


@dataclass(frozen=True)
class Settings:
    config: Texts = _sdist_setting(WORDS, (), "Configs, such as cpu, cu124, rocm6.1 or xpu.")
    python: Texts = _setting(WORDS, (), "CPython versions, such as 3.11, 3.10.12 or 3.14t.")
    torch: Texts = _sdist_setting(WORDS, (), "torch releases, such as 2.5.0.")
    platform: Texts = _setting(
        values.PLATFORM_NAMES, (), "Processors: x86_64, which is the default, or aarch64."
    )
    arch: Texts = _sdist_setting(
        WORDS, (), "GPU architectures, such as 8.0,9.0+PTX, gfx90a or pvc."
    )
    manylinux: str = _sdist_setting(values.MANYLINUX, "2_28", "2014 builds for glibc 2.17.")
    way: str = _sdist_setting(
        values.WAY, "auto", "general runs a project's own build as one action."
    )
    torch_headers: str = _sdist_setting(
        values.HEADERS, "lean", "full leaves nothing out of torch's headers."
    )
    env: dict[str, str] = _own_build_setting(
        values.VARIABLES, {}, "A variable for a project's own build."
    )
    build_requires: Texts = _own_build_setting(
        values.REQUIREMENTS, (), "A build requirement that the project does not declare."
    )
    conda: Texts = _own_build_setting(
        TEXTS, (), "A package of conda-forge for a project's own build.", metavar="SPEC"
    )
    local_version: str = _sdist_setting(
        values.TEMPLATE, "{config}", "The label after the version's '+'."
    )
    version_tag: str = _setting(
        values.TAG_PATTERN, "", "Git tags that set the version, such as v{version}."
    )
    out: Path = _setting(values.FOLDER, Path("dist"), "Where the wheels go.")
    debug: bool = _setting(SWITCH, False, "Keep symbols, and do not optimise.", can_be_negated=True)
    debug_symbols: Path | None = _setting(
        values.FOLDER, None, "Where the symbols of the optimised, stripped wheels go."
    )
    jobs: int | None = _setting(
        values.COUNT, None, "How many actions run at once.", short_option="-j"
    )
    keep_going: bool = _setting(SWITCH, False, "Deliver the wheels that build.", short_option="-k")
    offline: bool = _setting(SWITCH, False, "Fail if a download is needed.")
    remote_cache: str = _setting(values.ADDRESS, "", "An HTTP or gRPC cache for Bazel.")
    remote_executor: str = _setting(values.ADDRESS, "", "A Remote Execution API cluster.")
    remote_read_only: bool = _setting(
        SWITCH, False, "Write nothing to the remote cache.", can_be_negated=True
    )
    credential_helper: str = _setting(
        values.PROGRAM, "", "A program that gives the remote servers' credentials."
    )
    test_command: str = _setting(
        TEXT, "", "The command of the tests, such as `pytest tests`.", metavar="COMMAND"
    )
    test_requires: Texts = _setting(values.REQUIREMENTS, (), "A package that the tests need.")
    test_sources: Texts = _setting(TEXTS, (), "A file or folder of the tests.", metavar="PATH")
    #: Each entry is a setting of its own, such as `mirrors.conda`.
    mirrors: dict[str, str] = field(default_factory=dict)
    #: Only a package's own table has these three. The downloads are by their addresses.
    patches: Texts = ()
    provided_libraries: Texts = ()
    downloads: dict[str, Location] = field(default_factory=dict)
    #: Not a setting: whether `arch` is only the project's, which TORCH_CUDA_ARCH_LIST and its
    #: relatives override like any other variable.
    arch_is_default: bool = True
    #: The rows of [[tool.pytools.matrix]], each with its parsed values by their keys.
    matrix: tuple[dict[str, Any], ...] = ()
    #: What was set above the project's own table, and so above a row: keys, and "env.NAME".
    asked: frozenset[str] = frozenset()
    #: For the settings of one row: its number from 1 on, and those of its variables that hold.
    row: int = 0
    row_env: dict[str, str] = field(default_factory=dict)

    @property
    def uses_git(self) -> bool:
        return "{git}" in self.local_version or bool(self.version_tag)

    @property
    def for_existing_projects(self) -> list[str]:
        return [
            key
            for key, setting in SETTINGS.items()
            if setting.needs_no_build_file and getattr(self, key.replace("-", "_"))
        ]

    @property
    def network(self) -> Network:
        return Network(self.mirrors, self.offline)

    @property
    def remote(self) -> Remote:
        cache, executor = ("", "") if self.offline else (self.remote_cache, self.remote_executor)
        headers = read_headers(os.environ) if cache or executor else {}
        return Remote(cache, executor, self.remote_read_only, self.credential_helper, headers)


#: By their keys in [tool.pytools].
SETTINGS: dict[str, Setting] = {
    each.name.replace("_", "-"): each.metadata[Setting]
    for each in fields(Settings)
    if each.metadata
} | {
    f"mirrors.{name}": Setting(TEXT, f"The address of a mirror for {name} downloads.", "URL")
    for name in ECOSYSTEMS
}

_ALSO_FOR_A_PACKAGE = (
    "config torch arch env build-requires conda local-version test-command test-requires"
)
#: By their keys in [tool.pytools.packages.NAME].
PACKAGE_SETTINGS = {key: SETTINGS[key] for key in _ALSO_FOR_A_PACKAGE.split()} | {
    "downloads": Setting(values.DOWNLOADS, "What the build gets for each address that it fetches."),
    "patches": Setting(values.PATHS, "A patch for the package's files, as for `patch -p1`."),
    "provided-libraries": Setting(TEXTS, "A glob for a library that the wheel's users have."),
}


#: The keys of a row of [[tool.pytools.matrix]]: those whose product is its cells, and the others.
ROW_AXES = ("config", "platform", "torch", "python")
ROW_KEYS = (*ROW_AXES, "arch", "env")


def variable_name(key: str) -> str:
    return "PYTOOLS_" + re.sub(r"\W", "_", key).upper()


def default_text(key: str) -> str:
    """Return a setting's default as users would type it, or nothing if it is empty or off."""
    return str(getattr(Settings(), key.replace("-", "_"), "") or "")
