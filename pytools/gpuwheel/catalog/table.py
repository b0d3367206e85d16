"""The config table: every `sdks.toml` of the Bazel module, and a project's own configs."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from gpuwheel.catalog.config import Config, parse_config
from gpuwheel.catalog.declarations import Declaration
from gpuwheel.catalog.declared import Entry, declared_entry
from gpuwheel.catalog.recipe import Recipe, extend, parse_recipe
from gpuwheel.catalog.registry import REGISTRY, registry_entry
from gpuwheel.catalog.shipped import Shipped
from gpuwheel.catalog.sources import DeclaredSource
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_toml
from gpuwheel.common.paths import module_root
from gpuwheel.common.platforms import PLATFORMS


@dataclass(frozen=True)
class Table:
    configs: dict[str, Config]
    recipes: dict[str, Recipe]
    #: Entries with a `{version}` placeholder, such as "python-{version}".
    templates: dict[str, dict[str, Any]]
    #: The versions that gpuwheel's own lock holds, of "python", "aarch64-torch" and the like.
    releases: dict[str, list[str]]
    #: The upstream wheels that it holds, like "triton==3.1.0".
    upstream_wheels: list[str]
    #: By platform.
    shipped: dict[str, Shipped]
    #: What each config was made from.
    entries: dict[str, Entry] = field(default_factory=dict)
    #: The configs and libraries that `pytools lock` pins only when they are named.
    on_request: set[str] = field(default_factory=set)
    #: Those of //wheels, which only gpuwheel's own checkout has.
    own_sources: dict[str, DeclaredSource] = field(default_factory=dict)

    def with_declared(self, declarations: dict[str, Declaration]) -> "Table":
        table = replace(
            self,
            configs=dict(self.configs),
            recipes=dict(self.recipes),
            entries=dict(self.entries),
            on_request=self.on_request - set(declarations),
        )
        for name, fields in declarations.items():
            if name in self.recipes and name not in self.configs:
                raise UsageError(f"a config cannot be named {name}, as an SDK of gpuwheel is.")
            table.add_config(name, declared_entry(name, fields, table.entries))
        # conda-forge may lack the libraries of a declared release, and few projects use them.
        table.on_request.update(set(table.recipes) - set(self.recipes) - set(table.configs))
        return table

    def add_config(self, name: str, entry: Entry) -> None:
        self.entries[name] = entry
        self.configs[name] = parse_config(name, entry)
        self.recipes.pop(name, None)
        if entry.get("sdk"):
            self.recipes[name] = parse_recipe(name, entry["sdk"], version=entry["version"])
        for library in self.configs[name].libraries.values():
            if "package" in library and library["sdk"] != name:
                values = {"version": entry["version"], "package": library["package"]}
                recipe = parse_recipe(library["sdk"], entry["library-sdk"], **values)
                self.recipes[library["sdk"]] = recipe
        for platform, sdks in self.configs[name].cross.items():
            if runtime := sdks.get("runtime"):
                template = entry["cross-runtime"][entry["version"].partition(".")[0]]
                wanted = template | {"platform": platform}
                self.recipes[runtime] = parse_recipe(runtime, wanted, version=entry["version"])


@cache
def load_table() -> Table:
    root = module_root()
    table = Table({}, {}, {}, {}, [], {})
    for path in [*sorted(root.glob("toolchains/*/sdks.toml")), root / "third_party/sdks.toml"]:
        data = read_toml(path)
        table.templates.update(data.get("templates", {}))
        table.releases.update(data.get("releases", {}))
        if "shipped" in data:
            table.shipped.update({each: Shipped.parse(data["shipped"], each) for each in PLATFORMS})
        table.upstream_wheels.extend(data.get("upstream-wheels", []))
        for name, entry in data.get("sources", {}).items():
            table.own_sources[name] = DeclaredSource(entry["sdk"], entry.get("build-file", ""))
        for name, entry in data.get("sdks", {}).items():
            # `like` names a recipe of the same file, whose keys are the defaults.
            base = data["sdks"][entry.pop("like")] if "like" in entry else {}
            sources = {
                library: (path.parent / source).read_text(encoding="utf-8")
                for library, source in entry.get("compile", {}).items()
            }
            table.recipes[name] = parse_recipe(name, base | entry | {"compile": sources})
        for name, own in data.get("configs", {}).items():
            shared = data["bases"][own.pop("base")] if "base" in own else {}
            table.add_config(name, extend(extend(data["vendor"], shared), own))
        for name, fields in data.get("declared", {}).items():
            table.add_config(name, declared_entry(name, fields, table.entries))
            table.on_request.add(name)
    table.recipes[REGISTRY] = parse_recipe(REGISTRY, registry_entry())
    return table
