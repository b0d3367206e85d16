"""Tell which of a project's build requirements the environment does not meet."""

import importlib.metadata
from collections.abc import Iterable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gpuwheel.common.errors import UsageError

# Many a setup.py imports these unannounced, and tells its users to install them first.
_MODULE_REQUIREMENTS = {
    "Cython": "cython",
    "cffi": "cffi",
    "numpy": "numpy",
    "packaging": "packaging",
    "pkg_resources": "setuptools<81",
    "psutil": "psutil",
    "pybind11": "pybind11",
    "torch": "torch",
    "wheel": "wheel",
}


def requirement_for(module: str | None) -> str | None:
    return _MODULE_REQUIREMENTS.get((module or "").partition(".")[0])


def is_torch(requirement: str) -> bool:
    return canonicalize_name(Requirement(requirement).name) == "torch"


def of_torch(torch: Path) -> list[str]:
    """Return the requirements that this torch's cpp_extension imports."""
    source = (torch / "utils/cpp_extension.py").read_text(encoding="utf-8")
    return [
        "setuptools<70" if "from pkg_resources import packaging" in source else "setuptools",
        "typing-extensions",
        *(["filelock"] if "from ._filelock import" in source else []),
    ]


def of_wheels(unpacked: Path) -> list[str]:
    found = importlib.metadata.distributions(path=list(map(str, unpacked.glob("*"))))
    return [text for distribution in found for text in distribution.requires or []]


def applying(texts: Iterable[str], python: str, platform: str, extra: str = "") -> list[str]:
    """Return the requirements whose markers hold there, less the markers."""
    numbers = python.removesuffix("t").split(".")
    environment = {
        "extra": extra,
        "platform_machine": platform,
        "python_version": ".".join(numbers[:2]),
        # A series stands for its newest release.
        "python_full_version": ".".join([*numbers, "99"][:3]),
    }
    found = []
    for text in texts:
        try:
            requirement = Requirement(text)
        except InvalidRequirement as error:
            raise UsageError(f"the build requirement '{text}' is not valid: {error}") from error
        if not requirement.marker or requirement.marker.evaluate(environment):
            requirement.marker = None
            found.append(str(requirement))
    return list(dict.fromkeys(found))


def versions_in(*folders: Path) -> dict[str, str]:
    found = importlib.metadata.distributions(path=list(map(str, folders)))
    return {canonicalize_name(each.name): each.version for each in found}


def unmet(texts: Iterable[str], installed: dict[str, str]) -> list[str]:
    def is_met(requirement: Requirement) -> bool:
        version = installed.get(canonicalize_name(requirement.name))
        return bool(version and requirement.specifier.contains(version, prereleases=True))

    return [text for text in texts if not is_met(Requirement(text))]
