"""Tell, with no network, which libraries a wheel's users get from elsewhere."""

import os
import re
from collections.abc import Iterable
from email.message import Message

from packaging.utils import canonicalize_name

from gpuwheel.actions.wheel.binaries import TORCH_LIBRARIES

# Not Requirement, since old wheels have some that no longer parse.
_NAME_AND_EXTRAS = re.compile(r"([\w.-]*)\s*(\[[^]]*)?")
# Where the library's name is not in the requirement's.
_BY_REQUIREMENT = {
    # It requires CUDA's libraries in turn, and has loaded them before any extension.
    "torch": [
        *TORCH_LIBRARIES,
        *(
            f"libcu{name}*"
            for name in ["blas", "dart", "dnn", "fft", "file", "pti", "rand", "solver", "sparse"]
        ),
        *("libnv*", "libnccl*", "libgomp*", "libshm.so"),
    ],
    "intel-sycl-rt": ["libsycl.so.*", "libimf.so", "libintlc.so*", "libirng.so", "libsvml.so"],
}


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


def from_requirements(required: Iterable[str]) -> list[str]:
    """Globs. nvidia-cublas-cu12 is taken to give libcublas* and so libcublasLt.so.12."""
    globs = []
    for requirement in required:
        name = re.sub(r"-cu\d+$", "", requirement)
        globs += _BY_REQUIREMENT.get(name, [])
        if name == "nvidia-cuda-runtime":
            globs.append(f"libcudart.so.{requirement.removeprefix(name).removeprefix('-cu')}*")
        if name.startswith("nvidia-"):
            letters = name.rpartition("-")[2]
            globs.append("lib" + "".join(f"[{c}{c.upper()}]" for c in letters) + "*")
    return globs


def searched_folders(binary: str, runpath: list[str]) -> set[str]:
    """From the top of the wheel."""
    places = [re.sub(r"^\$\{?ORIGIN\}?", os.path.dirname(binary) or ".", each) for each in runpath]
    return set(map(os.path.normpath, places))


def reaches_a_requirement(binary: str, runpath: list[str], required: list[str]) -> bool:
    """Whether it looks for libraries in the folder of a package that the wheel requires."""
    tops = {folder.partition("/")[0] for folder in searched_folders(binary, runpath)}
    names = {canonicalize_name(top.removesuffix(".libs")) for top in tops}
    # Of torch and NVIDIA's packages, the libraries are known by name.
    return bool(names & set(required) - {"torch"})
