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
from gpuwheel.common.torch_abi import has_new_string_abi

_C10 = "torch/lib/libc10.so"
BUILD_NAME = "torchbuild[0-9a-f]{8}"
NEEDS_A_LABEL = (
    "a wheel with a `torch` requires that build by its label, and `local-version` is empty, so "
    'any other build would do as well.\n  Set it, as in `local-version = "{config}"`.'
)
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
    #: The part of its label that names the build.
    build: str

    @classmethod
    def read(cls, label: str, folder: str, cxx11_abi: bool) -> "BuiltTorch":
        """Read the finished wheel in a folder, and check what the rules have assumed of it."""
        (wheel,) = Path(folder).glob("*.whl")
        name, version, _, _ = parse_wheel_filename(wheel.name)
        with zipfile.ZipFile(wheel) as archive:
            if _C10 not in archive.namelist():
                raise UsageError(f"{label} is named as a wheel's `torch`, and has no {_C10}.")
            is_new = has_new_string_abi(archive.read(_C10))
        if is_new != cxx11_abi:
            raise UsageError(
                f"{label} has the {'new' if is_new else 'old'} C++ string ABI, and its `env` does "
                f'not say so.\n  Set "_GLIBCXX_USE_CXX11_ABI": "{int(is_new)}" there.'
            )
        if not (build := re.search(BUILD_NAME, version.local or "")):
            raise UsageError(NEEDS_A_LABEL)
        return cls(wheel, name, version, build[0])

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.version}"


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
    wheels = [wheel for folder in provenance.wheels for wheel in Path(folder).glob("*.whl")]
    releases = [wheel.name.split("-")[:2] for wheel in wheels]
    facts = json.dumps([recipe, list(sbom.sources(provenance)), releases, texts], sort_keys=True)
    return "torchbuild" + hashlib.sha256(facts.encode()).hexdigest()[:8]


def unpack(request_file: str, output: str) -> None:
    """Lay the wheel out as a locked torch's SDK is, for toolchains/torch/built.bzl."""
    torch = BuiltTorch.read(**json.loads(Path(request_file).read_bytes()))
    with zipfile.ZipFile(torch.wheel) as archive:
        for name in archive.namelist():
            places = (m.expand(to) for old, to in _PLACES.items() if (m := re.fullmatch(old, name)))
            if place := next(places, None):
                path = Path(output, place)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.read(name))
