"""The lock entries of a source_wheel: its build requirements, conda packages and whole torch.

rules/source_wheel.bzl names them alike.
"""

import hashlib
from collections.abc import Callable, Iterable

from gpuwheel.catalog.recipe import Layout, Recipe, Wants

REQUIREMENTS = "build-requires"
CONDA = "conda"
WHOLE_TORCH = "whole-torch"
KINDS = (REQUIREMENTS, CONDA, WHOLE_TORCH)


def requirements_entry(label: str, python: str) -> str:
    return f"{REQUIREMENTS} {label} {python}"


def conda_entry(specs: Iterable[str], config: str) -> str:
    """Name the entry of one config. Packages that bring no CUDA release have `for_every_config`."""
    return f"{CONDA} {', '.join(sorted(specs))} for {config}"


def for_every_config(entry: str) -> str:
    return entry.rpartition(" for ")[0]


def whole_torch_entry(label: str, python: str, torch: str) -> str:
    return f"{WHOLE_TORCH} {label} {python} {torch}"


def whole_torch_of(entry: str) -> tuple[str, str] | None:
    """Return the Python and the torch build of a whole torch's entry, or None for any other."""
    words = entry.split(" ")
    return (words[-2], words[-1]) if words[0] == WHOLE_TORCH and len(words) > 3 else None


def is_build_input(entry: str) -> bool:
    return entry.startswith(tuple(f"{kind} " for kind in KINDS))


def sdk_name(entry: str) -> str:
    # A whole torch takes gigabytes, so its name has no label, and all wheels share its folder.
    identity = " ".join(whole_torch_of(entry) or [entry])
    return f"{entry.partition(' ')[0]}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def recipe(entry: str, index_of: Callable[[str], dict[str, str]]) -> Recipe:
    """Return the entry's recipe. `index_of` gives the addresses for a build of torch."""
    whole = whole_torch_of(entry)
    addresses = index_of(whole[1]) if whole else {}
    return Recipe(entry, Wants(), Layout(keep=["*", "licences"]), addresses)
