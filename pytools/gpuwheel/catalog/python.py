"""The names and tags of CPython releases."""

import re
from dataclasses import dataclass

from packaging.tags import compatible_tags, cpython_tags

_PYTHON_NAME = re.compile(r"(\d+)\.(\d+)(\.\d+)?(t?)")


@dataclass(frozen=True, order=True)
class Python:
    """A CPython release, named like 3.11, 3.10.12 or 3.14t."""

    major: int
    minor: int
    patch: str
    threading: str

    @classmethod
    def parse(cls, name: str) -> "Python | None":
        match = _PYTHON_NAME.fullmatch(name)
        return cls(int(match[1]), int(match[2]), match[3] or "", match[4]) if match else None

    @property
    def name(self) -> str:
        return self.version + self.threading

    @property
    def version(self) -> str:
        return f"{self.major}.{self.minor}{self.patch}"

    @property
    def series(self) -> str:
        return f"{self.major}.{self.minor}{self.threading}"

    @property
    def tag(self) -> str:
        return f"cp{self.major}{self.minor}"

    @property
    def abi_tag(self) -> str:
        return self.tag + ("m" if self.minor < 8 else self.threading)

    @property
    def abi3(self) -> list[str]:
        """The releases whose stable ABI it can load. A free-threaded Python has none."""
        return [] if self.threading else [f"{self.major}.{n}" for n in range(2, self.minor + 1)]

    @property
    def accepted_tags(self) -> list[tuple[str, str]]:
        """The Python and ABI tags of the wheels that it can install, the best first."""
        version, platforms = (self.major, self.minor), ["any"]
        tags = [
            *cpython_tags(version, [self.abi_tag], platforms),
            *compatible_tags(version, self.tag, platforms),
        ]
        return list(dict.fromkeys((tag.interpreter, tag.abi) for tag in tags))
