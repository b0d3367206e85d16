"""A folder or an sdist as it was given, and what can be told from its files alone."""

import hashlib
import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpuwheel.errors import UsageError
from gpuwheel.files import replacing, sha256_of, write_text
from gpuwheel.paths import cache_dir
from gpuwheel.source.tree import PROJECT_FILES, project_in

_NATIVE = re.compile(r"\.(c|cc|cpp|cxx|cu|hip|sycl|pyx|rs|go|f|f90|s|so|a)(\.\d+)*$", re.IGNORECASE)
_IMPORTS_TORCH = re.compile(r"^(import|from) torch\b", re.MULTILINE)
_VERSION_FROM_GIT = re.compile(r"setuptools[-_]scm|[-_]vcs|versioneer|versioningit|dunamai|\"scm\"")
_LITTER = re.compile(r"__pycache__|\.(\w+_cache|tox|nox|eggs|hg|svn|jj)")
# Of `build`, only what setuptools leaves there, since it may hold the project's own scripts too.
_BUILD_OUTPUT = re.compile(
    r"dist|build/(lib|lib\..*|temp\..*|bdist\..*|scripts-.*)|compile_commands\.json|\.cache"
)
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_PLATFORMS = re.compile(r"cuda|nvcc|rocm|hipcc|sycl|xpu|import torch", re.IGNORECASE)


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
    def may_depend_on_the_config(self) -> bool:
        """Even with no native code, as by requiring another package where it finds CUDA."""
        setup = self.folder / "setup.py"
        return setup.is_file() and bool(_PLATFORMS.search(setup.read_text(errors="replace")))

    @cached_property
    def needs_git(self) -> bool:
        """Such plugins also ask git for a package's data files, and find none without it."""
        is_sdist = (self.folder / "PKG-INFO").exists()
        return not is_sdist and bool(_VERSION_FROM_GIT.search(self._build_text()))

    def files(self, out: Path) -> list[str]:
        """All but environments, caches and the output of builds."""
        return list(self._walk(self.folder, out.resolve(), ()))

    def snapshot(self, files: list[str], archive: Path) -> None:
        """One archive keeps modes and links, and hides any BUILD file from Bazel."""
        statuses = [self._status(self.folder / name) for name in files]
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

    def _status(self, path: Path) -> os.stat_result:
        return path.lstat() if self._is_own_link(path) else path.stat()

    def _is_own_link(self, path: Path) -> bool:
        """Any other link is followed, since it leads out of the project."""
        if not path.is_symlink() or os.path.isabs(target := os.readlink(path)):
            return False
        place = os.path.relpath(path.parent / target, self.folder)
        return place.split("/")[0] != ".." and path.resolve().is_relative_to(self.folder)

    def _add(self, tar: tarfile.TarFile, name: str, status: os.stat_result) -> None:
        path, member = self.folder / name, tarfile.TarInfo(f"project/{name}")
        member.mode = 0o755 if status.st_mode & 0o100 else 0o644
        if self._is_own_link(path):
            member.type, member.linkname = tarfile.SYMTYPE, os.readlink(path)
            tar.addfile(member)
        elif path.is_dir():
            member.type = tarfile.DIRTYPE
            tar.addfile(member)
        else:
            member.size = status.st_size
            with path.open("rb") as contents:
                tar.addfile(member, contents)

    def _walk(self, folder: Path, out: Path, above: tuple[Path, ...]) -> Iterator[str]:
        entries = sorted(folder.iterdir())
        above = (*above, folder.resolve())
        if not entries and above[-1] != out:
            yield str(folder.relative_to(self.folder))
        for path in entries:
            name = str(path.relative_to(self.folder))
            if self._is_litter(path, name) or (path.suffix == ".whl" and above[-1] == out):
                continue
            if path.is_file() or self._is_own_link(path):
                yield name
            elif path.is_dir() and path.resolve() not in (cache_dir(), *above):
                yield from self._walk(path, out, above)

    def _is_litter(self, path: Path, name: str) -> bool:
        if path.name == ".git":
            # A submodule's is a file, which leads into the project's.
            return not (self.needs_git and (self.folder / ".git").is_dir())
        if path.suffix == ".egg-info":
            # An sdist's lists the files that a plugin found with git.
            return not (self.folder / "PKG-INFO").exists()
        if path.is_symlink() and name.startswith("bazel-"):
            return True
        if path.is_dir():
            is_cmakes = (path / "CMakeCache.txt").exists() and not (
                path / "CMakeLists.txt"
            ).exists()
            if is_cmakes or any((path / marker).exists() for marker in _ENVIRONMENT_MARKERS):
                return True
        return bool(_LITTER.fullmatch(path.name) or _BUILD_OUTPUT.fullmatch(name))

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

    from gpuwheel.limits import RefusedArchive
    from gpuwheel.safe_archives import DAMAGE
    from gpuwheel.sdk.archives import check_links, extract

    home, digest = home_of(archive), sha256_of(archive)
    folder, memo = home / "unpacked", home / "unpacked.id"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "unpacked.lock"):
        if not (memo.exists() and memo.read_text(encoding="ascii") == digest):
            memo.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            try:
                extract(archive, folder, lambda _: True)
                check_links(archive, folder)
            except (RefusedArchive, OSError, *DAMAGE) as error:
                shutil.rmtree(folder, ignore_errors=True)
                raise UsageError(f"cannot unpack {archive}: {error}") from error
            write_text(memo, digest)
    return project_in(folder)
