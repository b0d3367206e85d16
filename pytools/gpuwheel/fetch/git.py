"""A git repository at one commit, with its submodules, as an archive whose bytes never vary."""

import os
import tarfile
import tempfile
from functools import partial
from pathlib import Path

from gpuwheel.catalog.lock import Package
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.files import replacing, sha256_of
from gpuwheel.common.git import GitError, run_git
from gpuwheel.common.paths import scratch_dir
from gpuwheel.fetch.certificates import default_bundle
from gpuwheel.fetch.downloads import download_path
from gpuwheel.fetch.network import Network

_FILE = "source.tar"


def resolve(name: str, ref: str, network: Network) -> Package:
    with scratch_dir() as scratch:
        archive = scratch / _FILE
        commit = _archive(network.mirrors["git"], ref, archive)
        package = Package(
            "git", name, ref, commit, _FILE, archive.stat().st_size, sha256_of(archive)
        )
        # Keep it, or the first build would clone again.
        with replacing(download_path(package)) as kept:
            archive.replace(kept)
    return package


def download(package: Package, destination: Path, network: Network) -> None:
    _archive(network.mirrors["git"], package.build, destination)


def clone(address: str, ref: str, folder: Path) -> str:
    """Check `ref` out into an empty folder, with its submodules, and return the commit."""
    git(folder, "clone", "--no-checkout", "--filter=blob:none", "--", address, ".")
    commit = _find_commit(folder, ref, address)
    git(folder, "checkout", "--detach", commit)
    # Only a repository on this host may name others on it.
    is_local = address.startswith(("/", "file:"))
    allow = ["-c", "protocol.file.allow=always"] if is_local else []
    git(folder, *allow, "submodule", "update", "--init", "--recursive")
    return commit


def _archive(address: str, ref: str, destination: Path) -> str:
    """Archive the repository at `ref`, and return the commit."""
    with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
        folder = Path(scratch)
        commit = clone(address, ref, folder)
        names = git(folder, "ls-files", "--recurse-submodules", "-z").split("\0")[:-1]
        with tarfile.open(destination, "w", format=tarfile.GNU_FORMAT) as tar:
            for name in sorted(names):
                tar.add(folder / name, f"source/{name}", recursive=False, filter=_plain)
    return commit


def _find_commit(folder: Path, ref: str, address: str) -> str:
    for name in (f"refs/tags/{ref}", f"refs/tags/v{ref}", f"refs/remotes/origin/{ref}", ref):
        if commit := git(folder, "rev-parse", "-q", "--verify", f"{name}^{{commit}}", check=False):
            return commit.strip()
    # A commit that no branch or tag leads to.
    git(folder, "fetch", "origin", ref, check=False)
    if commit := git(folder, "rev-parse", "-q", "--verify", "FETCH_HEAD^{commit}", check=False):
        return commit.strip()
    raise FetchError(
        f"{without_credentials(address)} has no commit, branch or tag '{ref}', nor 'v{ref}'. "
        "Correct that."
    )


def _plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime = member.uid = member.gid = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def git(folder: Path, *arguments: str, check: bool = True) -> str:
    # Inside a git hook, these would name the user's own repository.
    own = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    run = partial(run_git, folder, env={k: v for k, v in os.environ.items() if k not in own})
    options = ["-c", "core.autocrlf=false", "-c", "core.eol=lf"]
    try:
        # conda's git trusts only a bundle of its own.
        if (bundle := default_bundle()) and not run("config", "http.sslCAInfo", codes=(0, 1)):
            options += ["-c", f"http.sslCAInfo={bundle}"]
        return os.fsdecode(run(*options, *arguments, codes=(0,) if check else (0, 1, 128)))
    except GitError as error:
        raise FetchError(f"git failed: {without_credentials(str(error))}") from None
