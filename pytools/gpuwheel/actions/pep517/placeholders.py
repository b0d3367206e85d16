"""Put the `extensions` of a source_wheel in place of those that its own build has linked."""

import shutil
from pathlib import Path

from gpuwheel.actions.pep517.lacking import not_ready
from gpuwheel.actions.pep517.round import Round
from gpuwheel.actions.replay.unit import PLACEHOLDER_MARK
from gpuwheel.common.errors import UsageError


def check_round(found: Round) -> None:
    if not found.is_ready:
        raise not_ready(found)
    if found.log.linked_a_program:
        raise UsageError(
            f"{found.label} cannot take `extensions`, since its build links a program, which it "
            "may need to run. Leave them out."
        )


def replace_placeholders(root: Path, extensions: dict[str, str], label: str) -> None:
    """Replace each placeholder module by the library that `extensions` has for it."""
    files = [p for p in root.rglob("*") if p.is_file() and PLACEHOLDER_MARK in p.read_bytes()]
    modules = [str(p.relative_to(root).with_name(p.name.partition(".")[0])) for p in files]
    modules = [name.replace("/", ".") for name in modules]
    if sorted(modules) != sorted(extensions):
        raise UsageError(
            f"the project declares the extensions {sorted(modules)}, and the `extensions` of "
            f"{label} are {sorted(extensions)}. Make them the same."
        )
    for module, path in zip(modules, files, strict=True):
        shutil.copyfile(extensions[module], path)
