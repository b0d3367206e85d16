"""Decide which lock entries `pytools lock` resolves."""

from collections.abc import Sequence

from gpuwheel.errors import unknown
from gpuwheel.project import names
from gpuwheel.project.project import Project
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.sdk.upstream import parse_release


def _entries_of(name: str, catalog: Catalog) -> list[str]:
    """A config stands for its SDK and its own builds of torch."""
    if name not in catalog.configs:
        return [name]
    own = [f"torch-{build}" for build in catalog.torches if build.endswith(f"+{name}")]
    return [catalog.table.recipes[name].pins, *own] if name in catalog.table.recipes else own


def entries_to_lock(
    project: Project, upstreams: Sequence[str], refresh: Sequence[str]
) -> list[str]:
    """Those that are named and that no lock holds, and those in `refresh`."""
    catalog, settings = project.catalog, project.settings
    named = [catalog.configs[names.config_name(word, catalog)] for word in settings.config]
    unasked = catalog.table.on_request - {config.name for config in named} - set(refresh)
    wanted = [recipe.pins for name, recipe in catalog.table.recipes.items() if name not in unasked]
    for family, versions in catalog.table.releases.items():
        wanted += [f"{family}-{version}" for version in versions]
    wanted += [f"python-{names.parse_python(word, catalog).name}" for word in settings.python]
    for release in [names.parse_torch(word, catalog) for word in settings.torch]:
        builds = [config.torch_build(release) for config in named] or [release]
        wanted += [f"torch-{build}" for build in builds]
    wanted += [*catalog.table.upstream_wheels, *map(parse_release, upstreams)]
    known = dict.fromkeys([*wanted, *catalog.lock])
    refresh = [entry for name in refresh for entry in _entries_of(name, catalog)]
    for name in refresh:
        if name not in known:
            raise unknown("SDK", name, known)
    return [name for name in known if name in refresh or name not in catalog.lock]
