"""A config, and how it is read from its entry in the config table."""

import re
from dataclasses import dataclass
from typing import Any

from gpuwheel.catalog.declared import Entry
from gpuwheel.catalog.libraries import libraries_of
from gpuwheel.common.errors import unknown
from gpuwheel.common.platforms import on_platform


@dataclass(frozen=True)
class Config:
    name: str
    vendor: str
    #: The SDK release, as major.minor. The build checks compiled code against it.
    version: str
    #: What PyTorch calls that release, like cu124, whatever the config's own name is.
    usual_label: str
    #: The `file` of the SDK in which a `pattern` finds the two numbers of its release.
    release: dict[str, str]
    compiler: str
    #: The SDKs of its host compiler, of the actions' Python, and of its libraries' headers if any.
    gcc: str
    action_tools: str
    library_headers: str
    #: Each other platform that it builds for -> the SDKs of its `gcc` and any `runtime` there.
    cross: dict[str, dict[str, str]]
    #: Keys that only the vendor's own toolchain reads.
    toolchain: dict[str, Any]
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
    #: From [vendor.torch]. The defines are named by their lists in torch's cpp_extension.
    torch_libraries: list[str]
    torch_defines: list[str]
    torch_device_defines: list[str]
    torch_reports: dict[str, str]
    #: The actions' Python in a cell with torch.
    torch_action_tools: str
    #: Whether its toolchain derives what it needs of torch from torch's CUDA build.
    torch_from_cuda: bool
    #: Whether its torch requires one exact runtime, so that only a known release can fit.
    torch_pins_runtime: bool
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
    def bundles_cpu_torch(self) -> bool:
        """Whether a bundle under it takes the CPU's torch, until the project names an index."""
        return self.torch_pins_runtime and not self.torch_index

    def torch_build(self, release: str) -> str:
        """Return the catalog's name for this config's build of a torch release."""
        return f"{release}+{self.name}" if self.torch_index else release


def parse_config(name: str, entry: dict[str, Any]) -> Config:
    spellings = _spellings(entry)
    archs = list(dict.fromkeys(arch for meant in spellings.values() for arch in meant))
    declaration, torch = entry.get("declaration", {}), entry.get("torch", {})
    torch_index = declaration.get("torch-index", "")
    for word in declaration.get("default-archs", []):
        if word not in spellings:
            raise unknown("architecture", word, archs, f" (in `default-archs` of {name})")
    defaults = {arch for word in entry.get("default-archs", []) for arch in spellings.get(word, [])}
    major, _, minor = entry.get("version", "").partition(".")
    action_tools = entry.get("action-tools", "action-tools")
    return Config(
        name=name,
        vendor=entry["name"],
        version=entry.get("version", ""),
        usual_label=entry.get("label", name).format(major=major, minor=minor),
        release=entry.get("release", {}),
        compiler=entry["compiler"],
        gcc=entry.get("gcc", "gcc"),
        action_tools=action_tools,
        library_headers=entry.get("library-headers", ""),
        cross=_cross_sdks(entry),
        toolchain=entry.get("toolchain", {}),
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
        torch_device_defines=torch.get("device-defines", []),
        torch_reports={
            k: v.format(version=entry["version"]) for k, v in torch.get("reports", {}).items()
        },
        torch_action_tools=torch.get("action-tools", action_tools),
        torch_from_cuda=entry.get("torch-from-cuda", False) and not torch_index,
        torch_pins_runtime=torch.get("pins-runtime", False),
        torch_index=torch_index,
        vendor_layout=entry.get("vendor-layout", False),
        folder=declaration.get("folder", ""),
        folder_parts=entry["layout"]["keep"] if "folder" in declaration else [],
        libraries=libraries_of(name, entry),
    )


def _cross_sdks(entry: dict[str, Any]) -> dict[str, dict[str, str]]:
    names = {}
    if "cross-runtime" in entry:
        names["runtime"] = f"runtime-{entry['name']}{entry['version']}"
    return {
        platform: {key: on_platform(name, platform) for key, name in (names | {"gcc": gcc}).items()}
        for platform, gcc in entry.get("cross-gcc", {}).items()
    }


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
