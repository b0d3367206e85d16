"""All that a project can build with: the config table, joined with the locks."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from gpuwheel.catalog import build_inputs, sources
from gpuwheel.catalog.config import Config
from gpuwheel.catalog.declarations import read_declarations
from gpuwheel.catalog.lock import Lock, Package, Pins, TorchFacts, read_lock
from gpuwheel.catalog.python import Python
from gpuwheel.catalog.recipe import Layout, Recipe, Sdk, Wants, parse_recipe
from gpuwheel.catalog.release import declared_mismatch
from gpuwheel.catalog.shipped import Shipped
from gpuwheel.catalog.table import Table, load_table
from gpuwheel.catalog.upstream import UpstreamWheel, is_release
from gpuwheel.common.errors import FetchError
from gpuwheel.common.paths import module_root
from gpuwheel.common.platforms import HOST, PLATFORMS, on_platform, split_platform


def lock_path(project: Path) -> Path:
    """Return the path of a project's lock. For gpuwheel's checkout, that is the shipped one."""
    root = module_root()
    return root / "third_party/gpuwheel.lock" if project == root else project / "pytools.lock"


@dataclass(frozen=True)
class Catalog:
    table: Table
    lock: Lock
    project: Path
    #: For a project with no BUILD file: a lock in the cache, over which the project's own wins.
    cached_lock: Path | None
    sources: dict[str, sources.DeclaredSource]
    #: The one that its Pythons and torch builds are for.
    platform: str = HOST

    @classmethod
    def load(cls, project: Path, cached_lock: Path | None = None) -> "Catalog":
        locks = tuple(filter(None, [lock_path(module_root()), cached_lock, lock_path(project)]))
        lock: Lock = {}
        for path in dict.fromkeys(locks):
            lock |= {e: pins.completed_from(lock.get(e)) for e, pins in read_lock(path).items()}
            if path == locks[0] and project != module_root():
                # Those of //wheels must not stand in for a project's own.
                lock = {e: pins for e, pins in lock.items() if not build_inputs.is_build_input(e)}
        table = load_table().with_declared(read_declarations(project))
        declared, recipes = sources.read_sources(project)
        table.recipes.update(recipes)
        own = table.own_sources if project == module_root() else {}
        return cls(table, lock, project, cached_lock, own | declared)

    def on(self, platform: str) -> "Catalog":
        return self if platform == self.platform else replace(self, platform=platform)

    @property
    def shipped(self) -> Shipped:
        return self.table.shipped[self.platform]

    def _versions_of(self, family: str) -> dict[str, Pins]:
        prefix = on_platform(f"{family}-", self.platform)
        return {
            e.removeprefix(prefix): pins for e, pins in self.lock.items() if e.startswith(prefix)
        }

    @property
    def project_lock(self) -> Path:
        return lock_path(self.project)

    @property
    def configs(self) -> dict[str, Config]:
        return self.table.configs

    @property
    def pythons(self) -> dict[str, Python]:
        """The locked Pythons, oldest first."""
        locked = map(Python.parse, self._versions_of("python"))
        return {python.name: python for python in sorted(filter(None, locked))}

    @cached_property
    def torches(self) -> dict[str, TorchFacts]:
        """The locked builds, oldest first: 2.5.0 is PyPI's, and 2.1.0+rocm5.6 a config's own."""
        labels = {"", *(name for name, config in self.configs.items() if config.torch_index)}
        facts = {
            name: pins.torch
            for name, pins in self._versions_of("torch").items()
            if pins.torch and name.partition("+")[2] in labels
        }
        return {version: _with_defines(version, facts) for version in sorted(facts, key=Version)}

    @property
    def torch_releases(self) -> list[str]:
        return list(dict.fromkeys(build.partition("+")[0] for build in self.torches))

    def borrows_cuda(self, build: str) -> bool:
        """Return whether PyPI's torch is for the CPU, and takes its CUDA parts from x86-64's."""
        return len(self._versions_of("torch")[build].packages) > 1

    def lacks_sdk(self, config: Config) -> str | None:
        """Return why the config's SDK cannot be used yet, with the fix, or None if it can."""
        if mismatch := declared_mismatch(config):
            return mismatch
        if config.folder:
            program = self.table.entries[config.name]["layout"]["program"]
            if not Path(config.folder, program).exists():
                return f"{config.folder} has no {program}. Correct the `folder` of {config.name}."
        recipe = self.table.recipes.get(config.name)
        if recipe and recipe.pins not in self.lock:
            return f"{config.name} is not locked. Run `pytools lock --config={config.name}`."
        return None

    @cached_property
    def upstreams(self) -> dict[str, dict[str, UpstreamWheel]]:
        """Each locked upstream release -> Python -> the wheel that pip would take."""
        found: dict[str, dict[str, UpstreamWheel]] = {}
        for release in filter(is_release, self.lock):
            wheels = [UpstreamWheel(release, package) for package in self.lock[release].packages]
            wheels.sort(key=lambda wheel: wheel.pure)
            fitting = {
                name: [w for tags in python.accepted_tags for w in wheels if w.has_tag(*tags)]
                for name, python in self.pythons.items()
            }
            found[release] = {name: best[0] for name, best in fitting.items() if best}
        return found

    @cached_property
    def _sdks_of_entries(self) -> dict[str, Sdk]:
        """The SDKs that no table names: upstream wheels, and source wheels' build inputs."""
        wheels = [wheel for by_python in self.upstreams.values() for wheel in by_python.values()]
        sdks = [
            Sdk(name, Recipe(w.release, Wants(), layout, self.index_of(w.release)), (w.package,))
            for w in wheels
            for name, layout in w.layouts.items()
        ]
        for entry in filter(build_inputs.is_build_input, self.lock):
            packages = tuple(sorted(self.lock[entry].packages))
            recipe = build_inputs.recipe(entry, self.index_of)
            sdks.append(Sdk(build_inputs.sdk_name(entry), recipe, packages))
        return {sdk.name: sdk for sdk in sdks}

    def index_of(self, release: str) -> dict[str, str]:
        """Return the index of a config's own build, such as torch==2.6.0+xpu, if it is one."""
        config = self.configs.get(release.partition("+")[2])
        return {"pypi": config.torch_index} if config and config.torch_index else {}

    def recipe(self, name: str) -> Recipe:
        if name in self.table.recipes:
            return self.table.recipes[name]
        for recipe in self.table.recipes.values():
            if recipe.pins == name:
                return recipe
        plain, platform = split_platform(name)
        if platform != HOST:
            recipe = self.recipe(plain)
            wants = replace(recipe.wants, platform=platform)
            return replace(recipe, pins=on_platform(recipe.pins, platform), wants=wants)
        # The names of Bazel's repositories cannot have a plus.
        if own := re.fullmatch(r"(torch-[^+_]+)[+_](.+)", name):
            if own[2] not in self.configs:
                raise FetchError(f"{name} is for the config {own[2]}, which is not declared.")
            addresses = {"pypi": self.configs[own[2]].torch_index}
            return replace(self.recipe(own[1]), pins=f"{own[1]}+{own[2]}", addresses=addresses)
        family, _, version = name.rpartition("-")
        values = {"version": version}
        if family.startswith("python") and (python := Python.parse(version)):
            build = f"*_{python.abi_tag}" if python.minor >= 13 else "*_cpython"
            values |= {"release": python.version, "build": build}
        if family not in self.table.templates:
            raise FetchError(f"there is no SDK named '{name}'")
        return parse_recipe(name, self.table.templates[family], **values)

    def sdk(self, name: str) -> Sdk:
        if name in self._sdks_of_entries:
            return self._sdks_of_entries[name]
        recipe = self.recipe(name)
        if recipe.pins not in self.lock:
            option = "" if name.startswith(sources.PREFIX) else f" --refresh={recipe.pins}"
            raise FetchError(f"{name} is not locked. Run `pytools lock{option}`.")
        packages = [p for p in self.lock[recipe.pins].packages if recipe.layout.unpacks(p.name)]
        return Sdk(name, recipe, tuple(sorted(packages)))

    def layouts(self, entry: str, package: Package) -> list[Layout]:
        """Return the layouts of all SDKs that unpack this package of a lock entry."""
        layouts = (recipe.layout for recipe in self.table.recipes.values() if recipe.pins == entry)
        return [layout for layout in layouts if layout.unpacks(package.name)]

    @property
    def locked_sdks(self) -> list[str]:
        names = [name for name, recipe in self.table.recipes.items() if recipe.pins in self.lock]
        for own in map(self.on, PLATFORMS):
            plain = [
                f"{kind}-{name}" for kind in ("python", "python-headers") for name in own.pythons
            ]
            plain += [f"torch-{version.replace('+', '_')}" for version in own.torches]
            names += [on_platform(name, own.platform) for name in plain]
        return [*names, *self._sdks_of_entries]


def _with_defines(build: str, facts: dict[str, TorchFacts]) -> TorchFacts:
    """Return a build's facts. Where an older lock has no defines, those of the release before."""
    if facts[build].defines:
        return facts[build]
    known = sorted((each for each in facts if facts[each].defines), key=Version)
    series = Version(build).release[:2]
    nearest = known[:1] + [each for each in known if Version(each).release[:2] <= series]
    return replace(facts[build], defines=facts[nearest[-1]].defines if nearest else [])
