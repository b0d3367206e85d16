"""A folder or an sdist as it was given, and what can be told from its files alone."""

import hashlib
import os
import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.errors import FetchError, UsageError
from gpuwheel.files import replacing, sha256_of, write_text
from gpuwheel.paths import cache_dir
from gpuwheel.source.tree import PROJECT_FILES, project_in

_NATIVE = re.compile(r"\.(c|cc|cpp|cxx|cu|hip|sycl|pyx|rs|go|f|f90|s|so|a)(\.\d+)*$", re.IGNORECASE)
_IMPORTS_TORCH = re.compile(r"^(import|from) torch\b", re.MULTILINE)
_VERSION_FROM_GIT = re.compile(r"setuptools[-_]scm|[-_]vcs|versioneer|versioningit|dunamai|\"scm\"")
_LITTER = re.compile(r"__pycache__|\.(\w+_cache|tox|nox|eggs|hg|svn|jj|idea|vscode)")
# What setuptools leaves in `build`, which may hold the project's own scripts too.
_BUILD_OUTPUT = re.compile(r"build/(lib|lib\..*|temp\..*|bdist\..*|scripts-.*)")
_MARKERS = ("pyvenv.cfg", "conda-meta", "CMakeCache.txt")


@dataclass(frozen=True)
class Source:
    given: Path
    #: The project's files. For an sdist, they are in the cache.
    folder: Path

    @classmethod
    def open(cls, given: Path) -> "Source":
        if given.is_dir():
            return cls(given, given)
        return cls(given, _unpack(given))

    @property
    def is_archive(self) -> bool:
        return self.given != self.folder

    @property
    def workspace(self) -> Path:
        return home_of(self.given) / "workspace"

    @property
    def imports_torch(self) -> bool:
        return bool(_IMPORTS_TORCH.search(self._build_text()))

    @property
    def needs_git(self) -> bool:
        """Such plugins also ask git for a package's data files, and find none without it."""
        return (self.folder / ".git").is_dir() and bool(
            _VERSION_FROM_GIT.search(self._build_text())
        )

    def files(self, out: Path) -> list[str]:
        """All but environments, caches and the output of builds."""
        return list(self._walk(self.folder, {out.resolve(), cache_dir(), self.folder / "dist"}, ()))

    def snapshot(self, files: list[str], archive: Path) -> None:
        """One archive keeps modes and links, and hides any BUILD file from Bazel."""
        statuses = [os.stat(self.folder / name) for name in files]
        listing = [
            (n, s.st_size, s.st_ctime_ns, s.st_ino) for n, s in zip(files, statuses, strict=True)
        ]
        state, memo = (
            hashlib.sha256(ascii(listing).encode()).hexdigest(),
            archive.with_suffix(".id"),
        )
        if archive.exists() and memo.exists() and memo.read_text(encoding="ascii") == state:
            return
        memo.unlink(missing_ok=True)
        with replacing(archive) as scratch, tarfile.open(scratch, "w") as tar:
            for name, status in zip(files, statuses, strict=True):
                self._add(tar, name, status)
        write_text(memo, state)

    def _add(self, tar: tarfile.TarFile, name: str, status: os.stat_result) -> None:
        path, member = self.folder / name, tarfile.TarInfo(f"project/{name}")
        member.mode = 0o755 if status.st_mode & 0o100 else 0o644
        if path.is_dir():
            member.type = tarfile.DIRTYPE
            tar.addfile(member)
        else:
            member.size = status.st_size
            with path.open("rb") as contents:
                tar.addfile(member, contents)

    def _walk(self, folder: Path, skipped: set[Path], above: tuple[Path, ...]) -> Iterator[str]:
        """Links are followed, since they may lead out of the project."""
        entries = sorted(folder.iterdir())
        if not entries:
            yield str(folder.relative_to(self.folder))
        for path in entries:
            name = str(path.relative_to(self.folder))
            if self._is_litter(path, name):
                continue
            if path.is_file():
                if not (path.suffix == ".whl" and folder.resolve() in skipped):
                    yield name
            elif path.is_dir() and path.resolve() not in (*skipped, *above, folder.resolve()):
                yield from self._walk(path, skipped, (*above, folder.resolve()))

    def _is_litter(self, path: Path, name: str) -> bool:
        if path.name == ".git":
            return not (name == ".git" and self.needs_git)
        if path.suffix == ".egg-info":
            # An sdist's lists the files that a plugin found with git.
            return not (self.folder / "PKG-INFO").exists()
        if path.is_symlink() and name.startswith("bazel-"):
            return True
        is_marked = path.is_dir() and any((path / marker).exists() for marker in _MARKERS)
        return is_marked or bool(_LITTER.fullmatch(path.name) or _BUILD_OUTPUT.fullmatch(name))

    def _build_text(self) -> str:
        paths = filter(Path.is_file, (self.folder / name for name in (*PROJECT_FILES, "setup.cfg")))
        return "\n".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)


def has_native_files(files: list[str]) -> bool:
    return any(map(_NATIVE.search, files))


def home_of(given: Path) -> Path:
    name = re.sub(r"[^\w.-]", "_", given.name, flags=re.ASCII)[:40]
    return cache_dir() / "projects" / f"{name}-{hashlib.sha256(os.fsencode(given)).hexdigest()[:8]}"


def _unpack(archive: Path) -> Path:
    from filelock import FileLock

    from gpuwheel.sdk.archives import extract

    home, digest = home_of(archive), sha256_of(archive)
    folder, memo = home / "unpacked", home / "unpacked.id"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "unpacked.lock"):
        if not (memo.exists() and memo.read_text(encoding="ascii") == digest):
            memo.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            try:
                extract(archive, folder, lambda _: True)
            except (tarfile.TarError, zipfile.BadZipFile, EOFError, KeyError, FetchError) as error:
                raise UsageError(f"cannot unpack {archive}: {error}") from error
            write_text(memo, digest)
    return project_in(folder)
