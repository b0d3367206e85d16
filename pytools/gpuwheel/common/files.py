"""Read and write files safely."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gpuwheel.common.errors import UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


def read_user_text(path: Path) -> str:
    """Read text with any line ends and byte-order mark. PowerShell's `>` writes UTF-16."""
    encoding = json.detect_encoding(path.read_bytes())
    return path.read_text(encoding=encoding, errors="replace")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def copy_whole(source: Path, destination: Path) -> None:
    """Copy a file that has no name until it is complete, so that a kill leaves no part of it."""
    try:
        nameless = os.open(destination.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):  # as on NFS
        shutil.copyfile(source, destination)
        return
    with open(nameless, "wb") as output, source.open("rb") as contents:
        shutil.copyfileobj(contents, output, 1 << 20)
        output.flush()
        destination.unlink(missing_ok=True)
        # Only when given a descriptor does Python use linkat, which follows this link.
        os.link(f"/proc/self/fd/{nameless}", destination, src_dir_fd=nameless)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def names_below(root: Path) -> list[str]:
    """List a folder's files by their relative paths, following the links of a sandbox."""
    found = (Path(top, name) for top, _, names in os.walk(root, followlinks=True) for name in names)
    return sorted(str(path.relative_to(root)) for path in found)


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:  # The file system has no hard links.
        shutil.copy2(source, destination)
