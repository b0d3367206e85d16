"""Change an unpacked upstream wheel, as rules/repack.bzl asks."""

import fnmatch
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from pathlib import Path, PurePosixPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidName, canonicalize_name

from gpuwheel.errors import UsageError, unknown
from gpuwheel.wheel.archive import wheel_file, write_wheel
from gpuwheel.wheel.bundle import binaries_in, bundle
from gpuwheel.wheel.core_metadata import parse_metadata, wheel_name

_DIST_INFO = "payload-0.dist-info"
_REWRITTEN = ("RECORD", "RECORD.jws", "RECORD.p7s", "WHEEL")


@dataclass(frozen=True)
class Changes:
    #: SDKs: the unpacked wheel, and `patch` with `patchelf`.
    upstream: str
    tools: str
    output: str

    distribution: str | None
    drop: list[str]
    patches: list[str]
    #: Pairs of a path, in the wheel or among its licences, and where the file is.
    add: list[list[str]]
    licences: list[list[str]]
    libraries: list[str]
    drop_requirements: list[str]
    add_requirements: list[str]

    @classmethod
    def read(cls, path: Path) -> "Changes":
        return cls(**json.loads(path.read_text(encoding="utf-8")))


def repack(changes: Changes) -> None:
    upstream, tools = Path(changes.upstream, "pypi"), Path(changes.tools).absolute()
    (dist_info,) = upstream.glob("*.dist-info")
    metadata = parse_metadata((dist_info / "METADATA").read_bytes())
    origin = f"{metadata['Name']} {metadata['Version']}"
    _rename(metadata, changes.distribution)
    _edit_requirements(metadata, changes.drop_requirements, changes.add_requirements)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name in _without(_names(upstream), changes.drop):
            _place(upstream / name, root, name)
        for patch in changes.patches:
            _apply(patch, root, tools / "bin/patch")
        inherited = binaries_in(root)
        for name, source in changes.add:
            _place(Path(source), root, name)
        for name, source in changes.licences:
            _place(Path(source), root, f"{dist_info.name}/licenses/{name}")
            # Only since this version do such fields name paths below `licenses/`.
            if metadata["Metadata-Version"] >= "2.4":
                metadata["License-File"] = name
        folder = root / f"{wheel_name(metadata['Name'])}.libs"
        bundle(root, folder, list(map(Path, changes.libraries)), tools / "bin/patchelf")
        _describe(metadata, origin, [str(path.relative_to(root)) for path in inherited])
        members = _members(root, dist_info.stem, metadata)
        write_wheel(Path(changes.output), members, compress=False)


def _names(root: Path) -> list[str]:
    found = (Path(top, name) for top, _, names in os.walk(root, followlinks=True) for name in names)
    return sorted(str(path.relative_to(root)) for path in found)


def _without(names: list[str], globs: list[str]) -> list[str]:
    dropped: set[str] = set()
    for glob in globs:
        matches = fnmatch.filter(names, glob) + fnmatch.filter(names, glob.rstrip("/") + "/*")
        if not matches:
            raise UsageError(f"'{glob}' in `drop` matches nothing in the wheel. Correct or cut it.")
        dropped.update(matches)
    return [name for name in names if name not in dropped]


def _place(source: Path, root: Path, name: str) -> None:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise UsageError(f"'{name}' is not a path inside the wheel. Write it from the wheel's root.")
    if (root / path).exists() or any((root / parent).is_file() for parent in path.parents):
        raise UsageError(f"the wheel has '{name}' already. To replace it, list it in `drop` too.")
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, root / path)


def _apply(patch: str, root: Path, program: Path) -> None:
    options = ["-p1", "--fuzz=0", "--force", "--no-backup-if-mismatch", "--reject-file=-"]
    done = subprocess.run(
        [program, *options, f"--input={Path(patch).absolute()}"],
        cwd=root,
        capture_output=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        raise UsageError(
            f"{patch} does not apply:\n{done.stdout}{done.stderr}"
            "  Its paths must be those in the wheel, after one leading folder such as a/."
        )


def _rename(metadata: Message, name: str | None) -> None:
    if not name:
        return
    try:
        canonicalize_name(name, validate=True)
    except InvalidName as error:
        raise UsageError(
            f"`distribution` is '{name}'. A name has only letters, digits, '-', '_' and '.'."
        ) from error
    metadata.replace_header("Name", name)


def _edit_requirements(metadata: Message, drop: list[str], add: list[str]) -> None:
    own = {text: _required_name(text) for text in metadata.get_all("Requires-Dist", [])}
    dropped = [canonicalize_name(name) for name in drop]
    for name in dropped:
        if name not in own.values():
            raise unknown("requirement", name, dict.fromkeys(own.values()), " (to drop)")
    del metadata["Requires-Dist"]
    for text in [text for text, name in own.items() if name not in dropped] + add:
        _required_name(text)
        metadata["Requires-Dist"] = text


def _required_name(text: str) -> str:
    try:
        return canonicalize_name(Requirement(text).name)
    except InvalidRequirement as error:
        raise UsageError(f"'{text}' is not a requirement: {error}") from error


def _describe(metadata: Message, origin: str, binaries: list[str]) -> None:
    """Double backticks mean the same in Markdown and in reStructuredText."""
    notice = f"This wheel was repacked from the published wheel of {origin}."
    if binaries:
        listed = ", ".join(f"``{name}``" for name in binaries)
        notice += f" These binaries are upstream's, and were not compiled again: {listed}."
    description = metadata.get("Description") or metadata.get_payload()
    del metadata["Description"]
    metadata.set_payload(f"{notice}\n\n{description}")


def _members(root: Path, stem: str, metadata: Message) -> Iterator[tuple[str, bytes]]:
    folders = {f"{stem}.dist-info": _DIST_INFO, f"{stem}.data": "payload-0.data"}
    for name in _names(root):
        top, slash, rest = name.partition("/")
        if folders.get(top) != _DIST_INFO or rest not in (*_REWRITTEN, "METADATA"):
            yield folders.get(top, top) + slash + rest, (root / name).read_bytes()
    yield f"{_DIST_INFO}/METADATA", metadata.as_string().encode()
    yield f"{_DIST_INFO}/WHEEL", wheel_file([], pure=False)
