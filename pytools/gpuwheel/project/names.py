"""Turn names as people type them into the catalog's names."""

import re
import sys
import sysconfig

from packaging.version import InvalidVersion, Version

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.python import Python
from gpuwheel.common.errors import FetchError, UsageError, unknown

_OLDEST_PYTHON = (3, 7)
_SEE_CONFIGS = " (see `pytools configs`)"


def config_name(word: str, catalog: Catalog) -> str:
    def plain(name: str) -> str:
        return re.sub(r"[-_.+]", "", name.lower()).replace("cuda", "cu")

    if word in catalog.configs:
        return word
    for name in catalog.configs:
        if plain(name) == plain(word):
            return name
    raise unknown("config", word, catalog.configs, _SEE_CONFIGS)


def running_python() -> str:
    threading = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    return f"{sys.version_info.major}.{sys.version_info.minor}{threading}"


def parse_python(word: str, catalog: Catalog) -> Python:
    """Parse the name of a Python that could be locked."""
    pattern = r"(?:cpython|python|cp|py)?-?3\.?(\d{1,2})(?:\.(\d{1,3}))?(?:(t)|m)?"
    if match := re.fullmatch(pattern, word.lower(), re.ASCII):
        patch = f".{int(match[2])}" if match[2] else ""
        python = Python(3, int(match[1]), patch, match[3] or "")
        if (3, python.minor) >= ((3, 13) if python.threading else _OLDEST_PYTHON):
            return python
    if word == "3.1":
        raise UsageError("there is no Python 3.1 to build for. If this was 3.10 in YAML, quote it.")
    raise unknown("Python", word, catalog.pythons, _SEE_CONFIGS)


def locked_python(word: str, catalog: Catalog) -> Python:
    python = parse_python(word, catalog)
    if python.name in catalog.pythons:
        return python
    hint = f"`pytools lock --python={python.name}`"
    if not any(python.minor == locked.minor for locked in catalog.pythons.values()):
        raise unknown("Python", word, catalog.pythons, f" (if it exists, {hint} adds it)")
    raise FetchError(f"Python {python.name} is not locked. Run {hint}.")


def parse_torch(word: str, catalog: Catalog) -> str:
    """Parse a torch release. 2.5 means the newest locked 2.5.x, or else 2.5.0."""
    try:
        version = Version(word)
    except InvalidVersion:
        raise unknown("torch release", word, catalog.torch_releases, _SEE_CONFIGS) from None
    if version.local:
        raise UsageError(
            f"give torch as {version.public}, not {word}. --config picks the platform."
        )
    if len(version.release) not in (2, 3):
        raise unknown("torch release", word, catalog.torch_releases, _SEE_CONFIGS)
    if len(version.release) == 2 and str(version) != version.base_version:
        raise UsageError(f"give all three numbers of a torch like {word}, as in 2.5.0rc1.")
    if len(version.release) == 2:
        # PyPI's build wins, so that one config's own torch does not change the others'.
        builds = sorted(catalog.torches, key=lambda build: "+" not in build)
        series = [build.partition("+")[0] for build in builds if build.startswith(f"{version}.")]
        return series[-1] if series else f"{version}.0"
    return str(version)


def locked_torch(word: str, catalog: Catalog) -> str:
    version = parse_torch(word, catalog)
    if version not in catalog.torch_releases:
        raise FetchError(
            f"torch {version} is not locked. Run `pytools lock --torch={version}`.\n"
            f"  Locked: {', '.join(catalog.torch_releases)}"
        )
    return version
