"""Debian's packages, through apt with private state. This needs no root."""

import email
import hashlib
import lzma
import re
import shutil
import subprocess
from email.message import Message
from functools import cache
from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.locks import locked
from gpuwheel.common.paths import scratch_dir
from gpuwheel.fetch import url
from gpuwheel.fetch.network import Network

_APT_HELPER = Path("/usr/lib/apt/apt-helper")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_SUITES = {"bullseye", "bookworm", "trixie", "forky", "duke", "sid"}
_SUITES |= {"oldstable", "stable", "testing", "unstable"}

# Otherwise apt, run as root, drops to a user who cannot write to our cache.
_NO_APT_SANDBOX = ["-o", "APT::Sandbox::User=root"]


def find_mirror(network: Network) -> str | None:
    mirror = network.mirrors.get("debian") or _host_mirror()
    return mirror.rstrip("/") if mirror else None


def resolve(suite: str, names: list[str], network: Network, cache: Path) -> list[Package]:
    records = read_records(_source("deb", suite, network), names, cache)
    return [to_package("debian", suite.partition(" ")[0], record) for record in records]


def to_package(ecosystem: str, suite: str, record: Message) -> Package:
    return Package(
        ecosystem=ecosystem,
        name=record["Package"],
        version=record["Version"],
        build=suite,
        file=record["Filename"],
        size=int(record["Size"]),
        sha256=record["SHA256"],
    )


def resolve_sources(
    suite: str, names: list[str], network: Network, cache: Path, part: str = "orig"
) -> list[Package]:
    """Pin one tarball of each source package: upstream's, or with `part="debian"`, Debian's own."""
    packages = []
    for record in read_records(_source("deb-src", suite, network), names, cache):
        files = [line.split() for line in record["Checksums-Sha256"].strip().splitlines()]
        sha256, size, name = next(file for file in files if f".{part}.tar." in file[2])
        path = f"{record['Directory']}/{name}"
        packages.append(
            Package("debian", record["Package"], record["Version"], suite, path, int(size), sha256)
        )
    return packages


def current_package(package: Package, network: Network) -> Package | None:
    """Return what the package's suite now has under its name, with no apt and no key check."""
    component = package.file.removeprefix("pool/").partition("/")[0]
    record = _index(_require_mirror(network), package.build, component).get(package.name)
    if not record:
        return None
    return to_package("debian", package.build, email.message_from_string(record))


@cache
def _index(mirror: str, suite: str, component: str) -> dict[str, str]:
    """Download a suite's index, and map each name to its last record, which is its newest."""
    with scratch_dir() as scratch:
        address = f"{mirror}/dists/{suite}/{component}/binary-amd64/Packages.xz"
        download_file(address, scratch / "index")
        text = lzma.decompress((scratch / "index").read_bytes()).decode(errors="replace")
    return {r.partition("\n")[0].removeprefix("Package: "): r for r in text.split("\n\n")}


def download(package: Package, destination: Path, network: Network) -> None:
    download_file(f"{_require_mirror(network)}/{package.file}", destination)


def download_file(address: str, destination: Path) -> None:
    if _APT_HELPER.exists():
        _run([str(_APT_HELPER), *_NO_APT_SANDBOX, "download-file", address, str(destination)])
    else:
        url.download_file(address, destination)


def _require_mirror(network: Network) -> str:
    if mirror := find_mirror(network):
        return mirror
    raise FetchError(
        "this needs Debian packages, and the host's apt sources name no Debian mirror.\n"
        "  Set `mirrors.debian` in [tool.pytools], or PYTOOLS_MIRRORS_DEBIAN, to the address of "
        "one (the folder that holds dists/ and pool/)."
    )


@cache
def _host_mirror() -> str | None:
    if not shutil.which("apt-get"):
        return None
    fields = "$(REPO_URI) $(RELEASE) $(COMPONENT)"
    command = ["apt-get", "indextargets", "--no-release-info", "--format", fields]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    sources = [row for row in map(str.split, listing.splitlines()) if len(row) == 3]
    mirrors = [uri for uri, suite, component in sources if suite in _SUITES and component == "main"]
    # Other vendors' repositories use names like "stable" too; Debian's also has "-updates".
    updated = {
        uri for uri, suite, _ in sources if suite.removesuffix("-updates") in _SUITES - {suite}
    }
    likely = [uri for uri in mirrors if uri in updated]
    likely += [uri for uri in mirrors if re.search(r"//[^/]+/debian/?$", uri)]
    return likely[0] if likely else None


def _source(kind: str, suite: str, network: Network) -> str:
    mirror = _require_mirror(network)
    if not _KEYRING.exists():
        raise FetchError(
            "locking Debian packages needs Debian's signing keys.\n"
            "  Install the package debian-archive-keyring, or lock on a Debian host."
        )
    name, _, component = suite.partition(" ")
    return f"{kind} [arch=amd64 signed-by={_KEYRING}] {mirror} {name} {component or 'main'}"


def read_records(source: str, names: list[str], cache: Path) -> list[Message]:
    """Return apt's record of each package, from `source`, which is a line of sources.list."""
    if not shutil.which("apt-get"):
        raise FetchError("locking these packages needs apt. Lock on Debian or Ubuntu.")
    state = cache / "apt" / hashlib.sha256(source.encode()).hexdigest()[:16]
    for folder in ("lists/partial", "cache", "empty"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    options = list(_NO_APT_SANDBOX)
    for key, value in {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "empty",
        "Dir::State::Lists": state / "lists",
        "Dir::State::Status": "/dev/null",
        "Dir::Cache": state / "cache",
        "APT::Update::Error-Mode": "any",
    }.items():
        options += ["-o", f"{key}={value}"]
    with locked(state / "lock"):
        (state / "sources.list").touch(mode=0o600)
        (state / "sources.list").write_text(source + "\n", encoding="utf-8")
        _run(["apt-get", *options, "update"])
        show = ["showsrc", "--only-source"] if source.startswith("deb-src") else ["show"]
        listing = _run(["apt-cache", *options, *show, *names])
    records = {r["Package"]: r for r in map(email.message_from_string, listing.split("\n\n")[::-1])}
    if missing := [name for name in names if name not in records]:
        repository = without_credentials(source.partition("] ")[2])
        raise FetchError(f"{repository} has no package {', '.join(missing)}")
    return [records[name] for name in names]


def _run(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise FetchError(f"{Path(command[0]).name}: {without_credentials(done.stderr).strip()}")
    return done.stdout
