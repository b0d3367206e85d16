"""The config table: every `sdks.toml` of the Bazel module, and a project's own configs."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from packaging.version import Version

from gpuwheel.catalog.declarations import Declaration
from gpuwheel.catalog.declared import Entry, declared_entry
from gpuwheel.catalog.recipe import Recipe, extend, parse_recipe
from gpuwheel.catalog.registry import REGISTRY, registry_entry
from gpuwheel.catalog.sources import DeclaredSource
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.common.files import read_toml
from gpuwheel.common.paths import module_root


@dataclass(frozen=True)
class Config:
    name: str
    vendor: str
    #: The SDK release, as major.minor. The build checks compiled code against it.
    version: str
    compiler: str
    #: Every architecture, in the order in which lists are sorted.
    archs: list[str]
    default_archs: list[str]
    #: Each accepted spelling, in lower case -> the architectures that it means.
    spellings: dict[str, list[str]]
    #: The environment variable in which PyTorch's users list this vendor's architectures.
    arch_variable: str
    #: What the wheel requires to get its runtime, and where that lands below site-packages.
    requires: list[str]
    runpaths: list[str]
    #: Globs for the libraries that the runtime provides.
    runtime_libraries: list[str]
    #: Globs for the libraries that only the host can have, such as a driver.
    system_libraries: list[str]
    #: What `pytools test` installs and sets to run kernels with no GPU. `{env}` is the environment.
    test_requires: list[str]
    test_variables: dict[str, str]
    #: The oldest glibc that the runtime loads on, and so the oldest tag a wheel may claim.
    glibc: str
    #: From [vendor.torch].
    torch_libraries: list[str]
    torch_defines: list[str]
    torch_reports: dict[str, str]
    #: Whether its toolchain derives what it needs of torch from torch's CUDA build.
    torch_from_cuda: bool
    #: The last minor release that PyTorch built for it with PyPI's string ABI.
    newest_torch: str
    #: The package index with its own builds of torch. Empty means that it takes PyPI's.
    torch_index: str
    #: Whether its SDK is laid out by the vendor, and not by a recipe of ours.
    vendor_layout: bool
    #: Where that SDK is on this host, if it is not downloaded, and globs for the parts to use.
    folder: str
    folder_parts: list[str]
    #: Each library beyond the runtime that is known for its release, with the vendor's own keys.
    libraries: dict[str, Entry]

    @property
    def lacks_torch(self) -> bool:
        """Whether no torch can be built against under it, until the project names an index."""
        return not (self.vendor in ("cpu", "cuda") or self.torch_from_cuda or self.torch_index)

    def torch_build(self, release: str) -> str:
        """Return the catalog's name for this config's build of a torch release."""
        return f"{release}+{self.name}" if self.torch_index else release


@dataclass(frozen=True)
class Table:
    configs: dict[str, Config]
    recipes: dict[str, Recipe]
    #: Entries with a `{version}` placeholder, such as "python-{version}".
    templates: dict[str, dict[str, Any]]
    #: The versions that gpuwheel's own lock holds, of "python" and of "torch".
    releases: dict[str, list[str]]
    #: The upstream wheels that it holds, like "triton==3.1.0".
    upstream_wheels: list[str]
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
        self.configs[name] = _parse_config(name, entry)
        self.recipes.pop(name, None)
        if entry.get("sdk"):
            self.recipes[name] = parse_recipe(name, entry["sdk"], version=entry["version"])
        for library in self.configs[name].libraries.values():
            if "sdk" in library:
                values = {"version": entry["version"], "package": library["package"]}
                recipe = parse_recipe(library["sdk"], entry["library-sdk"], **values)
                self.recipes[library["sdk"]] = recipe


@cache
def load_table() -> Table:
    root = module_root()
    table = Table({}, {}, {}, {}, [])
    for path in [*sorted(root.glob("toolchains/*/sdks.toml")), root / "third_party/sdks.toml"]:
        data = read_toml(path)
        table.templates.update(data.get("templates", {}))
        table.releases.update(data.get("releases", {}))
        table.upstream_wheels.extend(data.get("upstream-wheels", []))
        for name, entry in data.get("sources", {}).items():
            table.own_sources[name] = DeclaredSource(entry["sdk"], entry.get("build-file", ""))
        for name, entry in data.get("sdks", {}).items():
            # `like` names a recipe of the same file, whose keys are the defaults.
            base = data["sdks"][entry.pop("like")] if "like" in entry else {}
            table.recipes[name] = parse_recipe(name, base | entry)
        for name, own in data.get("configs", {}).items():
            table.add_config(name, extend(data["vendor"], own))
        for name, fields in data.get("declared", {}).items():
            table.add_config(name, declared_entry(name, fields, table.entries))
            table.on_request.add(name)
    table.recipes[REGISTRY] = parse_recipe(REGISTRY, registry_entry())
    return table


def _parse_config(name: str, entry: dict[str, Any]) -> Config:
    spellings = _spellings(entry)
    archs = list(dict.fromkeys(arch for meant in spellings.values() for arch in meant))
    declaration, torch = entry.get("declaration", {}), entry.get("torch", {})
    torch_index = declaration.get("torch-index", "")
    for word in declaration.get("default-archs", []):
        if word not in spellings:
            raise unknown("architecture", word, archs, f" (in `default-archs` of {name})")
    defaults = {arch for word in entry.get("default-archs", []) for arch in spellings.get(word, [])}
    return Config(
        name=name,
        vendor=entry["name"],
        version=entry.get("version", ""),
        compiler=entry["compiler"],
        archs=archs,
        default_archs=[arch for arch in archs if arch in defaults] or entry.get("archs", []),
        spellings=spellings,
        arch_variable=entry.get("arch-variable", ""),
        requires=entry.get("requires", []),
        runpaths=entry.get("runpaths", []),
        runtime_libraries=entry.get("runtime-libraries", []),
        system_libraries=entry.get("system-libraries", []),
        test_requires=entry.get("test-requires", []),
        test_variables=entry.get("test-variables", {}),
        glibc=entry.get("glibc", "2.17"),
        torch_libraries=torch.get("libraries", []),
        torch_defines=torch.get("defines", []),
        torch_reports={
            k: v.format(version=entry["version"]) for k, v in torch.get("reports", {}).items()
        },
        torch_from_cuda=entry.get("torch-from-cuda", False) and not torch_index,
        newest_torch="" if torch_index else entry.get("newest-torch", ""),
        torch_index=torch_index,
        vendor_layout=entry.get("vendor-layout", False),
        folder=declaration.get("folder", ""),
        folder_parts=entry["layout"]["keep"] if "folder" in declaration else [],
        libraries=_libraries(entry),
    )


def _libraries(entry: Entry) -> dict[str, Entry]:
    libraries = {}
    for name, keys in entry.get("libraries", {}).items():
        library, version = dict(keys), entry["version"]
        since, release = library.pop("since", {}), Version(version)
        reached = [v for v in since if Version(str(release.major)) <= Version(v) <= release]
        if since and not reached:
            continue
        for start in reached:
            library |= since[start]
        library["requires"] = [text.format(version=version) for text in library.get("requires", [])]
        if "package" in library:
            # Configs of one release share it, whatever their own SDK is.
            library["sdk"] = f"{name}-{entry['name']}{version}"
        libraries[name] = library
    return libraries


def _spellings(entry: dict[str, Any]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for arch in entry.get("archs", []):
        spellings[arch] = [arch]
        for pattern, names in entry.get("spellings", {}).items():
            if match := re.fullmatch(pattern, arch):
                for word, meant in names.items():
                    spellings[match.expand(word)] = [match.expand(each) for each in meant]
    for family, words in entry.get("families", {}).items():
        if all(word in spellings for word in words):
            spellings[family] = [arch for word in words for arch in spellings[word]]
    return spellings
