"""Get the locations of a wheelhouse, and lock each on its first use."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gpuwheel.catalog.locations import URL, Location
from gpuwheel.catalog.lock import Package, Pins, read_lock, write_lock
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import sha256_of
from gpuwheel.fetch import locations
from gpuwheel.project.project import Project


@dataclass(frozen=True)
class Pinned:
    package: Package
    #: Its file or checkout in the cache.
    path: Path


@dataclass
class Pinner:
    project: Project
    #: The lock to add to. The project's own wins over the one in the cache.
    lock: Path
    #: The entries to pin afresh.
    refresh: set[str] = field(default_factory=set)

    def get(self, location: Location) -> Pinned:
        package, store = self._pin(location), self.project.store
        return Pinned(package, locations.obtain(location, package, store.network, store.report))

    def _pin(self, location: Location) -> Package:
        if location.kind == URL and len(location.hashes) == 1:
            return locations.file_package(location, location.hashes[0])
        # A pin would hide an edit of the user's own file.
        if location.kind == URL and location.address.startswith("file:"):
            path = Path(unquote(urlsplit(location.address).path))
            if not path.is_file():
                raise UsageError(f"{path} is no file. Correct the `from` of {location.what}.")
            return locations.file_package(location, sha256_of(path))
        entry, store = location.entry, self.project.store
        pins = (read_lock(self.lock) | read_lock(store.catalog.project_lock)).get(entry)
        if not (pins and pins.packages) or entry in self.refresh:
            store.report(f"{entry}: resolving")
            pins = Pins((locations.pin(location, store.network),))
            write_lock(self.lock, read_lock(self.lock) | {entry: pins})
            self.refresh.discard(entry)
        return pins.packages[0]
