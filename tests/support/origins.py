"""Folders to serve as the two origins of Bazel's modules, made from the locked Debian packages."""

import lzma
import shutil
import tarfile
from dataclasses import replace

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.lock import Pins, read_lock, write_lock
from gpuwheel.catalog.registry import REGISTRY
from gpuwheel.common.files import sha256_of
from gpuwheel.fetch.downloads import download_all
from gpuwheel.fetch.network import Network
from support.sdks import ROOT, run

_SDK = Catalog.load(ROOT).sdk(REGISTRY)
DEBS = {p.name: p for p in _SDK.packages if p.ecosystem == "debian"}
RELEASES = {p.name: p for p in _SDK.packages if p.ecosystem == "github"}


def _deb(name):
    return download_all(REGISTRY, [DEBS[name]], Network.from_environment(), print)[DEBS[name]]


def write_debian_mirror(folder, without=()):
    for name, package in DEBS.items():
        (folder / package.file).parent.mkdir(parents=True)
        if name not in without:
            shutil.copy(_deb(name), folder / package.file)


def add_revision(folder, name, changed_file):
    """Gives the mirror a newer revision of a package, with one more line in one file."""
    package, tree = DEBS[name], folder / "tree"
    run("dpkg-deb", "--raw-extract", _deb(name), tree)
    with (tree / changed_file).open("a") as file:
        file.write("# changed\n")
    version = f"{package.version}.1"
    deb = folder / package.file.replace(package.version, version)
    run("dpkg-deb", "--build", "--root-owner-group", tree, deb)
    record = f"Package: {name}\nVersion: {version}\nFilename: {deb.relative_to(folder)}\n"
    record += f"Size: {deb.stat().st_size}\nSHA256: {sha256_of(deb)}\n"
    index = folder / f"dists/{package.build}/main/binary-amd64/Packages.xz"
    index.parent.mkdir(parents=True)
    index.write_bytes(lzma.compress(record.encode()))


def write_releases(folder, lock):
    """Archives laid out like upstream's, whose own are out of reach. `lock` gets their hashes."""
    packages = list(DEBS.values())
    for name, package in RELEASES.items():
        origin = _SDK.recipe.layout.second_origins[name]
        unpacked = folder / "unpacked" / name
        unpacked.mkdir(parents=True)
        run("dpkg-deb", "--extract", _deb(origin["replaces"]), unpacked)
        tree = unpacked / origin["folder"]
        # Upstream's archives have these too, and a build must use neither.
        (tree / "MODULE.bazel").write_text('fail("the vendor\'s MODULE.bazel")')
        if name == "rules_python":
            (tree / "tools").mkdir(exist_ok=True)
            (tree / "tools/BUILD.bazel").write_text('fail("the vendor\'s wheel tool")')
        path = folder / package.file
        path.parent.mkdir(parents=True)
        with tarfile.open(path, "w:gz") as archive:
            archive.add(tree, origin["root"] or ".")
        packages.append(replace(package, sha256=sha256_of(path)))
    write_lock(lock, read_lock(lock) | {REGISTRY: Pins(tuple(packages))})
