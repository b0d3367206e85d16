"""Where a wheelhouse gets a package or a download from, and the names of their lock entries."""

import hashlib
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpuwheel.common.addresses import public_address, without_credentials
from gpuwheel.common.errors import UsageError

SDIST, DEBIAN, GIT, URL = "sdist", "debian", "git", "url"
#: How each one starts that is not just a requirement.
PREFIXES = ("debian:", "git+", "http://", "https://")


@dataclass(frozen=True)
class Location:
    kind: str
    #: A requirement, a suite and a source package like trixie/fmtlib, or an address.
    what: str
    #: The commit, tag or branch of a repository.
    ref: str = ""
    #: The values of sha256 that the user allows. With none, the lock alone decides.
    hashes: tuple[str, ...] = ()
    #: Where to get it, if that is not `what`.
    mirror: str = ""

    @classmethod
    def of_release(cls, requirement: Requirement) -> "Location":
        return cls(SDIST, f"{canonicalize_name(requirement.name)}{requirement.specifier}")

    @classmethod
    def parse(cls, text: str) -> "Location":
        """Parse a text that has one of the PREFIXES, as pip would."""
        address, _, fragment = text.partition("#")
        if address.startswith("debian:"):
            if not re.fullmatch(r"debian:[a-z-]+/[a-z0-9][a-z0-9.+-]+", address):
                raise UsageError(f"{text} needs a suite and a source, like debian:trixie/fmtlib.")
            return cls(DEBIAN, address.removeprefix("debian:"))
        if not address.startswith("git+"):
            return cls(URL, address, hashes=tuple(re.findall(r"sha256=([0-9a-f]{64})", fragment)))
        parts = urlsplit(address.removeprefix("git+"))
        path, has_ref, ref = parts.path.rpartition("@")
        if not (parts.scheme and has_ref and ref) or ref.startswith("-"):
            raise UsageError(
                f"{without_credentials(text)} needs an address and a commit, tag or branch, "
                "like git+https://example.com/kernels.git@v1.0."
            )
        return cls(GIT, f"{parts.scheme}://{parts.netloc}{path}", unquote(ref))

    @property
    def address(self) -> str:
        return self.mirror or self.what

    @property
    def name(self) -> str:
        """The name of its package, repository or file."""
        if self.kind == SDIST:
            return Requirement(self.what).name
        last = unquote(urlsplit(self.what).path).rstrip("/").rpartition("/")[2]
        last = last.removesuffix(".git") if self.kind == GIT else last
        return re.sub(r"[^\w.+-]", "_", last, flags=re.ASCII).lstrip(".") or "download"

    @property
    def entry(self) -> str:
        if self.kind in (SDIST, DEBIAN):
            return f"{self.kind} {self.what}"
        # A lock holds no address.
        digest = hashlib.sha256(public_address(self.what).encode()).hexdigest()[:8]
        return " ".join(filter(None, [self.kind, self.name, self.ref, digest]))


def is_location(entry: str) -> bool:
    return entry.partition(" ")[0] in (SDIST, DEBIAN, GIT, URL)
