"""Decide which cells can exist, and why not. rules/lookup.bzl gets these answers as tables."""

from dataclasses import dataclass

from packaging.version import Version

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.python import Python
from gpuwheel.catalog.table import Config

#: In place of a release, this asks for the default torch.
DEFAULT_TORCH = ""


@dataclass(frozen=True)
class TorchChoice:
    #: Like 2.5.0, or 2.1.0+rocm5.6 for a config's own. None if there is no default.
    build: str | None
    #: Why the cell cannot exist, if it cannot.
    conflict: str | None


def choose_torch(catalog: Catalog, config: Config, python: Python, release: str) -> TorchChoice:
    """Return the build of that release for a cell. The default is the newest that fits."""
    if release != DEFAULT_TORCH:
        build = config.torch_build(release)
        return TorchChoice(build, _cell_conflict(catalog, config, python, build))
    for build in reversed(known_to_fit(catalog, config)):
        if not _cell_conflict(catalog, config, python, build):
            return TorchChoice(build, None)
    return TorchChoice(
        None, f"no torch in the lock has a build for both {config.name} and this Python"
    )


def _cell_conflict(catalog: Catalog, config: Config, python: Python, build: str) -> str | None:
    if build not in catalog.torches:
        return f"torch {build} is not locked"
    if python.abi_tag not in catalog.torches[build].abi_tags:
        return f"torch {build} has no wheel for Python {python.name}"
    return torch_conflict(catalog, config, build)


def torch_conflict(catalog: Catalog, config: Config, build: str) -> str | None:
    """Return why a locked torch cannot be built against under the config, if it cannot."""
    cuda, label = catalog.torches[build].cuda, build.partition("+")[2]
    if label != (config.name if config.torch_index else ""):
        return f"torch {build} is not for {config.name}"
    if label and not cuda and config.vendor != "cuda":
        return None
    if config.vendor == "cpu" or (config.torch_from_cuda and cuda):
        return None
    if config.vendor != "cuda" or cuda is None:
        return f"the locked torch {build} is not a {config.vendor} build"
    if Version(cuda).major != Version(config.version).major:
        return f"torch {build} is built for CUDA {cuda}, a major version unlike {config.name}'s"
    return None


def known_to_fit(catalog: Catalog, config: Config) -> list[str]:
    """Return the locked builds up to the last release that PyTorch made for it, oldest first."""
    newest = Version(config.newest_torch or "9999").release
    return [build for build in catalog.torches if Version(build).release[:2] <= newest]


def config_for_bundled_torch(config: Config) -> str:
    """Return the config whose torch a bundle holds. One that has no torch takes the CPU's."""
    return "cpu" if config.lacks_torch else config.name


def manylinux_conflicts(config: Config) -> dict[str, str]:
    """Map each `manylinux` setting that a binary wheel cannot have here to the reason."""
    if config.glibc == "2.17":
        return {}
    return {"2014": f"its runtime needs glibc {config.glibc}, so it cannot be manylinux2014"}


def arch_conflicts(config: Config) -> dict[str, list[str]]:
    """Return for each architecture those that cannot be in one wheel with it.

    Code for one chip must name a feature, like xnack, either always or never.
    """
    chips: dict[str, dict[str, set[str]]] = {}
    for arch in config.archs:
        chip, *features = arch.split(":")
        chips.setdefault(chip, {})[arch] = {feature.rstrip("+-") for feature in features}
    return {
        arch: [other for other, theirs in variants.items() if theirs != features]
        for variants in chips.values()
        for arch, features in variants.items()
        if len(variants) > 1
    }
