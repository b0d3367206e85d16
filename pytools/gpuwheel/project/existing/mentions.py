"""Find what a project's build files, or its failure, ask for that its snapshot lacks."""

import glob
import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from gpuwheel.common.files import write_text
from gpuwheel.project.existing.listing import Listing

_BUILD_FILE = re.compile(
    r"(.*/)?(CMakeLists\.txt|meson\.build|Makefile|[^/]*\.cmake|[^/]*version[^/]*\.(py|sh))"
    r"|[^/]*\.py|setup\.cfg|pyproject\.toml|MANIFEST\.in"
)
_OTHER_BRANCHES = re.compile(
    r"\bgit(\b|_).*(\b(origin|upstream|remote|merge-base|main|master)\b|@\{u|--all|--contains)",
    re.IGNORECASE,
)
# Comments, exclusions, addresses and commands that delete or upload name paths that the build
# does not read.
_NO_REQUEST = re.compile(
    r"^[ \t]*(#|prune\b|[\w-]*exclude\b).*|\b\w+://\S+|\b(rm|twine|uv publish) [^;&|\n]*",
    re.MULTILINE,
)
# As between the parts of os.path.join("a", "b") and of Path("a") / "b".
_JOINT = re.compile(r"""["'](\s*,|\)?\s*/)\s*["']""")
_VARIABLE = re.compile(r"\$?\{\w*\}/|\$\(\w+\)/")
_WORD = re.compile(r"[\w.*+/-]+")
_NOT_FOUND = re.compile(r"No such file|not exist|n't exist|not found|not find", re.IGNORECASE)
_RECORD = "left-out.json"


def read_build_files(listing: Listing) -> dict[str, str]:
    """Return the texts of the build files, by their names in the project's folder."""
    return {
        name: _NO_REQUEST.sub("", path.read_text(encoding="utf-8", errors="replace"))
        for name in listing.own_names
        if _BUILD_FILE.fullmatch(name) and (path := listing.folder / name).is_file()
    }


def ask_for_other_branches(build_files: Mapping[str, str]) -> bool:
    return any(map(_OTHER_BRANCHES.search, build_files.values()))


@dataclass(frozen=True)
class LeftOut:
    """The paths that a snapshot lacks. The fields are as in its Listing."""

    top: str
    prefix: str
    names: list[str]

    @classmethod
    def of(cls, listing: Listing) -> "LeftOut":
        names = [name for name in listing.left_out if not name.endswith("__pycache__")]
        return cls(str(listing.top), listing.prefix, names)

    @classmethod
    def read(cls, folder: Path) -> "LeftOut":
        record = folder / _RECORD
        return cls(**json.loads(record.read_bytes())) if record.exists() else cls("", "", [])

    def write(self, folder: Path) -> None:
        write_text(folder / _RECORD, json.dumps(asdict(self)))

    def named_by_files(self, build_files: Mapping[str, str]) -> list[str]:
        """Return a warning for each left-out path that a build file names."""
        warnings: dict[str, str] = {}
        for file, text in build_files.items() if self.names else []:
            plain = _VARIABLE.sub("./", text)
            words = {*_WORD.findall(plain), *_WORD.findall(_JOINT.sub("/", plain))}
            # A bare `dist` or `.venv` is most often in a list of things to skip or to delete.
            paths = [word for word in words if "/" in word.strip("/")]
            warnings = (
                dict(self._named(file, self.prefix + posixpath.dirname(file), paths)) | warnings
            )
        return list(warnings.values())

    def named_by_failure(self, output: str) -> list[str]:
        """Return a warning for each left-out path that the output says is missing."""
        lines = filter(_NOT_FOUND.search, output.splitlines())
        words = {word.rstrip(".") for line in lines for word in _WORD.findall(line)}
        # The sandbox has the tree in a folder named `project`.
        paths = [word.partition("/project/")[2] or word for word in words]
        found = (
            pair for base in ("", self.prefix) for pair in self._named("the failure", base, paths)
        )
        return list(dict(found).values()) if self.names else []

    def _named(self, asker: str, base: str, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
        """Yield each left-out name that one of the paths leads into, with its warning."""
        left_out = set(self.names)
        for path in sorted(paths):
            pattern = posixpath.normpath(posixpath.join(glob.escape(base), path))
            # A pattern that starts with `*` would match every folder, and asks for none of them.
            if pattern.startswith(("/", "../")) or posixpath.normpath(path).startswith("*"):
                continue
            for name in sorted(glob.glob(pattern, root_dir=self.top)):
                parts = name.split("/")
                for cause in left_out & {"/".join(parts[: n + 1]) for n in range(len(parts))}:
                    yield cause, self._warning(asker, name, cause)

    def _warning(self, asker: str, name: str, cause: str) -> str:
        name, cause = (os.path.relpath(f"/{each}", f"/{self.prefix}") for each in (name, cause))
        return (
            f"{asker} names {name}, which the build does not see: {cause} is left out, as output "
            "or as no part of the project. If the build needs it, move it, or let git track it."
        )
