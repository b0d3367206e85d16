"""Change an unpacked upstream wheel, as rules/repack.bzl asks."""

import fnmatch
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import Message
from pathlib import Path, PurePosixPath

from packaging.version import Version

from gpuwheel.actions.wheel import core_metadata
from gpuwheel.actions.wheel.archive import PAYLOAD, wheel_file, with_stem, write_wheel
from gpuwheel.actions.wheel.bundle import WheelTree, bundle
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import names_below
from gpuwheel.common.patches import apply_patch
from gpuwheel.common.platforms import HOST
from gpuwheel.common.records import read_record

_IN_SITE_PACKAGES = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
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
    bundle: list[str]
    drop_requirements: list[str]
    add_requirements: list[str]


def repack(request_file: str) -> None:
    changes = read_record(Changes, request_file)
    upstream, tools = Path(changes.upstream, "pypi"), Path(changes.tools).absolute()
    (dist_info,) = upstream.glob("*.dist-info")
    metadata = core_metadata.parse_metadata((dist_info / "METADATA").read_bytes())
    origin = f"{metadata['Name']} {metadata['Version']}"
    if changes.distribution:
        core_metadata.rename(metadata, changes.distribution)
    core_metadata.edit_requirements(metadata, changes.drop_requirements, changes.add_requirements)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        sources = {installed_name(name): upstream / name for name in names_below(upstream)}
        for name in _without(list(sources), changes.drop):
            _place(sources[name], root, name)
        for patch in changes.patches:
            apply_patch(patch, root, tools / "bin/patch", "the wheel")
        tree = WheelTree(root, HOST, tools / "bin/patchelf")
        inherited = [str(path.relative_to(root)) for path in tree.binaries()]
        for name, source in changes.add:
            _place(Path(source), root, name)
        for name, source in changes.licences:
            add_licence(Path(source), name, root / dist_info.name, metadata)
        folder = root / f"{core_metadata.wheel_name(metadata['Name'])}.libs"
        bundle(tree, folder, list(map(Path, changes.bundle)))
        core_metadata.start_description(metadata, _notice(origin, inherited))
        members = payload_members(root, dist_info.stem, metadata, wheel_file([], pure=False))
        write_wheel(Path(changes.output), members, compress=False)


def add_licence(source: Path, name: str, dist_info: Path, metadata: Message) -> None:
    _place(source, dist_info.parent, f"{dist_info.name}/licenses/{name}")
    # Only since this version do such fields name paths below `licenses/`.
    if Version(metadata["Metadata-Version"]) >= Version("2.4"):
        metadata["License-File"] = name


def _without(names: list[str], globs: list[str]) -> list[str]:
    dropped: set[str] = set()
    for glob in globs:
        matches = fnmatch.filter(names, glob) + fnmatch.filter(names, glob.rstrip("/") + "/*")
        if not matches:
            raise UsageError(f"'{glob}' in `drop` matches nothing in the wheel. Fix or remove it.")
        dropped.update(matches)
    return [name for name in names if name not in dropped]


def _place(source: Path, root: Path, name: str) -> None:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise UsageError(f"'{name}' is not a path inside the wheel. Start it at the root.")
    if (root / path).exists() or any((root / parent).is_file() for parent in path.parents):
        raise UsageError(f"the wheel has '{name}' already. To replace it, list it in `drop` too.")
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, root / path)


def _notice(origin: str, binaries: list[str]) -> str:
    """Return the paragraph that says where a repacked wheel came from."""
    notice = f"This wheel was repacked from the published wheel of {origin}."
    if binaries:
        # Double backticks mean the same in Markdown and in reStructuredText.
        listed = ", ".join(f"``{name}``" for name in binaries)
        notice += f" These binaries are upstream's, and were not compiled again: {listed}."
    return notice


def installed_name(name: str) -> str:
    """Return a member's path with `.data/purelib` and `.data/platlib` merged into the root."""
    return _IN_SITE_PACKAGES.sub("", name)


def payload_members(
    root: Path, stem: str, metadata: Message, wheel: bytes
) -> Iterator[tuple[str, bytes]]:
    """Yield an unpacked wheel's files, under the names that the finishing step expects."""
    rewritten = {f"{stem}.dist-info/{name}" for name in (*_REWRITTEN, "METADATA")}
    for name in names_below(root):
        if name not in rewritten:
            yield with_stem(name, stem, PAYLOAD), (root / name).read_bytes()
    yield f"{PAYLOAD}.dist-info/METADATA", metadata.as_string().encode()
    yield f"{PAYLOAD}.dist-info/WHEEL", wheel
