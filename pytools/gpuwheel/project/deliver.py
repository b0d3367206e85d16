"""Copy finished wheels and bundles into the output folder."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwheel.actions.wheel.collect import BuiltWheel, collect_bundle, one_for_each_name
from gpuwheel.actions.wheel.manifest import Bundle
from gpuwheel.bazel.events import BuiltBundle
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.files import copy_whole, link_or_copy, replacing, sha256_of
from gpuwheel.common.locks import locked_output_dir


@dataclass(frozen=True)
class Delivered:
    wheel: BuiltWheel
    path: Path
    sha256: str


@dataclass(frozen=True)
class DeliveredBundle:
    bundle: Bundle
    path: Path
    wheels: list[Delivered]


def check_destination(out: Path, what: str = "wheels", option: str = "--out") -> None:
    """Refuse an output folder that cannot be written, before the build starts."""
    existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UsageError(
            f"cannot write {what} to {out}: {existing} is not a writable folder. Change {option}."
        )


def staged(wheels: Sequence[BuiltWheel], staging: Path) -> list[BuiltWheel]:
    """Keep wheels below a folder, since a later run of Bazel may replace its outputs."""

    def keep(path: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=staging), path.name)
        link_or_copy(path, copy)
        return copy

    return [replace(w, file=keep(w.file), symbols=list(map(keep, w.symbols))) for w in wheels]


def deliver_symbols(wheels: Sequence[BuiltWheel], folder: Path) -> None:
    """Copy the wheels' symbols to where debuggers look for a build id."""
    try:
        for path in (path for wheel in wheels for path in wheel.symbols):
            copy = folder / ".build-id" / path.name[:2] / path.name[2:]
            copy.parent.mkdir(parents=True, exist_ok=True)
            with replacing(copy) as scratch:
                copy_whole(path, scratch)
    except OSError as error:
        raise BuildError(
            f"cannot write symbols to {folder}: {error.strerror or error}.\n"
            "  Fix that or change --debug-symbols, and run this again."
        ) from error


def deliver(wheels: Sequence[BuiltWheel], out: Path) -> list[Delivered]:
    """Copy wheels into `out`, where none appears until all have been copied."""
    if not wheels:
        return []
    distinct = sorted(one_for_each_name(wheels), key=lambda wheel: wheel.file.name)
    try:
        with locked_output_dir(out), ExitStack() as stack:
            for wheel in distinct:
                copy_whole(wheel.file, stack.enter_context(replacing(out / wheel.file.name)))
    except OSError as error:
        raise _cannot_write(out, error) from error
    return [Delivered(wheel, out / wheel.file.name, sha256_of(wheel.file)) for wheel in distinct]


def deliver_bundles(bundles: Sequence[BuiltBundle], out: Path) -> list[DeliveredBundle]:
    targets: dict[str, str] = {}
    for bundle in (built.bundle for built in bundles):
        if (other := targets.setdefault(bundle.folder_name, bundle.target)) != bundle.target:
            raise UsageError(
                f"{other} and {bundle.target} would both go to {out / bundle.folder_name}. "
                "Rename one, or build each into an --out folder of its own."
            )
    return [_deliver_bundle(built, out / built.bundle.folder_name) for built in bundles]


def _deliver_bundle(built: BuiltBundle, folder: Path) -> DeliveredBundle:
    try:
        collected = collect_bundle(built.bundle, built.members, built.root, folder)
    except OSError as error:
        raise _cannot_write(folder, error) from error
    wheels = [
        Delivered(built.describe(each.member, each.file), folder / each.file.name, each.sha256)
        for each in collected
    ]
    return DeliveredBundle(built.bundle, folder, wheels)


def _cannot_write(folder: Path, error: OSError) -> BuildError:
    return BuildError(
        f"cannot write wheels to {folder}: {error.strerror or error}.\n"
        "  Fix that or change --out, and run this again. Nothing will be compiled twice."
    )
