"""Read the list of packages, from the command line and from requirements files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gpuwheel.catalog.locations import PREFIXES, Location
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_user_text

_HASH = re.compile(r"\s--hash[=\s]\s*(\w+):(\w+)")
#: A path or an address, any extras, and any marker.
_PLACE = re.compile(r"(.*?)(?:\[[\w, -]*\])?(?:\s+;\s*|;\s+|$)(.*)")
_OPTION = re.compile(r"(--[\w-]+|-\w)[=\s]*(.*)")


@dataclass(frozen=True)
class Listed:
    """One package, as the user has named it."""

    #: A folder or an sdist, or else a location.
    origin: Path | Location
    #: Empty if only its files can tell.
    name: str = ""
    #: Where the project lies in a repository.
    subdirectory: str = ""
    #: The condition on the Python, as in `python_version < "3.13"`.
    marker: str = ""


def parse_argument(text: str) -> Listed | None:
    """Return the package that an argument names, unless it is a path, a target or a bare word."""
    if os.path.exists(text):
        return None
    if text.startswith(PREFIXES):
        return _at(text, "", Path.cwd())
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    # A mistyped folder must not become a stranger's package.
    is_named = requirement.specifier or (requirement.url and ("/" in text or " " in text))
    return _of_requirement(requirement, Path.cwd()) if is_named else None


def read_requirements(file: Path, above: tuple[Path, ...] = ()) -> Iterator[Listed]:
    """Yield the packages of a requirements file. A path in it is relative to the file."""
    try:
        text = read_user_text(file)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}.") from error
    text = re.sub(r"(^|[ \t])#.*", "", text, flags=re.MULTILINE).replace("\\\n", " ")
    for line in filter(None, map(str.strip, text.splitlines())):
        option = _OPTION.fullmatch(line)
        if option and option[1] in ("-r", "--requirement"):
            if (other := (file.parent / option[2]).resolve()) not in (*above, file.resolve()):
                yield from read_requirements(other, (*above, file.resolve()))
        elif option and option[1] in ("-e", "--editable"):
            yield _of_line(option[2], file)
        elif option and option[1] != "--no-binary":
            raise UsageError(
                f"{file} has {option[1]}, which `pytools` does not take. Remove that line. "
                "To use another index, set `mirrors.pypi`, or pip's own settings."
            )
        elif not option:
            yield _of_line(line, file)


def _of_line(line: str, file: Path) -> Listed:
    text = _HASH.sub("", line).strip()
    place, marker = _PLACE.fullmatch(text).groups("")  # type: ignore[union-attr]
    is_path = place.startswith((".", "/")) or re.fullmatch(
        r"[^@;]+(/[^@;]*|\.zip|\.tar\.\w+)", place
    )
    if is_path or place.startswith((*PREFIXES, "file:")):
        listed = replace(_at(place, "", file.parent), marker=marker)
    else:
        try:
            listed = _of_requirement(Requirement(text), file.parent)
        except InvalidRequirement:
            raise UsageError(
                f"{file} has '{without_credentials(text)}', which is not a requirement like "
                "mmcv==2.2.0, nor a path like ./mmcv."
            ) from None
    if not (given := _HASH.findall(line)):
        return listed
    hashes = tuple(value.lower() for kind, value in given if kind == "sha256")
    if not (hashes and isinstance(listed.origin, Location)):
        raise UsageError(
            f"{file} has a --hash for {without_credentials(text)} that cannot be checked. "
            "Only sha256 can, and only for a download."
        )
    return replace(listed, origin=replace(listed.origin, hashes=hashes))


def _of_requirement(requirement: Requirement, folder: Path) -> Listed:
    name, marker = canonicalize_name(requirement.name), str(requirement.marker or "")
    if requirement.url:
        return replace(_at(requirement.url, name, folder), marker=marker)
    return Listed(Location.of_release(requirement), name, marker=marker)


def _at(place: str, name: str, folder: Path) -> Listed:
    try:
        urlsplit(place)
    except ValueError as error:
        raise UsageError(f"{without_credentials(place)} is no address: {error}.") from None
    if not place.startswith(PREFIXES):
        path = folder / (unquote(urlsplit(place).path) if place.startswith("file:") else place)
        if not path.exists():
            raise UsageError(f"{path} does not exist. Name a project's folder, or an sdist.")
        return Listed(path.resolve(), name)
    fragment = {key: values[0] for key, values in parse_qs(urlsplit(place).fragment).items()}
    name = name or canonicalize_name(fragment.get("egg", "").partition("[")[0])
    if "subdirectory" in fragment and not place.startswith("git+"):
        raise UsageError("#subdirectory is only for git. Unpack the archive, and name the folder.")
    return Listed(Location.parse(place), name, fragment.get("subdirectory", ""))
