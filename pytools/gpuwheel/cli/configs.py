"""`pytools configs`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from gpuwheel.cli import options


@click.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.json_option
def configs(path: Path, as_json: bool) -> None:
    """List the configs, Pythons and torch releases that can be built for."""
    summary = _catalog_summary(path)
    if as_json:
        click.echo(json.dumps(summary, indent=2))
    else:
        _print_tables(summary)


def _catalog_summary(path: Path) -> dict[str, Any]:
    from gpuwheel.catalog.catalog import Catalog
    from gpuwheel.catalog.cells import torch_conflict
    from gpuwheel.common.errors import UsageError
    from gpuwheel.common.platforms import HOST
    from gpuwheel.project.archs import base_archs
    from gpuwheel.project.workspace import find_workspace

    with suppress(UsageError):  # outside a project, show what gpuwheel ships
        path = find_workspace(path)
    catalog = Catalog.load(path)
    return {
        "format": options.JSON_FORMAT,
        "configs": [
            {
                "name": name,
                "compiler": config.compiler,
                "version": config.version or None,
                "default_archs": config.default_archs,
                "archs": base_archs(config),
                "platforms": [HOST, *config.cross],
            }
            for name, config in catalog.configs.items()
        ],
        "pythons": list(catalog.pythons),
        "torches": [
            {
                "version": version,
                "configs": [
                    n for n, c in catalog.configs.items() if not torch_conflict(catalog, c, version)
                ],
                "pythons": [n for n, p in catalog.pythons.items() if p.abi_tag in facts.abi_tags],
            }
            for version, facts in catalog.torches.items()
        ],
    }


def _print_tables(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    platforms = Table(
        "config", "compiler", "default architectures", "others", box=None, pad_edge=False
    )
    for config in summary["configs"]:
        others = [arch for arch in config["archs"] if arch not in config["default_archs"]]
        compiler = f"{config['compiler']} {config['version'] or ''}"
        platforms.add_row(
            config["name"], compiler, " ".join(config["default_archs"]), " ".join(others)
        )
    torches = Table("torch", "configs", "Pythons", box=None, pad_edge=False)
    for torch in summary["torches"]:
        torches.add_row(torch["version"], " ".join(torch["configs"]), " ".join(torch["pythons"]))
    console = Console(highlight=False)
    console.print(platforms, f"\nPython: {' '.join(summary['pythons'])}\n", torches)
    cross = [config["name"] for config in summary["configs"] if config["platforms"][1:]]
    console.print(f"\n--platform=aarch64: {' '.join(cross)}")
    console.print("\n`pytools lock` adds other Pythons and torch releases to a project.")
