"""Name the locked registry to Bazel, whatever letters the cache's path has."""

import json
import os
from pathlib import Path
from urllib.parse import quote

from gpuwheel.bazel.stored import stored_folder
from gpuwheel.catalog.registry import REGISTRY
from gpuwheel.fetch.store import Store


def locked_registry_flags(store: Store) -> list[str]:
    folder = store.fetch(REGISTRY)
    if str(folder).isascii():
        return [f"--registry={folder.as_uri()}"]
    # Which of these spellings Java can open depends on the locale that Bazel has found.
    front = _with_absolute_sources(folder)
    return [f"--registry=file://{quote(path)}" for path in (str(front), _as_latin1(front))]


def _with_absolute_sources(folder: Path) -> Path:
    """Return a copy of the registry that gives the absolute path of its sources."""
    # Bazel 8 would crash on a path that it took from the registry's address.
    text = json.dumps({"module_base_path": _as_latin1(folder / "sources")})
    paths = sorted(folder.glob("modules/*/*/*"))
    files = {str(path.relative_to(folder)): path.read_text(encoding="utf-8") for path in paths}
    return stored_folder(files | {"bazel_registry.json": text})


def _as_latin1(path: Path) -> str:
    """Spell a path as Bazel holds it, with a Latin-1 character for each byte."""
    return os.fsencode(path).decode("latin-1")
