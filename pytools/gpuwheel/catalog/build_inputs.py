"""The lock entries of a source_wheel: its build requirements, conda packages and whole torch.

rules/source_wheel.bzl names them alike. Those of another platform end in words like "on aarch64".
"""

import hashlib
from collections.abc import Callable, Iterable

from gpuwheel.catalog.recipe import Layout, Recipe, Wants
from gpuwheel.common.platforms import HOST, PLATFORMS, suffix_for

REQUIREMENTS = "build-requires"
CONDA = "conda"
WHOLE_TORCH = "whole-torch"
KINDS = (REQUIREMENTS, CONDA, WHOLE_TORCH)


def split_entry(entry: str) -> tuple[str, str]:
    """Return the entry's name without its platform, and that platform."""
    plain, _, platform = entry.rpartition(" on ")
    return (plain, platform) if platform in PLATFORMS else (entry, HOST)


def requirements_entry(label: str, python: str, platform: str) -> str:
    return f"{REQUIREMENTS} {label} {python}{suffix_for(platform)}"


def conda_entry(specs: Iterable[str], config: str, platform: str) -> str:
    """Name the entry of one config. Packages that bring no CUDA release have `for_every_config`."""
    return f"{CONDA} {', '.join(sorted(specs))} for {config}{suffix_for(platform)}"


def for_every_config(entry: str) -> str:
    return entry.rpartition(" for ")[0] + suffix_for(split_entry(entry)[1])


def whole_torch_entry(label: str, python: str, torch: str, platform: str) -> str:
    return f"{WHOLE_TORCH} {label} {python} {torch}{suffix_for(platform)}"


def whole_torch_of(entry: str) -> tuple[str, str, str] | None:
    """Return the Python, torch build and platform of a whole torch's entry, or else None."""
    plain, platform = split_entry(entry)
    words = plain.split(" ")
    return (words[-2], words[-1], platform) if words[0] == WHOLE_TORCH and len(words) > 3 else None


def is_build_input(entry: str) -> bool:
    return entry.startswith(tuple(f"{kind} " for kind in KINDS))


def sdk_name(entry: str) -> str:
    # A whole torch takes gigabytes, so its name has no label, and all wheels share its folder.
    whole = whole_torch_of(entry)
    identity = f"{whole[0]} {whole[1]}{suffix_for(whole[2])}" if whole else entry
    return f"{entry.partition(' ')[0]}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def recipe(entry: str, index_of: Callable[[str], dict[str, str]]) -> Recipe:
    """Return the entry's recipe. `index_of` gives the addresses for a build of torch."""
    whole = whole_torch_of(entry)
    addresses = index_of(whole[1]) if whole else {}
    return Recipe(entry, Wants(), Layout(keep=["*", "licences"]), addresses)
