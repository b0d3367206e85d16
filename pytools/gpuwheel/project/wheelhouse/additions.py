"""Put a package's patches and downloads beside its BUILD file."""

import os
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path

from gpuwheel.actions.network.supply import FILE, REPOSITORY
from gpuwheel.actions.pep517.tree import ARCHIVES
from gpuwheel.bazel.catalog_export import locked_fields
from gpuwheel.catalog.locations import GIT, URL, Location
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import link_or_copy, replacing, sha256_of
from gpuwheel.project.existing.generate import Additions
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.wheelhouse import repositories
from gpuwheel.project.wheelhouse.pins import Pinned, Pinner

_FOLDER = "additions"


def write_additions(
    name: str, source: Pinned | None, settings: Settings, pinner: Pinner, package: Path
) -> Additions:
    """Write the files into the folder of a Bazel package, and return its `additions` rule."""
    patches, contents = {}, {}
    for number, patch in enumerate(map(Path, settings.patches), start=1):
        if not patch.is_file():
            raise UsageError(f"{patch} is no file. Correct the `patches` of {name}.")
        plain = re.sub(r"[^\w.-]", "_", patch.name, flags=re.ASCII)
        sha256 = sha256_of(patch)
        patches[f"{_FOLDER}/{number}-{sha256[:8]}-{plain}"] = contents[sha256] = patch
    files, sources = {}, [source.package] if source else []
    downloads: list[dict[str, str]] = []
    for declared, location in settings.downloads.items():
        pinned = pinner.get(location)
        sources.append(pinned.package)
        contents[pinned.package.sha256] = pinned.path
        for kind, address, path in _supplies(declared, location, pinned):
            # A repository has an archive for each submodule and branch.
            file = f"{pinned.package.sha256}-{zlib.crc32(os.fsencode(path.name)):08x}"
            file += ".tar" if kind == REPOSITORY else ""
            files[f"{_FOLDER}/{file}"] = path
            downloads.append({"address": address, "file": file, "kind": kind})
    # A name tells the contents, so a file that is there is right. Bazel would hash a new one again.
    wanted = {package / file: path for file, path in (patches | files).items()}
    for stale in set((package / _FOLDER).glob("*")) - set(wanted):
        stale.unlink()
    for copy, path in wanted.items():
        if not copy.exists():
            # The user may edit a patch in place.
            write = shutil.copyfile if path in patches.values() else link_or_copy
            with replacing(copy) as scratch:
                write(path, scratch)
    locked = list(map(locked_fields, sources))
    return Additions(name, [*files], [*patches], downloads, locked, contents)


def _supplies(address: str, location: Location, pinned: Pinned) -> Iterator[tuple[str, str, Path]]:
    """Yield the kind, the address and the file of all that stands for a download."""
    if location.kind == GIT:
        for each, archive in repositories.of_checkout(address, pinned.path, location.ref):
            yield REPOSITORY, each, archive
    elif location.kind == URL or address.partition("?")[0].endswith(ARCHIVES):
        yield FILE, address, pinned.path
    else:
        yield REPOSITORY, address, repositories.of_package(pinned.package, pinned.path)
