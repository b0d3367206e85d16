"""Make a wheel editable: an import hook takes the place of its Python sources.

All else is installed as usual, so RUNPATHs from $ORIGIN still reach torch and the runtimes.
"""

from pathlib import Path

from gpuwheel.backend.targets import Target
from gpuwheel.backend.wheels import UnpackedWheel
from gpuwheel.common.errors import UsageError


def redirect(wheel: UnpackedWheel, target: Target) -> None:
    if not target.pyproject:
        raise UsageError(
            f"{target.label} is not made from this project's pyproject.toml and sources, so it "
            "cannot be editable. Install it without -e."
        )
    roots: dict[str, list[str]] = {}
    for source in target.sources:
        base = target.pyproject.parent
        base = base if source.is_relative_to(base) else target.workspace
        stripped = (base / prefix.strip("/") for prefix in target.strip_prefixes)
        root = next((folder for folder in stripped if source.is_relative_to(folder)), base)
        member = source.relative_to(root)
        # A generated file may stand in the wheel where a source would.
        if _is_module(member) and wheel.members.get(str(member)) == source.read_bytes():
            del wheel.members[str(member)]
            folders = roots.setdefault(member.parts[0].removesuffix(".py"), [])
            folders += [] if str(root) in folders else [str(root)]
    hook = f"_{wheel.name}_editable"
    code = Path(__file__).with_name("import_hook.py").read_text(encoding="utf-8")
    wheel.members[f"{hook}.py"] = f"{code}\n\ninstall({roots!a})\n".encode()
    wheel.members[f"{hook}.pth"] = f"import {hook}\n".encode()


def _is_module(member: Path) -> bool:
    return member.suffix == ".py" and not any("." in part for part in member.with_suffix("").parts)
