"""The names and tags of CPython releases."""

import re
from dataclasses import dataclass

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
        # Not from `packaging`, whose releases differ, while a lock must always give one wheel.
        stable = [("cp" + release.replace(".", ""), "abi3") for release in reversed(self.abi3)]
        older = [(f"py{self.major}{minor}", "none") for minor in range(self.minor, -1, -1)]
        return [(self.tag, self.abi_tag), *stable, (self.tag, "none"), ("py3", "none"), *older]
