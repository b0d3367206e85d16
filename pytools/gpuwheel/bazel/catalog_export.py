"""Export the catalog as JSON. toolchains/catalog.bzl hands it to the rules."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpuwheel.bazel.stored import stored_folder
from gpuwheel.catalog import build_inputs, cells
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.config import Config
from gpuwheel.catalog.lock import Package
from gpuwheel.common.platforms import HOST, PLATFORMS


def catalog_json(catalog: Catalog) -> str:
    sdks = [catalog.sdk(name) for name in catalog.locked_sdks]
    views = {platform: catalog.on(platform) for platform in PLATFORMS}
    tables = {
        "sdks": {sdk.name: sdk.folder_name for sdk in sdks},
        "packages": {sdk.name: list(map(locked_fields, sdk.packages)) for sdk in sdks},
        "locked_entries": _locked_entries(catalog),
        "sources": {name: vars(source) for name, source in catalog.sources.items()},
        "configs": {name: _config(config, views) for name, config in catalog.configs.items()},
        "pythons": {
            name: {"name": name, "tag": python.tag, "abi_tag": python.abi_tag, "abi3": python.abi3}
            for name, python in catalog.pythons.items()
        },
        "torches": {
            platform: {name: asdict(t) | {"version": name} for name, t in own.torches.items()}
            for platform, own in views.items()
        },
        "torch_releases": catalog.torch_releases,
        "upstreams": {
            release: {python: wheel.for_starlark() for python, wheel in wheels.items()}
            for release, wheels in catalog.upstreams.items()
        },
    }
    # Bazel 7 and 8 decode a `\u` escape differently, and both pass raw bytes on.
    return json.dumps(tables, ensure_ascii=False)


def catalog_repository(text: str) -> Path:
    """Write a folder from which workspace.bzl can load the catalog's JSON, and return it."""
    literal = json.dumps(text, ensure_ascii=False)
    return stored_folder(
        {"WORKSPACE": "", "BUILD": "", "catalog.bzl": f"CATALOG_JSON = {literal}\n"}
    )


def _locked_entries(catalog: Catalog) -> dict[str, str]:
    """Map the names under which rules ask for build inputs and upstream wheels to their SDKs."""
    entries = filter(build_inputs.is_build_input, catalog.lock)
    sdks = {entry: build_inputs.sdk_name(entry) for entry in entries}
    for release, wheels in catalog.upstreams.items():
        for python, wheel in wheels.items():
            sdks[f"unpacked {release} {python}"] = wheel.sdk
            sdks[f"packed {release} {python}"] = wheel.packed_sdk
    return sdks


def locked_fields(package: Package) -> dict[str, str]:
    """Return the fields of gpuwheel.actions.wheel.sbom.Locked."""
    fields = {name: getattr(package, name) for name in ("name", "version", "purl", "sha256")}
    return fields | ({"commit": package.build} if package.ecosystem == "git" else {})


def _config(config: Config, views: dict[str, Catalog]) -> dict[str, Any]:
    """Return a config's fields. `views` has the catalog of each platform."""
    catalog = views[HOST]
    able = {platform: views[platform] for platform in (HOST, *config.cross)}
    folder = Path(config.folder)
    parts = sorted(path for glob in config.folder_parts for path in folder.glob(glob))
    return vars(config) | {
        "arch_conflicts": cells.arch_conflicts(config),
        "config_for_bundled_torch": cells.config_for_bundled_torch(config),
        "manylinux_conflicts": cells.manylinux_conflicts(config),
        "platform_conflicts": {
            platform: {
                n: cells.platform_conflict(own, config, p) for n, p in catalog.pythons.items()
            }
            for platform, own in views.items()
        },
        "torch_choices": {
            platform: _torch_choices(config, own, catalog.torch_releases)
            for platform, own in able.items()
        },
        "torch_builds": {
            platform: {build: _torch_build(config, build, own) for build in own.torches}
            for platform, own in able.items()
        },
        "lacks_sdk": catalog.lacks_sdk(config),
        "folder_parts": {str(part.relative_to(folder)): str(part) for part in parts},
        # An address may hold a password.
        "torch_index": bool(config.torch_index),
    }


def _torch_choices(config: Config, catalog: Catalog, locked: list[str]) -> dict[str, Any]:
    """Return a table from Python and release to the fields of a TorchChoice."""
    releases = [cells.DEFAULT_TORCH, *locked]
    return {
        name: {each: vars(cells.choose_torch(catalog, config, python, each)) for each in releases}
        for name, python in catalog.pythons.items()
    }


def _torch_build(config: Config, build: str, catalog: Catalog) -> dict[str, Any]:
    """Return what the rules must know of a torch under a config."""
    facts = catalog.torches[build]
    return {
        "bundle_conflict": cells.bundle_conflict(catalog, config, build),
        "defines": facts.defines_in(config.torch_defines),
        "device_defines": facts.defines_in(config.torch_device_defines),
        "runtime_conflict": cells.runtime_conflict(catalog, config, build),
    }
