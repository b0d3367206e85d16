"""The published wheels that `repacked_wheel` starts from, and that a bundle holds.

A lock entry named like `triton==3.1.0` holds a wheel for each Python, and each is an SDK.
"""

import re
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from gpuwheel.catalog.lock import Package
from gpuwheel.catalog.recipe import Layout
from gpuwheel.common.errors import FetchError, UsageError


@dataclass(frozen=True)
class UpstreamWheel:
    release: str
    package: Package

    def __post_init__(self) -> None:
        if self.package.build.count("-") < 2:
            raise FetchError(
                f"the lock's `build` of {self.package} is not a wheel's tags. Restore the lock "
                "from version control, or delete that entry and run `pytools lock`."
            )

    @property
    def sdk(self) -> str:
        return f"wheel-{self.package.name}-{self.package.sha256[:8]}"

    @property
    def packed_sdk(self) -> str:
        return f"packed-{self.sdk}"

    @property
    def layouts(self) -> dict[str, Layout]:
        return {self.sdk: Layout(), self.packed_sdk: Layout(keep=["packed"])}

    @property
    def python_tag(self) -> str:
        return self.package.build.split("-")[-3]

    @property
    def abi_tag(self) -> str:
        return self.package.build.split("-")[-2]

    @property
    def pure(self) -> bool:
        return self.package.build.endswith("-any")

    def has_tag(self, python_tag: str, abi_tag: str) -> bool:
        return python_tag in self.python_tag.split(".") and abi_tag in self.abi_tag.split(".")

    def for_starlark(self) -> dict[str, object]:
        names = ("sdk", "python_tag", "abi_tag", "pure")
        return {name: getattr(self, name) for name in names}


def is_release(lock_entry: str) -> bool:
    return "==" in lock_entry and " " not in lock_entry


def parse_release(text: str) -> str:
    """Check a release such as triton==3.1.0, and return the name of its lock entry."""
    match = re.fullmatch(r"\s*([\w.-]+)\s*==\s*(\d[a-z0-9.]*)\s*", text, re.ASCII)
    if not match:
        raise UsageError(f"'{text}' must name one release, like triton==3.1.0.")
    return f"{canonicalize_name(match[1])}=={match[2]}"
