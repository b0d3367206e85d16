"""What a project turned out to be, in one cell. An action writes this, and `pytools` reads it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

#: Where the headers of build requirements go, among the project's own files.
SITE_FOLDER = "_site"


@dataclass(frozen=True)
class Extension:
    """Paths are relative to the project."""

    module: str
    #: Whether its file name has Python's ABI tag.
    abi_suffix: bool
    host_sources: list[str]
    device_sources: list[str]
    #: Those of both that plainly depend on the Python version.
    bindings: list[str]
    headers: list[str]
    includes: list[str]
    #: -D and -U flags, for every compiler.
    macros: list[str]
    host_flags: list[str]
    device_flags: list[str]
    link_flags: list[str]
    #: Those that its flags name.
    archs: list[str]
    #: Labels of gpuwheel, such as "torch" and "cublas".
    deps: list[str]


@dataclass(frozen=True)
class Reading:
    config: str
    python: str
    torch: str | None
    #: All its build requirements that are known so far, and those that the lock does not meet.
    requires: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    #: Its conda specs, if they are not locked.
    missing_conda: list[str] = field(default_factory=list)
    #: Whether it imports or requires a torch that it was not given.
    wants_torch: bool = False
    #: Why our rules cannot compile its extensions.
    objection: str = ""
    extensions: list[Extension] = field(default_factory=list)
    #: Each source and header of theirs -> its sha256.
    files: dict[str, str] = field(default_factory=dict)
    #: Those of them that the project's build wrote.
    generated: list[str] = field(default_factory=list)
    #: The vendors' libraries that its files mention, as labels of gpuwheel.
    libraries: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return not (self.missing or self.missing_conda or self.wants_torch)

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, path: Path) -> "Reading":
        fields = json.loads(path.read_text(encoding="utf-8"))
        return cls(**fields | {"extensions": [Extension(**e) for e in fields["extensions"]]})
