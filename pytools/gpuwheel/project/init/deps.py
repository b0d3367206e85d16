"""Write the `deps` of an existing project's rule."""

from packaging.version import Version

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import Report
from gpuwheel.project.cell import Cell
from gpuwheel.project.plan import Plan
from gpuwheel.project.starlark import Code, text


def source_wheel_deps(names: list[str], plan: Plan, catalog: Catalog, report: Report) -> object:
    """Return the labels, each only for those vendors under which no cell would refuse it.

    The project may only mention a library, and build without it.
    """
    cells = {cell: catalog.configs[cell.config].vendor for cell in plan.cells}
    common: list[str] = []
    choices: dict[str, list[str]] = {}
    for name in names:
        refusing = {v: cell for cell, v in cells.items() if _refuses(cell, name, catalog)}
        for vendor, cell in refusing.items():
            report(f"note: {vendor} builds get no {name}, since {cell} cannot have it.")
        if not refusing:
            common.append(f"@gpuwheel//:{name}")
            continue
        for vendor in sorted(set(cells.values()) - set(refusing)):
            choices.setdefault(f"@gpuwheel//:is_{vendor}", []).append(f"@gpuwheel//:{name}")
    if not choices:
        return common
    select = f"select({text(choices | {'//conditions:default': []}, 1)})"
    return Code(f"{text(common, 1)} + {select}" if common else select)


def _refuses(cell: Cell, name: str, catalog: Catalog) -> bool:
    config = catalog.configs[cell.config]
    if name not in config.libraries:
        # A library that no config of the vendor has is just empty.
        relatives = (each for each in catalog.configs.values() if each.vendor == config.vendor)
        return any(name in each.libraries for each in relatives)
    oldest = Version(config.libraries[name].get("oldest-torch", "0"))
    return cell.torch is not None and Version(cell.torch) < oldest
