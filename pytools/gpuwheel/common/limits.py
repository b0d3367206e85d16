"""The largest matrix and archive that we take. docs/reference/status.md states them."""

from dataclasses import dataclass

from gpuwheel.common.errors import UsageError

MOST_CELLS = 1_000
MOST_MEMBERS = 250_000
MOST_UNPACKED_BYTES = 100 * 10**9
#: For what is held in memory whole: a zip's directory, a tarball's long names, a wheel's RECORD.
MOST_LISTING_BYTES = 64 * 10**6


class RefusedArchive(UsageError):
    """An archive is past a limit, or has a member that leads outside its folder."""


def check_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise UsageError(
            f"the matrix has {count:,} cells, and the limit is {MOST_CELLS:,}. Split it over "
            "several builds, each with fewer targets or fewer values of --config, --python or "
            "--torch."
        )


@dataclass
class Tally:
    """Counts the members and bytes of one archive, and refuses it past a limit."""

    name: str
    members: int = 0
    unpacked: int = 0
    listing: int = 0

    def add(self, members: int = 0, unpacked: int = 0, listing: int = 0) -> None:
        self.members += members
        # A damaged header can give a negative size, which must not make room for others.
        self.unpacked += abs(unpacked)
        self.listing += abs(listing)
        if self.members > MOST_MEMBERS:
            raise self._past(f"{MOST_MEMBERS:,} members")
        if self.unpacked > MOST_UNPACKED_BYTES:
            raise self._past(f"{MOST_UNPACKED_BYTES / 1e9:g} GB unpacked")
        if self.listing > MOST_LISTING_BYTES:
            raise self._past(f"{MOST_LISTING_BYTES / 1e6:g} MB of names and metadata")

    def _past(self, limit: str) -> RefusedArchive:
        return RefusedArchive(
            f"{self.name} is past the limit of {limit}. Check that it is the right file. If it is "
            "yours, leave out what is not needed, or split it."
        )
