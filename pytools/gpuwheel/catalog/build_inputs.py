"""The lock entries of a source_wheel: its build requirements, and its conda packages.

rules/source_wheel.bzl names them alike.
"""

import hashlib
from collections.abc import Iterable

from gpuwheel.catalog.recipe import Layout, Recipe, Wants

REQUIREMENTS = "build-requires"
CONDA = "conda"


def requirements_entry(label: str, python: str) -> str:
    return f"{REQUIREMENTS} {label} {python}"


def conda_entry(specs: Iterable[str], config: str) -> str:
    """Name the entry of one config. Packages that bring no CUDA release have `for_every_config`."""
    return f"{CONDA} {', '.join(sorted(specs))} for {config}"


def for_every_config(entry: str) -> str:
    return entry.rpartition(" for ")[0]


def is_build_input(entry: str) -> bool:
    return entry.startswith((f"{REQUIREMENTS} ", f"{CONDA} "))


def sdk_name(entry: str) -> str:
    return f"{entry.partition(' ')[0]}-{hashlib.sha256(entry.encode()).hexdigest()[:8]}"


def recipe(entry: str) -> Recipe:
    return Recipe(entry, Wants(), Layout(keep=["*", "licences"]))
