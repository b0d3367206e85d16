"""Architecture lists. Each word goes to the cells of its own vendor."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from gpuwheel.catalog.cells import arch_conflicts
from gpuwheel.catalog.config import Config
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.settings.values import split_words


def requested_words(
    settings: Settings,
    environment: Mapping[str, str],
    configs: Iterable[Config],
    every: Sequence[Config],
) -> list[str]:
    """Return the words of `arch`, and of the vendors' variables (TORCH_CUDA_ARCH_LIST, ...).

    Under `pytools bazel` any config may be built, so every variable counts. But a mistake in one
    is an error only if its vendor is among `configs`.
    """
    building = list(configs)
    words = {word.lower(): _vendor(word, building, every, "--arch") for word in settings.arch}
    for vendor, variable in {config.vendor: config.arch_variable for config in every}.items():
        listed = split_words(environment.get(variable, ""))
        if not listed or (not settings.arch_is_default and vendor in words.values()):
            continue
        own = [config for config in every if config.vendor == vendor]
        try:
            found = {word.lower(): _vendor(word, building, own, variable) for word in listed}
        except UsageError:
            if any(config in own for config in building):
                raise
        else:
            words = {word: owner for word, owner in words.items() if owner != vendor} | found
    return list(words)


def archs_for(config: Config, words: Sequence[str], every: Sequence[Config]) -> list[str]:
    """Return the config's architectures for these words, or else its defaults.

    Their names and order are canonical, so that equal lists give equal bytes.
    """
    chosen: set[str] = set()
    for word in words:
        if word in config.spellings:
            chosen.update(config.spellings[word])
        elif any(word in other.spellings for other in every if other.vendor == config.vendor):
            able = ", ".join(other.name for other in every if word in other.spellings)
            raise UsageError(
                f"{config.name} cannot compile for '{word}'. Use one of {able}, or change --arch.\n"
                f"  {config.name} has: {', '.join(base_archs(config))}"
            )
    archs = [arch for arch in config.archs if arch in chosen]
    conflicts = arch_conflicts(config)
    for first, second in combinations(archs, 2):
        if second in conflicts.get(first, []):
            raise UsageError(
                f"'{first}' and '{second}' cannot be in one wheel, since both match the same GPU. "
                "Keep one of them."
            )
    return archs or config.default_archs


def base_archs(config: Config) -> list[str]:
    """Return the config's architectures, without their PTX and feature variants."""
    return [arch for arch in config.archs if ":" not in arch and not arch.startswith("compute_")]


def _vendor(
    word: str, building: Sequence[Config], candidates: Sequence[Config], source: str
) -> str:
    if word.lower() in ("native", "auto"):
        raise UsageError(
            f"{source} is '{word}', but a wheel must not depend on the GPU of the host that "
            "builds it. List the architectures, such as 8.0,9.0 or gfx90a."
        )
    for config in candidates:
        if word.lower() in config.spellings:
            return config.vendor
    likely = [config for config in building if config.archs and config in candidates] or candidates
    valid = dict.fromkeys(arch for config in likely for arch in base_archs(config))
    raise unknown("architecture", word, valid, f" (from {source})")
