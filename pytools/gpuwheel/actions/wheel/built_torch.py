"""Name a torch that a source_wheel has built, and unpack it for the wheels that take it."""

import hashlib
import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from gpuwheel.actions.wheel import sbom
from gpuwheel.common.errors import UsageError
from gpuwheel.common.records import read_record
from gpuwheel.common.torch_abi import has_new_string_abi

_C10 = "torch/lib/libc10.so"
BUILD_NAME = "build[0-9a-f]{8}"
#: What the rules' compiles and links read, and its place in a torch's SDK.
_PLACES = {
    r"torch/include/(pybind11/.*)": r"pybind11/\1",
    r"torch/(include/.*|lib/lib(c10|torch)\w*\.so|utils/hipify/.*|version\.py)": r"\1",
}


@dataclass(frozen=True)
class BuiltTorch:
    wheel: Path
    name: str
    version: Version

    @classmethod
    def read(cls, folder: str) -> "BuiltTorch":
        """Read the finished wheel in a folder, and refuse one that cannot be required exactly."""
        (wheel,) = Path(folder).glob("*.whl")
        name, version, _, _ = parse_wheel_filename(wheel.name)
        with zipfile.ZipFile(wheel) as archive:
            if _C10 not in archive.namelist():
                raise UsageError(f"{wheel.name} is named as a wheel's `torch`, and has no {_C10}.")
        if name == "torch" and not version.local:
            raise UsageError(
                f"{wheel.name} has no label, so any torch {version} would meet the requirement of "
                "a wheel that is built against it.\n"
                "  Set `local-version`, or give the torch a `distribution` of its own."
            )
        return cls(wheel, name, version)

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version}"

    @property
    def build(self) -> str:
        """The part of its label that names the build, or nothing."""
        parts = (self.version.local or "").split(".")
        return next((part for part in parts if re.fullmatch(BUILD_NAME, part)), "")


def build_name(assembled: Path, recipe: str, provenance: sbom.Provenance) -> str:
    """Return the part of a label that tells a torch from any other build. Other wheels have none.

    It is the same for every Python, since installers expect one version to have one set of
    requirements.
    """
    with zipfile.ZipFile(assembled) as archive:
        checksums = {each.filename: each.CRC for each in archive.infolist()}
    if _C10 not in checksums:
        return ""
    # The digest of a checkout leaves out the tables from which torch generates its code.
    texts = {name: crc for name, crc in checksums.items() if name.endswith((".h", ".py", ".yaml"))}
    facts = json.dumps([recipe, list(sbom.sources(provenance)), texts], sort_keys=True)
    return "build" + hashlib.sha256(facts.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Unpacking:
    """From toolchains/torch/built.bzl."""

    label: str
    folder: str
    #: The string ABI that the rules take it to have.
    cxx11_abi: bool
    output: str


def unpack(request_file: str) -> None:
    request = read_record(Unpacking, request_file)
    with zipfile.ZipFile(BuiltTorch.read(request.folder).wheel) as archive:
        if (is_new := has_new_string_abi(archive.read(_C10))) != request.cxx11_abi:
            raise UsageError(
                f"{request.label} has the {'new' if is_new else 'old'} C++ string ABI, and its "
                f'`env` does not say so.\n  Set "_GLIBCXX_USE_CXX11_ABI": "{int(is_new)}" there.'
            )
        for name in archive.namelist():
            places = (m.expand(to) for old, to in _PLACES.items() if (m := re.fullmatch(old, name)))
            if place := next(places, None):
                path = Path(request.output, place)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.read(name))
