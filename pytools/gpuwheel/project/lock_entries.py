"""List the lock entries that a project's tables and settings ask for."""

from collections.abc import Iterator, Sequence

from gpuwheel.catalog import build_inputs, sources
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.locations import is_location
from gpuwheel.catalog.upstream import parse_release
from gpuwheel.common.errors import unknown
from gpuwheel.common.platforms import HOST, PLATFORMS, on_platform
from gpuwheel.project import names
from gpuwheel.project.project import Project
from gpuwheel.project.settings.model import Settings


def entries_to_lock(
    project: Project, upstreams: Sequence[str], refresh: Sequence[str]
) -> list[str]:
    """Return the wanted entries that no lock holds, and those in `refresh`."""
    catalog, table = project.catalog, project.catalog.table
    unasked = table.on_request - set(refresh)
    wanted = [recipe.pins for name, recipe in table.recipes.items() if name not in unasked]
    for family, versions in table.releases.items():
        wanted += [f"{family}-{version}" for version in versions]
    for row in project.rows_to_lock():
        wanted += _of_settings(row.settings, catalog)
    wanted += [source.release for source in catalog.sources.values() if source.release]
    wanted += [*table.upstream_wheels, *map(parse_release, upstreams)]
    locked = (e for e in catalog.lock if not (build_inputs.is_build_input(e) or is_location(e)))
    known = dict.fromkeys([*wanted, *locked])
    refresh = [entry for name in refresh for entry in _entries_of(name, catalog)]
    for name in refresh:
        if name not in known:
            raise unknown("SDK", name, known)
    return [name for name in known if name in refresh or name not in catalog.lock]


def _of_settings(settings: Settings, catalog: Catalog) -> Iterator[str]:
    """Yield the entries of the axes. Another platform's stand beside those of the host."""
    named = [catalog.configs[names.config_name(word, catalog)] for word in settings.config]
    recipes = catalog.table.recipes
    yield from (recipes[config.name].pins for config in named if config.name in recipes)
    releases = [names.parse_torch(word, catalog) for word in settings.torch]
    for platform in dict.fromkeys([HOST, *settings.platform]):
        able = [config for config in named if platform in (HOST, *config.cross)]
        if named and not able:
            continue
        yield from (name for config in able for name in config.cross.get(platform, {}).values())
        for word in settings.python:
            yield on_platform(f"python-{names.parse_python(word, catalog).name}", platform)
        for release in releases:
            for build in [config.torch_build(release) for config in able] or [release]:
                yield on_platform(f"torch-{build}", platform)


def _entries_of(name: str, catalog: Catalog) -> list[str]:
    """Return the lock entries for a name. A config has its SDK's and its own torch builds'."""
    if name not in catalog.configs:
        is_source = name.startswith(sources.PREFIX) and name in catalog.table.recipes
        return [catalog.table.recipes[name].pins if is_source else name]
    own = [
        on_platform(f"torch-{build}", platform)
        for platform in PLATFORMS
        for build in catalog.on(platform).torches
        if build.endswith(f"+{name}")
    ]
    return [catalog.table.recipes[name].pins, *own] if name in catalog.table.recipes else own
