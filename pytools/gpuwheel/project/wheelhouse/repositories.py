"""Make the bare repositories that a build clones in place of remote ones. Each has one commit."""

import os
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin

from gpuwheel.actions.replay.unit import EPOCH
from gpuwheel.catalog.lock import Package
from gpuwheel.common.extract import extract_project
from gpuwheel.common.files import replacing
from gpuwheel.common.git import run_git
from gpuwheel.common.paths import scratch_dir
from gpuwheel.common.tarballs import add_member
from gpuwheel.project.existing.packs import write_pack
from gpuwheel.project.existing.repository import Repository

_BRANCH = "main"


def of_checkout(address: str, checkout: Path, ref: str) -> Iterator[tuple[str, Path]]:
    """Yield the address and the archive of a checkout's repository, and those of its submodules."""
    # A checkout lies alone in its folder of the cache, so the archives can lie beside it.
    pending = [(address, checkout, ref)]
    for address, folder, ref in pending:
        repository = Repository("git", folder)
        commit = repository.answer("rev-parse", "HEAD")
        tags = repository.run("tag", "--points-at", commit).split()
        branch = _BRANCH if commit.startswith(ref) or {ref, f"v{ref}"} & set(tags) else ref
        archive = checkout.with_name(f"{commit}-{branch.replace('/', '%')}.tar")
        if not archive.exists():
            _write_archive(repository, branch, tags, archive)
        yield address, archive
        for path, place in _submodules(repository):
            if (folder / path / ".git").exists():
                pending.append((urljoin(f"{address.rstrip('/')}/", place), folder / path, ""))


def of_package(package: Package, source: Path) -> Path:
    """Return the archive of a repository with a package's files, tagged with its version."""
    archive = source.with_name("repository.tar")
    if archive.exists():
        return archive
    # Debian's versions have an epoch, a mark of repacking and a revision.
    version = re.sub(r"^\d+:|[+~-].*", "", package.version)
    with scratch_dir() as scratch:
        extract_project(source, scratch / "files")
        (top, *others) = (scratch / "files").iterdir()
        folder = scratch / "files" if others or not top.is_dir() else top
        variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            values = {"NAME": "gpuwheel", "EMAIL": "", "DATE": f"@{EPOCH} +0000"}
            variables |= {f"GIT_{role}_{key}": value for key, value in values.items()}
        tags = [version, f"v{version}"]
        commands = [["init"], ["add", "--all", "--force"], ["commit", "--message", str(package)]]
        for command in commands + [["tag", "--message", tag, tag] for tag in tags]:
            run_git(folder, *command, env=variables)
        _write_archive(Repository("git", folder), _BRANCH, tags, archive)
    return archive


def _submodules(repository: Repository) -> list[tuple[str, str]]:
    """Return the path and the address of each."""
    if not (repository.top / ".gitmodules").is_file():
        return []
    records = repository.records("config", "--file=.gitmodules", "--list")
    values = dict(record.partition("\n")[::2] for record in records)
    names = [key.removesuffix("path") for key in values if key.endswith(".path")]
    return [(values[f"{name}path"], values.get(f"{name}url", "")) for name in names]


def _write_archive(repository: Repository, branch: str, tags: list[str], archive: Path) -> None:
    commit = repository.answer("rev-parse", "HEAD")
    refs = {f"refs/tags/{tag}": repository.answer("rev-parse", f"refs/tags/{tag}") for tag in tags}
    texts = {"HEAD": f"ref: refs/heads/{branch}", "shallow": commit, f"refs/heads/{branch}": commit}
    objects = repository.run("rev-list", "--objects", "--no-walk", commit, *refs.values())
    with scratch_dir() as scratch, replacing(archive) as partial:
        write_pack(repository, objects, scratch / f"pack-{commit}.pack")
        with tarfile.open(partial, "w") as tar:
            for name, text in (texts | refs).items():
                add_member(tar, name, f"{text}\n".encode())
            for path in sorted(scratch.iterdir()):
                add_member(tar, f"objects/pack/{path.name}", path.read_bytes())
