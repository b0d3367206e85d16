"""Tell, with no network, which libraries a wheel's users get from elsewhere."""

import os
import re
from email.message import Message

from packaging.utils import canonicalize_name

from gpuwheel.actions.wheel.binaries import TORCH_LIBRARIES
from gpuwheel.actions.wheel.vendors import vendors

# Not Requirement, since old wheels have some that no longer parse.
_NAME_AND_EXTRAS = re.compile(r"([\w.-]*)\s*(\[[^]]*)?")
_FROM_TORCH = [*TORCH_LIBRARIES, "libgomp*", "libshm.so"]


def required_names(metadata: Message) -> list[str]:
    texts = [str(text) for text in metadata.get_all("Requires-Dist", [])]
    always = [text for text in texts if not re.search(r";.*\bextra\b", text)]
    names = []
    for name, extras in (_NAME_AND_EXTRAS.findall(text)[0] for text in always):
        names.append(str(canonicalize_name(name)))
        # Its extras are named after the libraries that they bring.
        if names[-1] == "cuda-toolkit":
            names += [f"nvidia-{extra}" for extra in re.findall(r"\w+", extras)]
    return names


def from_requirements(required: list[str]) -> list[str]:
    """Return globs for the libraries that these requirements install."""
    globs = [g for each in vendors().values() for name in required for g in each.installed_by(name)]
    return globs + (_FROM_TORCH if "torch" in required else [])


def searched_folders(binary: str, runpath: list[str]) -> set[str]:
    """Return the folders of a binary's RUNPATH, relative to the top of the wheel."""
    places = [re.sub(r"^\$\{?ORIGIN\}?", os.path.dirname(binary) or ".", each) for each in runpath]
    return set(map(os.path.normpath, places))


def reaches_a_requirement(binary: str, runpath: list[str], required: list[str]) -> bool:
    """Return whether a binary's RUNPATH leads into a package that the wheel requires."""
    tops = {folder.partition("/")[0] for folder in searched_folders(binary, runpath)}
    names = {canonicalize_name(top.removesuffix(".libs")) for top in tops}
    # Of torch and NVIDIA's packages, the libraries are known by name.
    return bool(names & set(required) - {"torch"})
