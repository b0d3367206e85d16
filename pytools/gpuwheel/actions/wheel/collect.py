"""Gather finished wheels into a folder: a matrix's cells, or a bundle's members."""

import filecmp
import json
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpuwheel.actions.wheel.manifest import Bundle, Collected, Member, env_file, make_manifest
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import copy_whole, replacing, sha256_of
from gpuwheel.common.locks import locked_output_dir
from gpuwheel.common.records import read_record
from gpuwheel.common.words import naturally

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class BuiltWheel:
    file: Path
    target: str
    config: str | None
    python: str | None
    torch: str | None
    archs: list[str]
    #: None for a pure wheel.
    platform: str | None
    #: The files with the symbols of its binaries, each named for its build id.
    symbols: list[Path] = field(default_factory=list, compare=False)
    #: Its requirement of a built torch, like torch==2.6.0+cpu.torchbuild1a2b3c4d.
    built_torch: str | None = field(default=None, compare=False)

    @classmethod
    def read(cls, report: Path, target: str = "") -> "BuiltWheel":
        """Read the finishing step's report, which lies beside the wheel's folder."""
        facts = json.loads(report.read_bytes())
        folders = [report.parent / folder for folder in facts.pop("symbols")]
        symbols = [path for folder in folders for path in sorted(folder.glob("*.debug"))]
        facts["target"] = target or facts["target"]
        return cls(report.with_suffix("") / facts.pop("file"), symbols=symbols, **facts)


def one_for_each_name(wheels: Iterable[BuiltWheel]) -> list[BuiltWheel]:
    """Return the wheels without repeats, and refuse different ones that have one file name."""
    by_name: dict[str, BuiltWheel] = {}
    for wheel in sorted(wheels, key=lambda wheel: naturally(wheel.python or "")):
        first = by_name.setdefault(wheel.file.name, wheel)
        # A project's own build may tag its wheel for many Pythons. The oldest's then serves all.
        as_first = replace(wheel, file=first.file, python=first.python)
        is_served = wheel.python != first.python and as_first == first
        if not (wheel is first or is_served or filecmp.cmp(first.file, wheel.file, shallow=False)):
            targets = " and ".join(dict.fromkeys([first.target, wheel.target]))
            raise UsageError(
                f"two cells of {targets} give different wheels named {wheel.file.name}.\n"
                "  Build them one at a time, and keep each in a folder of its own."
            )
    return list(by_name.values())


def collect_cells(destination: str, target: str, *reports: str) -> None:
    for wheel in one_for_each_name(BuiltWheel.read(Path(report), target) for report in reports):
        shutil.copyfile(wheel.file, Path(destination, wheel.file.name))


def collect_bundles(destination: str, *request_files: str) -> None:
    for bundle in (read_record(Bundle, path) for path in request_files):
        collect_bundle(bundle, bundle.members, Path(), Path(destination, bundle.folder_name))


def collect_bundle(
    bundle: Bundle, members: Sequence[Member], root: Path, folder: Path
) -> list[Collected]:
    """Replace the folder's earlier bundle by `members`, which were built below `root`."""
    files = [next((root / member.folder).glob("*.whl")) for member in members]
    wheels = [Collected(m, file, sha256_of(file)) for m, file in zip(members, files, strict=True)]
    manifest = make_manifest(bundle, wheels)
    targets: dict[str, str] = {}
    for entry in manifest["wheels"]:
        if (other := targets.setdefault(entry["name"], entry["target"])) != entry["target"]:
            raise UsageError(
                f"{other} and {entry['target']} are both wheels of {entry['name']}, and pip can "
                f"install only one. Take the other out of {bundle.target}."
            )
    outdated = _listed(folder) - {file.name for file in files}
    texts = {_MANIFEST: json.dumps(manifest, indent=2) + "\n", ".env": env_file(manifest)}
    # Nothing appears until all has been copied, and the manifest comes last.
    with locked_output_dir(folder), ExitStack() as stack:
        for name, text in texts.items():
            stack.enter_context(replacing(folder / name)).write_text(text, encoding="utf-8")
        for file in files:
            copy_whole(file, stack.enter_context(replacing(folder / file.name)))
        for name in outdated:
            (folder / name).unlink()
    return wheels


def _listed(folder: Path) -> set[str]:
    """Return the wheels that an earlier bundle's manifest lists. Any other is the user's."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        names = {each["file"] for each in json.loads((folder / _MANIFEST).read_bytes())["wheels"]}
        return names & {path.name for path in folder.glob("*.whl")}
    return set()
