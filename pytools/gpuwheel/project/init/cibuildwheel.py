"""Convert a [tool.cibuildwheel] table into settings, and list what has no counterpart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common.console import Report
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_toml
from gpuwheel.project.init.environment import Variables, environment_of
from gpuwheel.project.init.selectors import Identifier, select, words_of
from gpuwheel.project.settings.load import is_valid
from gpuwheel.project.settings.model import Settings
from gpuwheel.project.settings.values import split_words

Table = dict[str, Any]

_OTHER_SYSTEMS = ("android", "ios", "macos", "pyodide", "windows")
_CONVERTED = re.compile(
    r"archs|build|environment|overrides|skip|test-(command|extras|groups|requires|sources)"
)
_IMAGE = re.compile(r"manylinux-(x86_64|aarch64)-image")
#: A key -> what to do about it.
_HINTS = {
    "before-all": "libraries and programs can come from `conda`",
    "before-build": "Python packages can come from `build-requires`",
    "config-settings": "most backends read a variable too, such as CMAKE_ARGS in `env`",
    "repair-wheel-command": "each wheel is audited, and takes CUDA and torch from its requirements",
}


@dataclass
class Conversion:
    #: By their keys in [tool.pytools].
    settings: Table = field(default_factory=dict)
    #: A line about each thing that it could not convert.
    left: list[str] = field(default_factory=list)


def note_of_cibuildwheel(folder: Path, can_convert: bool, report: Report) -> None:
    """Say so if the project's only settings are for cibuildwheel."""
    pyproject = folder / "pyproject.toml"
    tools = read_toml(pyproject).get("tool", {}) if pyproject.is_file() else {}
    if "cibuildwheel" in tools and "pytools" not in tools:
        hint = "`pytools init` converts it" if can_convert else "Its settings are in [tool.pytools]"
        report(f"note: this build does not read [tool.cibuildwheel]. {hint}.")


def convert(folder: Path, given: Settings, catalog: Catalog) -> Conversion:
    """Convert the project's table. What the `given` settings have wins over it."""
    pyproject = folder / "pyproject.toml"
    data = read_toml(pyproject) if pyproject.is_file() else {}
    if "cibuildwheel" not in data.get("tool", {}):
        return Conversion()
    try:
        return _convert(data, folder, given, catalog)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"[tool.cibuildwheel] in {pyproject} is not as cibuildwheel takes it ({error}). "
            "Correct or remove it."
        ) from error


def _convert(data: Table, folder: Path, given: Settings, catalog: Catalog) -> Conversion:
    whole = data["tool"]["cibuildwheel"]
    table = {k: v for k, v in whole.items() if k not in ("linux", *_OTHER_SYSTEMS)}
    table |= whole.get("linux", {})
    identifiers, left = select(table, _requires_python(data, folder), given, catalog)
    variables = {each: environment_of(each, table, catalog, left) for each in identifiers}
    replaced = {*given.env, *(c.arch_variable for c in catalog.configs.values() if given.arch)}
    for own in variables.values():
        for name in own.keys() & replaced:
            del own[name]
    settings = _cells(variables, catalog) | _tests(table, data, left)
    images = {key: value for key, value in table.items() if _IMAGE.fullmatch(key)}
    if set(images.values()) == {"manylinux2014"}:
        settings["manylinux"] = "2014"
    else:
        left += [
            f"`{key}`: no container is used, and `config` names the SDK"
            for key, image in images.items()
            if image != "manylinux_2_28"
        ]
    for key in table.keys() - images.keys():
        if not _CONVERTED.fullmatch(key):
            left.append(f"`{key}`: {_HINTS.get(key, '')}".removesuffix(": "))
    return Conversion({key: value for key, value in settings.items() if value}, sorted(set(left)))


def _requires_python(data: Table, folder: Path) -> str:
    paths = filter(Path.is_file, (folder / "setup.cfg", folder / "setup.py"))
    text = "\n".join(path.read_text("utf-8", "replace") for path in paths)
    stated = re.search(r"""python_requires *= *["']?((?:[<>=!~]+ *[\d.*]+,? *)+)""", text)
    return str(data.get("project", {}).get("requires-python", stated[1] if stated else ""))


def _cells(variables: dict[Identifier, Variables], catalog: Catalog) -> Table:
    """Return the axes and `env`, with a `matrix` unless the builds are a product and all alike."""
    first = next(iter(variables.values()), {})
    common = {k: v for k, v in first.items() if all(own.get(k) == v for own in variables.values())}
    pythons: dict[tuple[str, tuple[tuple[str, str], ...]], list[str]] = {}
    for identifier, own in variables.items():
        further = tuple(item for item in own.items() if item[0] not in common)
        pythons.setdefault((identifier.platform, further), []).append(identifier.python.name)
    rows: dict[object, Table] = {}
    for (platform, further), names in pythons.items():
        row = {"python": names, "platform": [], **_arch_and_env(dict(further), catalog)}
        rows.setdefault((further, *names), row)["platform"].append(platform)
    axes = {"matrix": list(rows.values())} if len(rows) > 1 else next(iter(rows.values()), {})
    return axes | _arch_and_env(common, catalog)


def _arch_and_env(variables: Variables, catalog: Catalog) -> Table:
    lists = {config.arch_variable for config in catalog.configs.values()}
    arch = [word for name in variables if name in lists for word in split_words(variables[name])]
    env = {name: value for name, value in variables.items() if name not in lists}
    return {key: value for key, value in {"arch": arch, "env": env}.items() if value}


def _tests(table: Table, data: Table, left: list[str]) -> Table:
    command = table.get("test-command", "")
    command = " && ".join(command) if isinstance(command, list) else command.strip()
    if "{wheel}" in command or "\n" in command:
        left.append("`test-command`: it must be one line, with no {wheel}")
        command = ""
    requires = words_of(table.get("test-requires", []))
    extras = data.get("project", {}).get("optional-dependencies", {})
    for key, lists in {
        "test-extras": extras,
        "test-groups": data.get("dependency-groups", {}),
    }.items():
        for name in re.findall(r"[^\s,]+", " ".join(words_of(table.get(key, [])))):
            if name in lists:
                requires += _requirements_in(name, lists)
            else:
                left.append(f"{name} of `{key}`: pyproject.toml does not list it")
    usable = [word for word in dict.fromkeys(requires) if is_valid("test-requires", [word])]
    left += [f"{w} of `test-requires`: it is no requirement" for w in set(requires) - set(usable)]
    return {
        "test-command": command.replace("{package}", "{project}"),
        "test-requires": usable,
        "test-sources": words_of(table.get("test-sources", [])),
    }


def _requirements_in(name: str, lists: Table) -> Iterator[str]:
    others = {key: value for key, value in lists.items() if key != name}
    for each in lists[name]:
        yield from (
            [each] if isinstance(each, str) else _requirements_in(each["include-group"], others)
        )
