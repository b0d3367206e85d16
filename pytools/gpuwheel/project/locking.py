"""Decide which lock entries `pytools lock` resolves."""

from collections.abc import Sequence

from gpuwheel.errors import unknown
from gpuwheel.project import names
from gpuwheel.project.project import Project
from gpuwheel.sdk.upstream import parse_release


def entries_to_lock(
    project: Project, upstreams: Sequence[str], refresh: Sequence[str]
) -> list[str]:
    """Those that are named and that no lock holds, and those in `refresh`."""
    catalog, settings = project.catalog, project.settings
    named = [catalog.configs[names.config_name(word, catalog)] for word in settings.config]
    unasked = catalog.table.on_request - {config.name for config in named}
    wanted = [recipe.pins for name, recipe in catalog.table.recipes.items() if name not in unasked]
    for family, versions in catalog.table.releases.items():
        wanted += [f"{family}-{version}" for version in versions]
    wanted += [f"python-{names.parse_python(word, catalog).name}" for word in settings.python]
    for release in [names.parse_torch(word, catalog) for word in settings.torch]:
        builds = [config.torch_build(release) for config in named] or [release]
        wanted += [f"torch-{build}" for build in builds]
    wanted += [*catalog.table.upstream_wheels, *map(parse_release, upstreams)]
    known = dict.fromkeys([*wanted, *catalog.lock])
    # A declared config's entry has a longer name than the config.
    recipes = catalog.table.recipes
    refresh = [recipes[n].pins if n in recipes and n in catalog.configs else n for n in refresh]
    for name in refresh:
        if name not in known:
            raise unknown("SDK", name, known)
    return [name for name in known if name in refresh or name not in catalog.lock]
