"""Offer a matrix with the builds that PyTorch ships, as comments for pyproject.toml."""

from collections.abc import Sequence

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import torch_conflict
from gpuwheel.project.init.files import toml_lines

LABEL_WITH_TORCH = "{config}.torch{torch}"
_ADVICE = [
    "# PyTorch ships the builds below. Uncomment those that you want, add their configs to",
    "# `configs` in BUILD, and run `pytools lock`.",
]


def shipped_rows(catalog: Catalog, configs: Sequence[str], has_label: bool) -> list[str]:
    """Return a row for each config of those vendors. `has_label` is for `local-version`."""
    vendors = {catalog.configs[name].vendor for name in configs}
    rows = []
    for name, config in catalog.configs.items():
        releases = [
            build.partition("+")[0]
            for build in catalog.torches
            if catalog.shipped.find(build, config.usual_label)
            and not torch_conflict(catalog, config, build)
        ]
        if releases and config.vendor in vendors and not catalog.lacks_sdk(config):
            rows.append({"config": name, "torch": releases})
    lines = toml_lines({"local-version": "" if has_label else LABEL_WITH_TORCH, "matrix": rows})
    return ["", *_ADVICE, *(f"# {line}".rstrip() for line in lines)] if rows else []
