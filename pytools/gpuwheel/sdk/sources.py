"""The projects that MODULE.bazel declares for source_wheel, with `sdks.source`."""

import hashlib
import re
from pathlib import Path
from typing import Any

from gpuwheel.errors import UsageError
from gpuwheel.sdk.declarations import module_tags
from gpuwheel.sdk.recipe import Layout, Recipe, Wants
from gpuwheel.sdk.upstream import parse_release

PREFIX = "source-"


def read_sources(project: Path) -> dict[str, Recipe]:
    path = project / "MODULE.bazel"
    tags = module_tags(path, "source") if path.is_file() else []
    recipes = {PREFIX + name: _recipe(name, fields, path) for name, fields in tags}
    if len(recipes) != len(tags):
        raise UsageError(f"{path} declares two sources of one name. Rename one.")
    return recipes


def _recipe(name: str, fields: dict[str, Any], path: Path) -> Recipe:
    where = f"the source '{name}' in {path}"
    if not re.fullmatch(r"[a-z][\w.-]*", name, re.ASCII):
        raise UsageError(f"{where} needs a name of small letters, digits and '_'.")
    is_text = all(isinstance(value, str) and value and value[0] != "-" for value in fields.values())
    if not is_text or set(fields) not in ({"git", "ref"}, {"sdist"}):
        raise UsageError(f'{where} needs `git` and `ref`, or else `sdist = "timm==1.0.15"`.')
    if "sdist" in fields:
        wants, addresses = Wants(sdists=[parse_release(fields["sdist"])]), {}
    else:
        address = fields["git"] if ":" in fields["git"] else str(path.parent / fields["git"])
        wants, addresses = Wants(git=[name, fields["ref"]]), {"git": address}
    # Another release leaves the lock entry behind. A new address does not.
    digest = hashlib.sha256(str(wants.sdists or wants.git).encode()).hexdigest()[:8]
    return Recipe(f"{PREFIX}{name}-{digest}", wants, Layout(), addresses)
