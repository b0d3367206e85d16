"""Read what MODULE.bazel declares with `sdks.source`: projects to build, and prebuilt wheels."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuwheel.catalog.declarations import module_tags
from gpuwheel.catalog.recipe import Layout, Recipe, Wants
from gpuwheel.catalog.upstream import parse_release
from gpuwheel.common.addresses import public_address
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_user_text

PREFIX = "source-"

_FORMS = [{"git", "ref"}, {"git", "pin"}, {"sdist"}, {"sdist", "pin"}, {"wheel"}, {"wheel", "pin"}]


@dataclass(frozen=True)
class DeclaredSource:
    """A repository that BUILD files can name. toolchains/repositories.bzl makes it."""

    #: The SDK that holds its files, and a BUILD file of ours to lay over them.
    sdk: str = ""
    build_file: str = ""
    #: The address of its git repository.
    repository: str = ""
    #: Or the release of a prebuilt wheel, like triton==3.1.0.
    release: str = ""


def read_sources(project: Path) -> tuple[dict[str, DeclaredSource], dict[str, Recipe]]:
    """Return the declared sources, and the recipes of their SDKs."""
    path = project / "MODULE.bazel"
    sources: dict[str, DeclaredSource] = {}
    recipes = {}
    for name, written in module_tags(path, "source") if path.is_file() else []:
        if name in sources:
            raise UsageError(f"{path} declares two sources named '{name}'. Rename one.")
        fields = _checked(name, written, path)
        if "wheel" in fields:
            sources[name] = DeclaredSource(release=parse_release(fields["wheel"]))
        else:
            recipes[PREFIX + name] = _recipe(name, fields, project)
            repository = public_address(fields.get("git", ""))
            sources[name] = DeclaredSource(PREFIX + name, repository=repository)
    return sources, recipes


def _checked(name: str, fields: dict[str, Any], path: Path) -> dict[str, str]:
    """Check a source's fields, and return them with the value of any pin file filled in."""
    where = f"the source '{name}' in {path}"
    if not re.fullmatch(r"[a-z][\w.-]*", name, re.ASCII):
        raise UsageError(f"{where} needs a name of small letters, digits and '_'.")
    is_text = all(isinstance(value, str) and value and value[0] != "-" for value in fields.values())
    if not is_text or set(fields) not in _FORMS:
        raise UsageError(
            f'{where} needs `git` and `ref`, or else `sdist` or `wheel` like "timm==1.0.15".\n'
            "  `pin` names a file that holds the ref or the version instead."
        )
    if "pin" not in fields:
        return fields
    pinned = _read_pin(path.parent / fields["pin"], where)
    (kind,) = set(fields) - {"pin"}
    if kind == "git":
        return {"git": fields["git"], "ref": pinned}
    if "=" in fields[kind]:
        raise UsageError(f"{where} has a version both in `{kind}` and in `pin`. Keep one.")
    return {kind: f"{fields[kind]}=={pinned.removeprefix('v')}"}


def _read_pin(path: Path, where: str) -> str:
    try:
        text = read_user_text(path)
    except OSError as error:
        raise UsageError(f"cannot read the `pin` of {where}: {error}") from error
    words = re.sub(r"#.*", "", text).split()
    if len(words) != 1 or not re.fullmatch(r"\w[\w./+-]*", words[0]):
        raise UsageError(f"{path} must hold one version, tag or commit, for {where}.")
    return words[0]


def _recipe(name: str, fields: dict[str, str], project: Path) -> Recipe:
    if "sdist" in fields:
        wants, addresses = Wants(sdists=[parse_release(fields["sdist"])]), {}
    else:
        address = fields["git"] if ":" in fields["git"] else str(project / fields["git"])
        wants, addresses = Wants(git=[name, fields["ref"]]), {"git": address}
    # Another release leaves the lock entry behind. A new address does not.
    digest = hashlib.sha256(str(wants.sdists or wants.git).encode()).hexdigest()[:8]
    return Recipe(f"{PREFIX}{name}-{digest}", wants, Layout(), addresses)
