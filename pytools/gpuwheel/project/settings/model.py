"""Every setting, with its type, default and description."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from gpuwheel.bazel.remote import Remote, read_headers
from gpuwheel.catalog.lock import ECOSYSTEMS
from gpuwheel.fetch.network import Network
from gpuwheel.project.settings import values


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


@dataclass(frozen=True)
class Settings:
    config: Annotated[
        tuple[str, ...],
        Setting(values.WORDS, "Platforms, such as cpu, cu124, rocm6.1 or xpu.", from_sdist=True),
    ] = ()
    python: Annotated[
        tuple[str, ...], Setting(values.WORDS, "CPython versions, such as 3.11, 3.10.12 or 3.14t.")
    ] = ()
    torch: Annotated[
        tuple[str, ...], Setting(values.WORDS, "torch releases, such as 2.5.0.", from_sdist=True)
    ] = ()
    arch: Annotated[
        tuple[str, ...],
        Setting(
            values.WORDS, "GPU architectures, such as 8.0,9.0+PTX, gfx90a or pvc.", from_sdist=True
        ),
    ] = ()
    manylinux: Annotated[
        str, Setting(values.MANYLINUX, "2014 builds for glibc 2.17.", from_sdist=True)
    ] = "2_28"
    way: Annotated[
        str,
        Setting(values.WAY, "general runs a project's own build as one action.", from_sdist=True),
    ] = "auto"
    env: Annotated[
        dict[str, str],
        Setting(
            values.VARIABLES,
            "A variable for a project's own build.",
            from_sdist=True,
            needs_no_build_file=True,
        ),
    ] = field(default_factory=dict)
    build_requires: Annotated[
        tuple[str, ...],
        Setting(
            values.REQUIREMENTS,
            "A build requirement that the project does not declare.",
            from_sdist=True,
            needs_no_build_file=True,
        ),
    ] = ()
    conda: Annotated[
        tuple[str, ...],
        Setting(
            values.TEXTS,
            "A package of conda-forge for a project's own build.",
            metavar="SPEC",
            from_sdist=True,
            needs_no_build_file=True,
        ),
    ] = ()
    local_version: Annotated[
        str, Setting(values.TEMPLATE, "The label after the version's '+'.", from_sdist=True)
    ] = "{config}"
    version_tag: Annotated[
        str, Setting(values.TAG_PATTERN, "Git tags that set the version, such as v{version}.")
    ] = ""
    out: Annotated[Path, Setting(values.FOLDER, "Where the wheels go.")] = Path("dist")
    debug: Annotated[
        bool, Setting(values.SWITCH, "Keep symbols, and do not optimise.", can_be_negated=True)
    ] = False
    jobs: Annotated[
        int | None, Setting(values.COUNT, "How many actions run at once.", short_option="-j")
    ] = None
    keep_going: Annotated[
        bool, Setting(values.SWITCH, "Deliver the wheels that build.", short_option="-k")
    ] = False
    offline: Annotated[bool, Setting(values.SWITCH, "Fail if a download is needed.")] = False
    remote_cache: Annotated[str, Setting(values.ADDRESS, "An HTTP or gRPC cache for Bazel.")] = ""
    remote_executor: Annotated[str, Setting(values.ADDRESS, "A Remote Execution API cluster.")] = ""
    remote_read_only: Annotated[
        bool, Setting(values.SWITCH, "Write nothing to the remote cache.", can_be_negated=True)
    ] = False
    credential_helper: Annotated[
        str, Setting(values.PROGRAM, "A program that gives the remote servers' credentials.")
    ] = ""
    test_command: Annotated[
        str,
        Setting(values.TEXT, "The command of the tests, such as `pytest tests`.", "COMMAND"),
    ] = ""
    test_requires: Annotated[
        tuple[str, ...], Setting(values.REQUIREMENTS, "A package that the tests need.")
    ] = ()
    test_sources: Annotated[
        tuple[str, ...], Setting(values.TEXTS, "A file or folder of the tests.", "PATH")
    ] = ()
    #: Each entry is a setting of its own, such as `mirrors.conda`.
    mirrors: dict[str, str] = field(default_factory=dict)
    #: Not a setting: whether `arch` is only the project's, which TORCH_CUDA_ARCH_LIST and its
    #: relatives override like any other variable.
    arch_is_default: bool = True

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
    name.replace("_", "-"): annotation.__metadata__[0]
    for name, annotation in Settings.__annotations__.items()
    if hasattr(annotation, "__metadata__")
} | {
    f"mirrors.{name}": Setting(values.TEXT, f"The address of a mirror for {name} downloads.", "URL")
    for name in ECOSYSTEMS
}


def variable_name(key: str) -> str:
    return "PYTOOLS_" + re.sub(r"\W", "_", key).upper()


def default_text(key: str) -> str:
    """Return a setting's default as users would type it, or nothing if it is empty or off."""
    return str(getattr(Settings(), key.replace("-", "_"), "") or "")
