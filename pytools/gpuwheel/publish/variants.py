"""The sub-index that a wheel belongs to, from the label after its `+`.

pip takes whichever label sorts last, so no two variants may be in one index.
"""

import re
from collections.abc import Iterable

from gpuwheel.actions.wheel.built_torch import BUILD_NAME

#: For wheels whose label names no config.
ANY = "any"

_USUAL_CONFIG = r"cpu|xpu|cu\d+|rocm\d+(?:\.\d{1,2})?"
_TORCH = r"torch\.?(\d+\.\d+)"


def config_of(local: str, configs: Iterable[str]) -> str:
    """Return the config that a label names, or else the empty string."""
    names = [*map(re.escape, sorted(configs, key=len, reverse=True)), _USUAL_CONFIG]
    match = re.search(rf"(?:^|\.|\d(?=[a-z]))({'|'.join(names)})(?=$|\.|torch)", local)
    return match[1] if match else ""


def variant_of(local: str, configs: Iterable[str]) -> str:
    """Return a label's variant, like cu124, cu124.torch2.5, cpu.torchbuild1a2b3c4d or cpu.debug.

    Any other part of the label, such as a commit, is ignored.
    """
    torch = re.search(_TORCH, local)
    parts = [config_of(local, configs) or ANY, *([f"torch{torch[1]}"] if torch else [])]
    parts += [part for part in local.split(".") if re.fullmatch(BUILD_NAME, part)][:1]
    if "debug" in local.split("."):
        parts.append("debug")
    return ".".join(parts)


def serves(own: str, other: str) -> bool:
    """Return whether the wheels of one variant can be listed in another's index too."""
    return all(
        mine in (theirs, "", ANY) for mine, theirs in zip(_parts(own), _parts(other), strict=True)
    )


def config_in(variant: str) -> str:
    return _parts(variant)[0]


def has_built_torch(variant: str) -> bool:
    return bool(_parts(variant)[2])


def _parts(variant: str) -> tuple[str, ...]:
    match = re.fullmatch(rf"(.*?)(\.torch\d+\.\d+|)(\.{BUILD_NAME}|)(\.debug|)", variant)
    assert match
    return match.groups()
