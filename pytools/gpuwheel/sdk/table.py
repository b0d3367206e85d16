"""The config table: every `sdks.toml` of the Bazel module."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from gpuwheel.files import read_toml
from gpuwheel.paths import module_root
from gpuwheel.sdk.recipe import Recipe, extend, parse_recipe
from gpuwheel.sdk.registry import registry_entry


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
    #: The oldest glibc that the runtime loads on, and so the oldest tag a wheel may claim.
    glibc: str
    #: Whether its toolchain derives what it needs of torch from torch's CUDA build.
    torch_from_cuda: bool
    #: The last minor release that PyTorch built for it with PyPI's string ABI.
    newest_torch: str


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


@cache
def load_table() -> Table:
    root = module_root()
    table = Table({}, {}, {}, {}, [])
    for path in [*sorted(root.glob("toolchains/*/sdks.toml")), root / "third_party/sdks.toml"]:
        data = read_toml(path)
        table.templates.update(data.get("templates", {}))
        table.releases.update(data.get("releases", {}))
        table.upstream_wheels.extend(data.get("upstream-wheels", []))
        for name, entry in data.get("sdks", {}).items():
            # `like` names a recipe of the same file, whose keys are the defaults.
            base = data["sdks"][entry.pop("like")] if "like" in entry else {}
            table.recipes[name] = parse_recipe(name, base | entry)
        for name, own in data.get("configs", {}).items():
            entry = extend(data["vendor"], own)
            table.configs[name] = _parse_config(name, entry)
            if "sdk" in entry:
                table.recipes[name] = parse_recipe(name, entry["sdk"], version=entry["version"])
    modules = read_toml(root / "third_party/registry.toml")
    table.recipes["bazel-registry"] = parse_recipe("bazel-registry", registry_entry(modules))
    return table


def _parse_config(name: str, entry: dict[str, Any]) -> Config:
    spellings = _spellings(entry)
    archs = list(dict.fromkeys(arch for meant in spellings.values() for arch in meant))
    defaults = {arch for word in entry.get("default-archs", []) for arch in spellings[word]}
    return Config(
        name=name,
        vendor=entry["name"],
        version=entry.get("version", ""),
        compiler=entry["compiler"],
        archs=archs,
        default_archs=[arch for arch in archs if arch in defaults],
        spellings=spellings,
        arch_variable=entry.get("arch-variable", ""),
        requires=entry.get("requires", []),
        runpaths=entry.get("runpaths", []),
        runtime_libraries=entry.get("runtime-libraries", []),
        glibc=entry.get("glibc", "2.17"),
        torch_from_cuda=entry.get("torch-from-cuda", False),
        newest_torch=entry.get("newest-torch", ""),
    )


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
