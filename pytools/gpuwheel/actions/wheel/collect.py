"""Gather finished wheels into a folder: a matrix's cells, or a bundle's members."""

import json
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from gpuwheel.actions.wheel.manifest import Bundle, Collected, Member, env_file, make_manifest
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import copy_whole, replacing, sha256_of
from gpuwheel.common.locks import locked_output_dir
from gpuwheel.common.records import read_record

_MANIFEST = "manifest.json"


def collect_cells(destination: str, *folders: str) -> None:
    """Copy the cells' wheels. Of those with one name, keep the first: the oldest Python's."""
    for folder in reversed(folders):
        for wheel in Path(folder).glob("*.whl"):
            shutil.copyfile(wheel, Path(destination, wheel.name))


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
