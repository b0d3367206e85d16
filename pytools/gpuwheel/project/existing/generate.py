"""Write the workspace: a source_wheel, and for the fast way a package of rules for each cell."""

import hashlib
import json
import shutil
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gpuwheel.files import replacing
from gpuwheel.project import starlark
from gpuwheel.project.readings import Found
from gpuwheel.project.starlark import Select, call
from gpuwheel.sdk.table import Config
from gpuwheel.source.reading import SITE_FOLDER, Extension, Reading

LABEL = "//:wheel"
ARCHIVE = "project.tar"

_CELLS = "cells"
_DEVICE_LANGUAGE = {"cuda": "cuda", "rocm": "hip"}


@dataclass(frozen=True)
class Wheel:
    """The attributes of the source_wheel that do not depend on the cell."""

    env: dict[str, str]
    build_requires: list[str]
    conda: list[str]
    pure: bool
    #: Labels of gpuwheel, such as "torch".
    labels: list[str] = field(default_factory=list)

    def attributes(self) -> dict[str, object]:
        deps = [f"@gpuwheel//:{name}" for name in self.labels]
        return vars(self) | {"pure": self.pure or None, "labels": None, "deps": deps}


def write_root(workspace: Path, wheel: Wheel, extensions: Mapping[str, list[str]]) -> None:
    """`extensions` has the labels for each cell that takes the fast way."""
    settings = {cell: "is_" + cell.replace("/", "_") for cell in extensions}
    chosen = Select([], {f":{settings[cell]}": labels for cell, labels in extensions.items()})
    rules = [
        'load("@gpuwheel//:defs.bzl", "source_wheel")\n'
        'load("@gpuwheel//rules:generated.bzl", "cell_name")\n',
        call("cell_name", name="cell"),
        *(
            call("config_setting", name=name, flag_values={":cell": cell})
            for cell, name in settings.items()
        ),
        call(
            "source_wheel",
            name="wheel",
            srcs=[ARCHIVE],
            extensions=chosen if extensions else None,
            **wheel.attributes(),
        ),
    ]
    _write(workspace / "MODULE.bazel", starlark.MODULE.format(name='"project"').encode())
    _write(workspace / "BUILD", "\n".join(rules).encode())


def write_cells(
    workspace: Path,
    found: Sequence[Found],
    configs: Mapping[str, Config],
    archs: Mapping[tuple[str, str], list[str]],
) -> dict[str, list[str]]:
    """Cells that differ only in Python get one package, and so share their objects.

    `archs` has the own architectures of each config and module. Returns what `write_root` takes.
    """
    groups: dict[str, list[Found]] = {}
    for each in found:
        groups.setdefault(_package_name(each.reading), []).append(each)
    for name, group in list(groups.items()):
        # The project has generated other sources for another Python.
        if any(_contents(each.reading) != _contents(group[0].reading) for each in group):
            groups |= {f"{name}-{each.reading.python}": [each] for each in groups.pop(name)}
    for folder in (workspace / _CELLS).glob("*"):
        if folder.name not in groups:
            shutil.rmtree(folder)
    labels = {}
    for name, group in groups.items():
        first = group[0].reading
        rules = [
            _rules(extension, configs[first.config], archs[first.config, extension.module])
            for extension in first.extensions
        ]
        _write_package(workspace / _CELLS / name, group[0].native_files, rules)
        for reading in (each.reading for each in group):
            cell = f"{reading.config}/{reading.python}/{reading.torch or ''}"
            labels[cell] = [f"//{_CELLS}/{name}:{e.module}.extension" for e in reading.extensions]
    return labels


def device_attributes(config: Config, sources: list[str], flags: list[str]) -> dict[str, list[str]]:
    language = _DEVICE_LANGUAGE.get(config.vendor)
    return {f"{language}_srcs": sources, f"{language}_copts": flags} if language and sources else {}


def _package_name(reading: Reading) -> str:
    """It enters every action's key, so it depends on neither the matrix nor the project's files."""
    flags = [
        [e.module, e.macros, e.host_flags, e.device_flags, e.includes] for e in reading.extensions
    ]
    site = [digest for name, digest in reading.files.items() if name.startswith(SITE_FOLDER + "/")]
    digest = hashlib.sha256(json.dumps([flags, site]).encode()).hexdigest()[:6]
    torch = f"-torch{reading.torch.partition('+')[0]}" if reading.torch else ""
    return f"{reading.config}{torch}-{digest}"


def _contents(reading: Reading) -> object:
    return reading.files, list(map(asdict, reading.extensions))


def _rules(extension: Extension, config: Config, archs: list[str]) -> str:
    device_flags = extension.macros + extension.device_flags
    objects = call(
        "extension_objects",
        name=f"{extension.module}.objects",
        srcs=_labels(extension.host_sources),
        hdrs=_labels(extension.headers),
        archs=archs,
        bindings=_labels(extension.bindings),
        copts=extension.macros + extension.host_flags,
        includes=extension.includes,
        linkopts=extension.link_flags,
        deps=[f"@gpuwheel//:{name}" for name in extension.deps],
        **device_attributes(config, _labels(extension.device_sources), device_flags),
    )
    return objects + call(
        "py_extension",
        name=f"{extension.module}.extension",
        abi_suffix=extension.abi_suffix,
        module=extension.module,
        visibility=["//:__pkg__"],
        deps=[f":{extension.module}.objects"],
    )


def _labels(files: list[str]) -> list[str]:
    return [f":{name}" for name in files]


def _write_package(folder: Path, native_files: Path, rules: list[str]) -> None:
    loads = (
        'load("@gpuwheel//:defs.bzl", "py_extension")\n'
        'load("@gpuwheel//rules:generated.bzl", "extension_objects")\n'
    )
    files = {folder / "BUILD.bazel": "\n".join([loads, *rules]).encode()}
    with tarfile.open(native_files) as tar:
        for member in tar:
            contents = tar.extractfile(member)
            files[folder / member.name] = contents.read() if contents else b""
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_file() and path not in files:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    for path, data in files.items():
        _write(path, data)


def _write(path: Path, data: bytes) -> None:
    """Bazel reads a file again if it has been touched."""
    if not (path.is_file() and path.read_bytes() == data):
        with replacing(path) as scratch:
            scratch.write_bytes(data)
