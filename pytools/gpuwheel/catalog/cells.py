"""Decide which cells can exist, and why not. rules/lookup.bzl gets these answers as tables."""

from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.version import Version

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.config import Config
from gpuwheel.catalog.python import Python
from gpuwheel.common.platforms import HOST, suffix_for
from gpuwheel.common.words import naturally

#: In place of a release, this asks for the default torch.
DEFAULT_TORCH = ""


@dataclass(frozen=True)
class TorchChoice:
    #: Like 2.5.0, or 2.1.0+rocm5.6 for a config's own. None if there is no default.
    build: str | None
    #: Why the cell cannot exist, if it cannot.
    conflict: str | None


def platform_conflict(catalog: Catalog, config: Config, python: Python) -> str | None:
    """Return why the config and Python cannot be built for the catalog's platform, if so."""
    platform = catalog.platform
    if platform == HOST:
        return None
    if platform not in config.cross:
        able = [name for name, other in catalog.configs.items() if platform in other.cross]
        return f"{config.name} has no cross compiler for {platform}, unlike {', '.join(able)}"
    if not all(name in catalog.lock for name in config.cross[platform].values()):
        return _not_locked(config.name, f"--config={config.name}", catalog)
    if python.name not in catalog.pythons:
        return _not_locked(f"Python {python.name}", f"--python={python.name}", catalog)
    return None


def _not_locked(what: str, option: str, catalog: Catalog) -> str:
    if catalog.platform == HOST:
        return f"{what} is not locked"
    command = f"pytools lock --platform={catalog.platform} {option}"
    return f"{what} is not locked for {catalog.platform}. If it exists, `{command}` adds it"


def choose_torch(catalog: Catalog, config: Config, python: Python, release: str) -> TorchChoice:
    """Return the build of that release for a cell.

    The default is the newest that PyTorch shipped for the platform. Failing that, it is the newest
    that PyTorch shipped for an older release of the platform.
    """
    if release != DEFAULT_TORCH:
        build = config.torch_build(release)
        return TorchChoice(build, _cell_conflict(catalog, config, python, build))
    fitting = [b for b in catalog.torches if not _cell_conflict(catalog, config, python, b)]
    shipped = [build for build in fitting if is_shipped(catalog, config, build)]
    if builds := shipped or [b for b in fitting if _is_for_older_sdks(catalog, config, b)]:
        return TorchChoice(builds[-1], None)
    return TorchChoice(
        None, f"no torch in the lock has a build for both {config.name} and this Python"
    )


def _cell_conflict(catalog: Catalog, config: Config, python: Python, build: str) -> str | None:
    if build not in catalog.torches:
        return _not_locked(f"torch {build}", f"--torch={build.partition('+')[0]}", catalog)
    if python.abi_tag not in catalog.torches[build].abi_tags:
        return f"torch {build} has no wheel for Python {python.name}"
    return torch_conflict(catalog, config, build)


def torch_conflict(catalog: Catalog, config: Config, build: str) -> str | None:
    """Return why a locked torch cannot be built against under the config, if it cannot."""
    facts, label = catalog.torches[build], build.partition("+")[2]
    if label != (config.name if config.torch_index else ""):
        return f"torch {build} is not for {config.name}"
    if config.vendor == "cpu" or (label and not facts.cuda and config.vendor != "cuda"):
        return None
    if not facts.cuda or not (config.vendor == "cuda" or config.torch_from_cuda):
        return (
            f"the locked torch {build}{suffix_for(catalog.platform)} is not a {config.vendor} build"
        )
    shipped = None if label else catalog.shipped.find(build, config.usual_label)
    if not label and (conflict := runtime_conflict(catalog, config, build)):
        return conflict
    if shipped and shipped.cxx11_abi != facts.cxx11_abi:
        return (
            f"PyTorch's torch {build} for {config.name} has another string ABI than PyPI's. "
            f'To build against it, give the config `torch-index = "{shipped.index}"`'
        )
    if shipped:
        return None
    if config.torch_pins_runtime:
        return f"gpuwheel knows of no torch {build} for {config.name}"
    if config.vendor == "cuda" and Version(facts.cuda).major != Version(config.version).major:
        return (
            f"torch {build} is built for CUDA {facts.cuda}, a major version unlike {config.name}'s"
        )
    return None


def runtime_conflict(catalog: Catalog, config: Config, build: str) -> str | None:
    """Return why the config's device code cannot run on the runtime that a torch brings."""
    shipped = catalog.shipped.find(build, config.usual_label)
    for needed in map(Requirement, config.requires):
        pin = shipped.pins.get(needed.name) if shipped else None
        if pin and pin not in needed.specifier:
            return (
                f"torch {build} for {config.name} requires {needed.name} {pin}, and "
                f"{config.compiler} {config.version} makes code for {needed}"
            )
    return None


def is_shipped(catalog: Catalog, config: Config, build: str) -> bool:
    """Return whether PyTorch has published that build's release for the config's platform."""
    return bool(
        catalog.shipped.find(build, config.usual_label)
        or "+" in build
        or config.vendor == "cpu"
        or (config.vendor == "cuda" and catalog.torches[build].cuda == config.version)
    )


def _is_for_older_sdks(catalog: Catalog, config: Config, build: str) -> bool:
    vendors = config.usual_label.rstrip("0123456789.")
    labels = [each.label for each in catalog.shipped.of(build)]
    ours = naturally(config.usual_label)
    return any(label.startswith(vendors) and naturally(label) <= ours for label in labels)


def needs_pytorchs_index(catalog: Catalog, config: Config, build: str) -> bool:
    """Return whether a wheel that is built against PyPI's torch cannot be loaded beside it."""
    cuda = catalog.torches[build].cuda
    if "+" in build or config.vendor == "cpu" or not cuda:
        return False
    is_other = config.vendor != "cuda" or catalog.borrows_cuda(build)
    return is_other or Version(cuda).major != Version(config.version).major


def has_older_runtime(catalog: Catalog, config: Config, build: str) -> bool:
    """Return whether PyPI's torch pins an older CUDA than a wheel that brings its own requires."""
    cuda = catalog.torches[build].cuda
    is_pypis = "+" not in build and config.vendor == "cuda"
    return bool(is_pypis and cuda and Version(cuda) < Version(config.version))


def config_for_bundled_torch(config: Config) -> str:
    """Return the config whose torch a bundle holds. One that has no torch takes the CPU's."""
    return "cpu" if config.bundles_cpu_torch else config.name


def bundle_conflict(catalog: Catalog, config: Config, build: str) -> str | None:
    """Return why a bundle cannot hold that torch: it would bring another CUDA than its wheels'."""
    if config.vendor != "cuda" or not needs_pytorchs_index(catalog, config, build):
        return None
    return (
        f"the bundle would hold PyPI's torch {build}, which is built for CUDA "
        f"{catalog.torches[build].cuda}. Give {config.name} a `torch-index`"
    )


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
