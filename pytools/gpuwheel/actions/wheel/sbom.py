"""A wheel's CycloneDX SBOM. It has no date and no serial number, so that it is reproducible."""

import hashlib
import json
import os
import re
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

from packaging.utils import canonicalize_name

from gpuwheel.common.files import names_below, sha256_of

#: Below `.dist-info`, as PEP 770 has it.
PATH = "sboms/gpuwheel.cdx.json"

# What project/existing/ makes of a project with no BUILD file.
_SNAPSHOT = "project.tar"
_GIT_PACK = re.compile(r"pack-[0-9a-f]{40}\.(idx|pack)")
_CODE = re.compile(
    r"(?!\.|.*/\.)(.*/)?(CMakeLists\.txt|Makefile|meson\.build|setup\.cfg|.*\.(toml|cmake|in|py"
    r"|pyx|px[di]|[ch](pp|xx|\+\+)?|cc|hh|cuh?|hip|sycl|in[cl]|[it]pp|[sS]|rs|go|f|f90))"
)

Component = dict[str, Any]


class Locked(TypedDict, total=False):
    name: str
    version: str
    purl: str
    sha256: str
    #: Only for a git repository.
    commit: str


@dataclass(frozen=True)
class Provenance:
    """The inputs of a wheel, as rules/provenance.bzl lists them."""

    #: The packages of each SDK. One that is a folder of the host has none.
    sdks: dict[str, list[Locked]]
    sources: list[Locked]
    #: Pairs of a name and a path: compiled sources, and the files of a project that builds itself.
    files: list[list[str]]
    project: list[list[str]]
    #: The folders of the wheels that it was built against.
    wheels: list[str]


def make_sbom(
    name: str, version: str, provenance: Provenance, bundled: Mapping[str, str], pure: bool
) -> bytes:
    """Return the SBOM. `bundled` has the sha256 of each library not compiled for the wheel."""
    # A pure wheel is the same in every cell, so it must not name the cell's tools.
    sdks = {sdk: each for sdk, each in provenance.sdks.items() if not pure or _is_upstream(sdk)}
    against = [w for folder in provenance.wheels for w in Path(folder).glob("*.whl") if not pure]
    components = [
        *sources(provenance),
        *(_component("library", path, "bundled", sha256) for path, sha256 in bundled.items()),
        *_sdk_packages(sdks),
        *(_component("library", wheel.name, "build", sha256_of(wheel)) for wheel in against),
    ]
    purl = f"pkg:pypi/{canonicalize_name(name)}@{quote(version)}"
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "component": {"type": "library", "name": name, "version": version, "purl": purl},
            "tools": {"components": [{"type": "application", "name": "gpuwheel"}]},
        },
        # The schema allows none twice.
        "components": list({json.dumps(each): each for each in components}.values()),
    }
    return (json.dumps(document, indent=1) + "\n").encode()


def relabelled(sbom: bytes, version: str) -> bytes:
    """Return the SBOM with a new version for the wheel."""
    document = json.loads(sbom)
    wheel = document["metadata"]["component"]
    wheel |= {"version": version, "purl": f"{wheel['purl'].partition('@')[0]}@{quote(version)}"}
    return (json.dumps(document, indent=1) + "\n").encode()


def _is_upstream(sdk: str) -> bool:
    return sdk.startswith("wheel-")


def sources(provenance: Provenance) -> Iterator[Component]:
    for package in provenance.sources:
        yield _package(package, "source")
    for name, path in provenance.files:
        yield _component("file", name, "source", _digest(Path(path)))
    files = [(name, Path(path)) for name, path in provenance.project]
    if files := [(name, path) for name, path in files if not _GIT_PACK.fullmatch(path.name)]:
        digest = _digest(files[0][1]) if len(files) == 1 else _listing_digest(files)
        yield _component("file", "project", "source", digest)


def _sdk_packages(sdks: dict[str, list[Locked]]) -> Iterator[Component]:
    for sdk, packages in sorted(sdks.items()):
        for package in packages:
            if _is_upstream(sdk):
                yield _package(package, "upstream")
            else:
                yield _package(package, "build", sdk)
        if not packages:
            note = "A folder of the host, which no lock pins."
            yield _component("library", sdk, "build", None) | {"description": note}


def _package(package: Locked, role: str, sdk: str = "") -> Component:
    component = _component("library", package["name"], role, package["sha256"])
    for name, value in {"sdk": sdk, "commit": package.get("commit")}.items():
        if value:
            component["properties"].append({"name": f"gpuwheel:{name}", "value": value})
    return component | {"version": package["version"], "purl": package["purl"]}


def _component(kind: str, name: str, role: str, sha256: str | None) -> Component:
    return {
        "type": kind,
        "name": name,
        "scope": "excluded" if role == "build" else "required",
        "hashes": [{"alg": "SHA-256", "content": sha256}] if sha256 else [],
        "properties": [{"name": "gpuwheel:role", "value": role}],
    }


def _digest(path: Path) -> str:
    if path.name == _SNAPSHOT:
        return _code_digest(path)
    if not path.is_dir():
        return sha256_of(path)
    return _listing_digest([(n, path / n) for n in names_below(path) if (path / n).exists()])


def _code_digest(snapshot: Path) -> str:
    """Hash only the source and build files of a snapshot."""
    # A folder also holds logs, git's state and other builds, which must not change a wheel.
    digests = {}
    with tarfile.open(snapshot) as tar:
        for member in tar:
            name = member.name.partition("/")[2]
            if member.isfile() and _CODE.fullmatch(name) and (contents := tar.extractfile(member)):
                digests[name] = hashlib.sha256(contents.read()).hexdigest()
    return _hash_of_listing(digests)


def _listing_digest(files: list[tuple[str, Path]]) -> str:
    return _hash_of_listing({name: _digest(path) for name, path in files})


def _hash_of_listing(digests: Mapping[str, str]) -> str:
    """Hash what `sha256sum` would print for the files, sorted by name."""
    listing = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
