"""Copy finished wheels and bundles into the output folder."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwheel.actions.wheel.collect import collect_bundle
from gpuwheel.actions.wheel.manifest import Bundle
from gpuwheel.bazel.events import BuiltBundle, BuiltWheel
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.files import copy_whole, replacing, sha256_of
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


def check_destination(out: Path) -> None:
    """Refuse an output folder that cannot be written, before the build starts."""
    existing = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise UsageError(
            f"cannot write wheels to {out}: {existing} is not a writable folder. Change --out."
        )


def deliver(wheels: Sequence[BuiltWheel], out: Path) -> list[Delivered]:
    """Copy wheels into `out`, where none appears until all have been copied."""
    if not wheels:
        return []
    by_name: dict[str, Delivered] = {}
    for wheel in sorted(wheels, key=_oldest_python_first):
        this = Delivered(wheel, out / wheel.file.name, sha256_of(wheel.file))
        first = by_name.setdefault(wheel.file.name, this)
        # A project's own build may tag its wheel for many Pythons. The oldest's then serves all.
        other = replace(first.wheel, file=wheel.file, python=wheel.python)
        if first.sha256 != this.sha256 and not (
            wheel.python != first.wheel.python and other == wheel
        ):
            raise UsageError(
                f"{first.wheel.target} and {wheel.target} give different wheels named "
                f"{wheel.file.name}. Build each into an --out folder of its own."
            )
    try:
        with locked_output_dir(out), ExitStack() as stack:
            for delivered in by_name.values():
                copy_whole(delivered.wheel.file, stack.enter_context(replacing(delivered.path)))
    except OSError as error:
        raise _cannot_write(out, error) from error
    return sorted(by_name.values(), key=lambda delivered: delivered.path)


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


def _oldest_python_first(wheel: BuiltWheel) -> list[int]:
    return list(map(int, re.findall(r"\d+", wheel.python or "")))
