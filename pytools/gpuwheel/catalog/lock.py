"""The lock file: names, versions and hashes of packages, and never an address."""

import json
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote

from packaging.version import Version

from gpuwheel.common.errors import FetchError
from gpuwheel.common.files import write_text
from gpuwheel.common.platforms import split_platform

FORMAT = 1
ECOSYSTEMS = ("conda", "debian", "github", "pypi")
#: These have no default address, and no mirrors: the project declares where they are.
_DECLARED_ECOSYSTEMS = ("apt", "git", "url")
#: The JSON types of each key that is not just a string. A list holds strings.
_TYPES: dict[str, tuple[type, ...]] = {
    "format": (int,),
    "size": (int,),
    "cuda": (str, type(None)),
    "cxx11_abi": (bool,),
    "cxx_standard": (int,),
    "pybind11_defines": (list,),
    "abi_tags": (list,),
    "defines": (list,),
}


@dataclass(frozen=True, order=True)
class Package:
    ecosystem: str
    name: str
    version: str
    build: str
    #: The file's path below the root of its channel or mirror; for PyPI, its name alone.
    file: str
    size: int
    sha256: str
    #: For a Debian package, a hash of just the files that we use. See revisions.py.
    files_sha256: str = ""

    def __post_init__(self) -> None:
        if self.ecosystem not in (*ECOSYSTEMS, *_DECLARED_ECOSYSTEMS):
            raise ValueError(f"{self.name} has the unknown ecosystem '{self.ecosystem}'")
        if not re.fullmatch("[0-9a-f]{64}", self.sha256):
            raise ValueError(f"{self.name} has no valid sha256")
        if not re.fullmatch("([0-9a-f]{64})?", self.files_sha256):
            raise ValueError(f"{self.name} has no valid files_sha256")

    def __str__(self) -> str:
        return f"{self.name} {self.version} ({self.ecosystem})"

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.file).name

    @property
    def purl(self) -> str:
        """Its package URL, which names no host."""
        kind, qualifiers = {
            "conda": ("conda", {"build": self.build, "channel": "conda-forge"}),
            "debian": ("deb/debian", {"distro": self.build}),
            "pypi": ("pypi", {"file_name": self.file}),
        }.get(self.ecosystem, ("generic", {}))
        query = "&".join(f"{key}={quote(value)}" for key, value in qualifiers.items())
        version = f"@{quote(self.version, safe=':')}" if self.version else ""
        return f"pkg:{kind}/{quote(self.name)}{version}?{query}".removesuffix("?")


@dataclass(frozen=True)
class TorchFacts:
    """What a build must know of a torch release before downloading it."""

    cuda: str | None
    cxx11_abi: bool
    cxx_standard: int
    pybind11_defines: list[str]
    #: The ABI tags that the release has wheels for.
    abi_tags: list[str]
    #: The macros that its cpp_extension gives to compilers, each after the name of its list there,
    #: like "COMMON_HIP_FLAGS USE_ROCM=1". An older gpuwheel did not lock them.
    defines: list[str] = field(default_factory=list)

    def defines_in(self, lists: list[str]) -> list[str]:
        pairs = (text.partition(" ") for text in self.defines)
        return [define for name, _, define in pairs if name in lists]


@dataclass(frozen=True)
class Pins:
    packages: tuple[Package, ...]
    torch: TorchFacts | None = None

    def completed_from(self, shipped: "Pins | None") -> "Pins":
        """Add what an older gpuwheel did not lock: hashes of files, second origins, defines."""
        if not shipped:
            return self
        hashed = {p.sha256: p.files_sha256 for p in shipped.packages if p.files_sha256}
        packages = [
            replace(p, files_sha256=p.files_sha256 or hashed.get(p.sha256, ""))
            for p in self.packages
        ]
        if not any(package.ecosystem == "github" for package in packages):
            packages += [package for package in shipped.packages if package.ecosystem == "github"]
        torch = self.torch
        if torch and shipped.torch and not torch.defines:
            torch = replace(torch, defines=shipped.torch.defines)
        return Pins(tuple(packages), torch)


Lock = dict[str, Pins]


def read_lock(path: Path) -> Lock:
    if not path.exists():
        return {}
    try:
        data = json.loads(path.read_bytes())
        _check_types({"format": data["format"]})
        if data["format"] != FORMAT:
            raise FetchError(
                f"{path} has lock format {data['format']}, and this gpuwheel reads format "
                f"{FORMAT}. Upgrade gpuwheel."
            )
        return {name: _parse_pins(name, entry) for name, entry in data["sdks"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise FetchError(
            f"{path} is damaged ({type(error).__name__}: {error}).\n"
            "  Restore it from version control, or delete it and run `pytools lock`."
        ) from error


def _parse_pins(name: str, entry: dict[str, Any]) -> Pins:
    for fields in [entry.get("torch", {}), *entry["packages"]]:
        _check_types(fields)
    packages = tuple(Package(**fields) for fields in entry["packages"])
    for package in packages:
        if package.file_name in ("", ".."):
            raise ValueError(f"the `file` of {package.name} names no file")
    torch = TorchFacts(**entry["torch"]) if "torch" in entry else None
    if torch:  # The catalog compares these as versions.
        Version(split_platform(name)[0].removeprefix("torch-"))
        Version("0" if torch.cuda is None else torch.cuda)
    return Pins(packages, torch)


def _check_types(fields: dict[str, Any]) -> None:
    for key, value in fields.items():
        texts = value if isinstance(value, list) else [str(value)]
        is_text = all(isinstance(text, str) and text.isprintable() for text in texts)
        if type(value) not in _TYPES.get(key, (str,)) or not is_text:
            raise ValueError(f"`{key}` cannot be {json.dumps(value)}")


def _fields(package: Package) -> dict[str, Any]:
    fields = asdict(package)
    if not package.files_sha256:
        del fields["files_sha256"]
    return fields


def write_lock(path: Path, lock: Lock) -> None:
    """Write one package a line, so that a diff shows exactly what moved."""
    entries = []
    for name, pins in sorted(lock.items()):
        torch = f'\n    "torch": {json.dumps(asdict(pins.torch))},' if pins.torch else ""
        packages = ",\n".join(f"      {json.dumps(_fields(p))}" for p in sorted(pins.packages))
        entries.append(f'  {json.dumps(name)}: {{{torch}\n    "packages": [\n{packages}\n    ]}}')
    body = ",\n".join(entries)
    write_text(path, f'{{"format": {FORMAT}, "sdks": {{\n{body}\n}}}}\n')
