"""A BUILD file for an existing project, for people to read and then to own."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpuwheel.project.existing.generate import Wheel, device_attributes
from gpuwheel.project.starlark import Glob, Select, call
from gpuwheel.sdk.table import Config
from gpuwheel.source.reading import SITE_FOLDER, Extension, Reading

_USES_PYTHON = re.compile(rb"\b(Py[A-Z_]\w+|py::|pybind11::|nb::|PYBIND11_\w+)")
_TESTS_VERSION = re.compile(rb"\b(PY_(MAJOR_|MINOR_)?VERSION|Py_GIL_DISABLED)")
_PYBIND11 = f"{SITE_FOLDER}/pybind11/"
# py_extension defines these.
_SUPPLIED = re.compile(r"-DTORCH_EXTENSION_NAME=.*")
_OURS = ["BUILD", "MODULE.bazel", "pytools.lock", "*bazelrc", "tools/bazel"]
_OUTPUTS = ["**/*.pyc", "build/bdist.*/**", "build/lib*/**", "build/temp.*/**"]

#: The attributes of a rule, which are all lists.
Lists = dict[str, list[str]]


def why_not_written(reading: Reading) -> str:
    """Why rules in the project's own folder cannot compile its extensions, if they cannot."""
    if reading.generated:
        return f"its setup.py generates {reading.generated[0]}"
    outside = [
        n for n in reading.files if n.startswith(SITE_FOLDER) and not n.startswith(_PYBIND11)
    ]
    return f"it includes the headers of {outside[0].split('/')[1]}" if outside else ""


def build_file(
    folder: Path,
    files: Sequence[str],
    wheel: Wheel,
    configs: Sequence[Config],
    readings: Mapping[str, Reading],
) -> str:
    """`readings` has one for each vendor whose extensions are written out."""
    vendors = {config.vendor: config for config in configs}
    by_module: dict[str, dict[str, Extension]] = {}
    for vendor, reading in readings.items():
        for extension in reading.extensions:
            by_module.setdefault(extension.module, {})[vendor] = extension
    rules = []
    for module, kinds in by_module.items():
        rules += _rules(folder, module, kinds, vendors)
    chosen = {v: [f":{m}.ext" for m, kinds in by_module.items() if v in kinds] for v in vendors}
    comment = "# The project's own backend gives the metadata, the Python files and the data"
    comment += (
        ",\n# and compiles what is not in `extensions`.\n"
        if len(readings) < len(vendors)
        else ".\n"
    )
    tops = sorted({name.partition("/")[0] for name in files if "/" in name})
    wheel_rule = call(
        "source_wheel",
        name="wheel",
        srcs=Glob(["*", *(f"{top}/**" for top in tops)], sorted(_OURS + _OUTPUTS)),
        configs=[config.name for config in configs],
        extensions=_merged(chosen, ordered=False),
        **wheel.attributes(),
    )
    rules.append(comment + wheel_rule)
    used = [
        r for r in ("gpu_library", "py_extension", "source_wheel") if f"{r}(\n" in "".join(rules)
    ]
    load = 'load("@gpuwheel//:defs.bzl", ' + ", ".join(f'"{rule}"' for rule in used) + ")\n"
    return "\n".join([load, *rules])


def _rules(
    folder: Path, module: str, kinds: Mapping[str, Extension], vendors: Mapping[str, Config]
) -> list[str]:
    split = {vendor: _split(folder, each, vendors[vendor]) for vendor, each in kinds.items()}
    libraries = {vendor: library for vendor, (library, _) in split.items()}
    bindings = {vendor: binding for vendor, (_, binding) in split.items()}
    # Other vendors lack some extensions, so only the wheel builds them.
    tags = ["manual"]
    suffix = all(extension.abi_suffix for extension in kinds.values())
    return [
        "# Compiled once for all Pythons.\n"
        + call("gpu_library", name=f"{module}.lib", tags=tags, **_attributes(libraries)),
        call(
            "py_extension",
            name=f"{module}.ext",
            abi_suffix=None if suffix else False,
            module=module,
            tags=tags,
            deps=[f":{module}.lib"],
            **_attributes(bindings),
        ),
    ]


def _split(folder: Path, extension: Extension, config: Config) -> tuple[Lists, Lists]:
    """The library's attributes, and the extension's, which gets the sources that name Python."""
    headers = [name for name in extension.headers if (folder / name).is_file()]
    all_are_bound = any(_TESTS_VERSION.search((folder / name).read_bytes()) for name in headers)
    sources = extension.host_sources + extension.device_sources
    texts = {name: (folder / name).read_bytes() for name in sources}
    bound = {
        n
        for n, t in texts.items()
        if all_are_bound or _USES_PYTHON.search(t) or _TESTS_VERSION.search(t)
    }
    undefined = [flag for flag in extension.macros if flag.startswith("-U")]

    def compiling(names: set[str]) -> Lists:
        def kept(flags: list[str]) -> list[str]:
            return [f for f in undefined + flags if not (names == bound and _SUPPLIED.match(f))]

        host = [name for name in extension.host_sources if name in names]
        device = [name for name in extension.device_sources if name in names]
        lists = {"srcs": host, "copts": kept(extension.host_flags) if host else []}
        return lists | device_attributes(config, device, kept(extension.device_flags))

    has_pybind11 = any(name.startswith(_PYBIND11) for name in extension.headers)
    library = compiling(set(sources) - bound) | {
        "defines": [flag[2:] for flag in extension.macros if flag.startswith("-D")],
        "deps": [f"@gpuwheel//:{name}" for name in extension.deps + ["pybind11"] * has_pybind11],
        "hdrs": headers,
        "includes": [name for name in extension.includes if not name.startswith(SITE_FOLDER)],
        "linkopts": extension.link_flags,
    }
    return library, compiling(bound)


def _attributes(by_vendor: Mapping[str, Lists]) -> dict[str, object]:
    attributes: dict[str, object] = {}
    for name in {name for lists in by_vendor.values() for name in lists}:
        # A vendor's own attribute needs no select.
        values = {vendor: lists[name] for vendor, lists in by_vendor.items() if name in lists}
        attributes[name] = _merged(values, ordered=name.endswith(("opts", "includes")))
    return attributes


def _merged(by_vendor: Mapping[str, list[str]], ordered: bool) -> object:
    first, *others = by_vendor.values()
    if all(other == first for other in others):
        return first
    common = [] if ordered else [item for item in first if all(item in other for other in others)]
    rest = {vendor: [x for x in items if x not in common] for vendor, items in by_vendor.items()}
    return Select(common, {f"@gpuwheel//:is_{v}": items for v, items in rest.items() if items})
