"""PyPI, or whichever index pip is set to use, through unearth."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from unearth import Package as Candidate

from gpuwheel.catalog.lock import Package
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.platforms import HOST, suffix_for
from gpuwheel.fetch.certificates import UNREACHABLE_HINT
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.pip_settings import finder_for

# An extra index that lacks a project is no news, and a real failure is raised below.
logging.getLogger("unearth").setLevel(logging.ERROR)


def find_wheel(requirement: str, python: str, network: Network, platform: str = HOST) -> Package:
    """Pin the newest wheel of `requirement` that runs on that Python."""
    tags = {"py3", "cp" + "".join(python.split(".")[:2])}
    for candidate in _candidates(requirement, network):
        supported = SpecifierSet(candidate.link.requires_python or "").contains(python)
        if supported and any(tag.interpreter in tags for tag in _linux_tags(candidate, platform)):
            return _pin(candidate, network)
    raise _not_found(f"wheel of {requirement} for Python {python}{suffix_for(platform)}")


def find_installable(
    pin: str, accepted: list[tuple[str, str]], network: Network, platform: str
) -> Package:
    """Pin a release's wheel with the first accepted Python and ABI tag, for the build sandbox."""
    candidates = _candidates(pin, network, local_versions="+" in pin)
    candidates.sort(key=lambda candidate: candidate.link.filename)
    for wanted in accepted:
        for candidate in candidates:
            for tag in _linux_tags(candidate, platform):
                glibc = re.match(r"manylinux_2_(\d+)", tag.platform)
                if (tag.interpreter, tag.abi) == wanted and not (glibc and int(glibc[1]) > 28):
                    return _pin(candidate, network)
    raise _not_found(f"manylinux_2_28 wheel of {pin} for {accepted[0][1]}{suffix_for(platform)}")


def find_sdist(requirement: str, network: Network) -> Package:
    candidates = _candidates(requirement, network, local_versions="+" in requirement)
    for candidate in candidates:
        if not candidate.link.is_wheel:
            return _pin(candidate, network)
    if candidates:
        raise FetchError(
            f"{requirement} has no sdist: the package index has only wheels of it.\n"
            "  Install one of those, or build it from its repository, as git+URL@REF."
        )
    raise _not_found(f"source distribution of {requirement}")


def find_for_any_python(
    requirement: str, network: Network, local_versions: bool, platform: str = HOST
) -> tuple[Package, list[str]]:
    """Pin a release's wheel for the oldest CPython, and list the ABI tags of all its wheels."""
    # PyTorch's indexes also list other platforms' wheels, with no label, and some variant builds.
    listed = _candidates(requirement, network, local_versions)
    candidates = [candidate for candidate in listed if _linux_tags(candidate, platform)]
    label = network.mirrors.get("pypi", "").rstrip("/").rpartition("/")[2]
    candidates = [c for c in candidates if Version(str(c.version)).local == label] or candidates
    if len(versions := sorted({str(candidate.version) for candidate in candidates})) > 1:
        raise FetchError(
            f"the index has several builds of {requirement}: {', '.join(versions)}.\n"
            "  Set `torch-index` to the index of one."
        )
    wheels = {tag.abi: c for c in candidates for tag in _linux_tags(c, platform)}
    if not wheels:
        raise _not_found(f"{platform.replace('_', '-')} Linux wheel of {requirement}")
    abi_tags = sorted(wheels, key=lambda abi: (len(abi.rstrip("mt")), abi))
    return _pin(wheels[abi_tags[0]], network), abi_tags


def find_all_wheels(requirement: str, network: Network) -> list[Package]:
    """Pin a release's CPython wheels. Of those that differ only in platform, take the oldest."""
    wheels: dict[frozenset[tuple[str, str, bool]], Candidate] = {}
    candidates = _candidates(requirement, network, local_versions="+" in requirement)
    for candidate in sorted(candidates, key=lambda candidate: candidate.link.filename):
        tags = [tag for tag in _linux_tags(candidate) if tag.interpreter.startswith(("cp3", "py3"))]
        kind = frozenset((tag.interpreter, tag.abi, tag.platform == "any") for tag in tags)
        if kind:
            wheels.setdefault(kind, candidate)
    if not wheels:
        raise _not_found(f"x86-64 Linux wheel of {requirement}")
    return [_pin(candidate, network) for candidate in wheels.values()]


def published_sha256(filename: str, index: str) -> str | None:
    """Return a wheel's sha256 on an index, or None if it is not listed or cannot be read."""
    name = parse_wheel_filename(filename)[0]
    with suppress(httpx2.TransportError):
        for candidate in finder_for(index).find_all_packages(name, allow_yanked=True):
            if candidate.link.filename == filename:
                return _pin(candidate, Network({"pypi": index})).sha256
    return None


def download(package: Package, destination: Path, network: Network) -> None:
    finder = finder_for(network.mirrors.get("pypi"))
    candidates = finder.find_all_packages(package.name, allow_yanked=True)
    links = [c.link for c in candidates if c.link.filename == package.file]
    if not links:
        raise _not_found(f"file {package.file}")
    # Several indexes may offer the name; prefer one that promises the locked bytes.
    link = max(links, key=lambda link: (link.hashes or {}).get("sha256") == package.sha256)
    with finder.session.get_stream(link.normalized) as response, destination.open("wb") as output:
        response.raise_for_status()
        output.writelines(response.iter_bytes(1 << 20))


def _not_found(what: str) -> FetchError:
    return FetchError(
        f"the package index has no {what}, or cannot be reached.\n"
        "  Check the version, pip's index settings and `mirrors.pypi`."
    )


@contextmanager
def _explaining_failure() -> Iterator[None]:
    try:
        yield
    except httpx2.TransportError as error:
        address = without_credentials(str(error.request.url))
        raise FetchError(f"cannot read {address}: {error}\n  {UNREACHABLE_HINT}") from error


@_explaining_failure()
def _candidates(
    requirement: str, network: Network, local_versions: bool = False
) -> list[Candidate]:
    """Return the matching files, newest first.

    Local versions must be asked for, since `==2.5.0` would match them.
    """
    by_file: dict[str, Candidate] = {}
    for candidate in finder_for(network.mirrors.get("pypi")).find_matches(Requirement(requirement)):
        # A plain folder of files lists neither hashes nor Pythons, so a full index comes first.
        if candidate.link.hashes or candidate.link.filename not in by_file:
            by_file[candidate.link.filename] = candidate
    return [c for c in by_file.values() if local_versions or not Version(str(c.version)).local]


def _linux_tags(candidate: Candidate, platform: str = HOST) -> list[Tag]:
    if not candidate.link.is_wheel:
        return []
    return [
        tag
        for tag in parse_wheel_filename(candidate.link.filename)[3]
        if tag.platform == "any"
        or (tag.platform.endswith(platform) and tag.platform.startswith(("manylinux", "linux")))
    ]


@_explaining_failure()
def _pin(candidate: Candidate, network: Network) -> Package:
    link = candidate.link
    with finder_for(network.mirrors.get("pypi")).session.get_stream(link.normalized) as response:
        size = int(response.headers.get("Content-Length", 0))
        if not (sha256 := (link.hashes or {}).get("sha256")):
            response.raise_for_status()
            digest = hashlib.sha256()
            for chunk in response.iter_bytes(1 << 20):
                digest.update(chunk)
            sha256 = digest.hexdigest()
    build = link.filename.removesuffix(".whl").split("-", 2)[2] if link.is_wheel else "sdist"
    name = canonicalize_name(candidate.name)
    return Package("pypi", name, str(candidate.version), build, link.filename, size, sha256)
