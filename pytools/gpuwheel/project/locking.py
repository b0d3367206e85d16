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
    for word in settings.config:
        names.config_name(word, catalog)
    wanted = [recipe.pins for recipe in catalog.table.recipes.values()]
    for family, versions in catalog.table.releases.items():
        wanted += [f"{family}-{version}" for version in versions]
    wanted += [f"python-{names.parse_python(word, catalog).name}" for word in settings.python]
    wanted += [f"torch-{names.parse_torch(word, catalog)}" for word in settings.torch]
    wanted += [*catalog.table.upstream_wheels, *map(parse_release, upstreams)]
    known = dict.fromkeys([*wanted, *catalog.lock])
    for name in refresh:
        if name not in known:
            raise unknown("SDK", name, known)
    return [name for name in known if name in refresh or name not in catalog.lock]
