"""Find the headers that a compile has read, from the compiler's dependency file."""

import os

from gpuwheel.actions.compile.depfile import read_depfile


class Includes:
    """The files that one compile read.

    They are compared by identity, since compilers spell their paths in many ways.
    """

    def __init__(self, depfile: str, header_listing: str) -> None:
        self._paths = _read_depfile(depfile)
        self._read = set(map(_identity, self._paths))
        self._listing = header_listing
        self._headers = listed_headers(header_listing)

    def is_known(self) -> bool:
        """Return whether the compiler wrote a dependency file, with any path in it."""
        return bool(self._paths)

    def used_headers(self) -> list[bytes]:
        """Return the listed headers that were read, directly or from a mirror of the tree."""
        by_name: dict[bytes, list[bytes]] = {}
        for path in map(os.path.normpath, self._paths):
            by_name.setdefault(os.path.basename(path), []).append(path)
        return [
            header
            for header in self._headers
            if _identity(header) in self._read
            or any(p.endswith(b"/" + header) for p in by_name.get(os.path.basename(header), ()))
        ]

    def absolute_paths(self) -> list[bytes]:
        return list(filter(os.path.isabs, self._paths))

    def unused_headers(self) -> list[bytes]:
        """Return the listed headers that were not read, or none if there is any doubt."""
        # An edit to one of these recompiles nothing, so a wrong entry would leave a stale object.
        if not self._read or None in self._read:
            return []
        return sorted(set(self._headers) - set(self.used_headers()))

    def below(self, *folders: str | bytes) -> list[bytes]:
        """Return the files that were read from any of these folders."""
        roots = tuple(os.path.realpath(os.fsencode(folder)) + b"/" for folder in folders)
        parents = {os.path.dirname(path) for path in self._paths}
        inside = {each for each in parents if (os.path.realpath(each) + b"/").startswith(roots)}
        return [path for path in self._paths if os.path.dirname(path) in inside]

    def project_files(self) -> list[bytes]:
        """Return the files that were read from no SDK, less the compiler's temporary files."""
        locked = set(self.below(*(line for line in _lines(self._listing) if line.endswith(b"/"))))
        return [
            path
            for path in self._paths
            if path not in locked and (os.path.exists(path) or not os.path.isabs(path))
        ]


def listed_headers(listing: str) -> list[bytes]:
    """Return the project's headers in reach of a rule. Its listing also has folders."""
    return list(filter(os.path.isfile, _lines(listing)))


def _lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.read().splitlines()


def _read_depfile(path: str) -> list[bytes]:
    if not os.path.exists(path):  # plain assembly has none
        return []
    with open(path, "rb") as depfile:
        return list(map(os.fsencode, read_depfile(depfile.read())))


def _identity(path: bytes) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
