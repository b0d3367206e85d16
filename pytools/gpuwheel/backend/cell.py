"""Choose the one wheel that a hook gives, out of the project's matrix."""

import importlib.metadata
import sys
import sysconfig
from dataclasses import dataclass, replace

from packaging.version import Version

from gpuwheel.backend import targets
from gpuwheel.backend.command import Pytools
from gpuwheel.common.console import print_line
from gpuwheel.common.errors import UsageError


@dataclass(frozen=True)
class WheelChoice:
    target: str
    config: str
    #: Empty for a wheel without torch.
    torch: str

    @property
    def flags(self) -> list[str]:
        return [f"--config={self.config}", f"--torch={self.torch}"]


def candidates(pytools: Pytools) -> list[WheelChoice]:
    """Return the cells of one target that can exist, in the order of the settings."""
    named = [pytools.options.given["target"]] if "target" in pytools.options.given else []
    # No wheel is made, so use a version that needs no git, and under which no two cells collide.
    planned = pytools.build(
        "--dry-run", "--local-version={config}.{torch}", "--version-tag=", *named
    )
    cells = [
        WheelChoice(c["target"], c["config"], (c["torch"] or "").partition("+")[0]) for c in planned
    ]
    labels = list(dict.fromkeys(cell.target for cell in cells))
    if len(labels) == 1:
        return cells
    pyproject = pytools.options.folder / "pyproject.toml"
    own = [label for label in labels if targets.describe(pytools, label).pyproject == pyproject]
    if len(own) != 1:
        raise UsageError(
            f"the project has several wheels, and a frontend takes one: {', '.join(labels)}\n"
            f"  Name it, as in `-C target={(own or labels)[0]}`."
        )
    print_line(
        f"note: taking {own[0]}, the wheel of this pyproject.toml. `-C target=` names another."
    )
    return [cell for cell in cells if cell.target == own[0]]


def choose(pytools: Pytools) -> WheelChoice:
    options = pytools.options
    cells = candidates(pytools)
    config = cells[0].config
    if "config" not in options.given:
        print_line(f"note: building for {config}, the first config. `-C config=` names another.")
    chosen = max((c for c in cells if c.config == config), key=lambda c: Version(c.torch or "0"))
    if not chosen.torch or "torch" in options.given:
        return chosen
    reason = "the newest that the settings allow"
    if not options.asked("torch") and (installed := _installed_torch()):
        reason = f"since {installed} is installed"
        if Version(chosen.torch).release[:2] != installed.release[:2]:
            # A wheel serves a whole minor version, and `pytools` finds its locked release.
            chosen = replace(chosen, torch=f"{installed.major}.{installed.minor}")
    print_line(f"note: building for torch {chosen.torch}, {reason}. `-C torch=` names another.")
    return chosen


def _installed_torch() -> Version | None:
    """Return the version of the torch in the user's environment, if it has one."""
    # Older pips take the environment off `sys.path`, but still run the hooks with its Python.
    folders = [*sys.path, sysconfig.get_path("platlib")]
    for found in importlib.metadata.distributions(name="torch", path=folders):
        return Version(found.version)
    return None
