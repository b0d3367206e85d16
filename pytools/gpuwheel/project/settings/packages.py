"""Read [tool.pytools.packages]: what each package of a wheelhouse needs beyond itself."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.locations import GIT, URL, Location
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import UsageError, unknown
from gpuwheel.project.matrix import laid_over_rows
from gpuwheel.project.names import config_name
from gpuwheel.project.settings.load import (
    Flags,
    pytools_table,
    with_override,
    with_overrides,
    with_setting,
)
from gpuwheel.project.settings.model import PACKAGE_SETTINGS, ROW_AXES, Settings
from gpuwheel.project.settings.values import DOWNLOAD_KEYS

#: These add to what the project and the options give, so that an option takes nothing away.
_LISTS = ("build-requires", "conda", "patches", "provided-libraries", "test-requires")


@dataclass(frozen=True)
class PackageTable:
    #: The pyproject.toml, and the table's name in it.
    file: Path
    name: str
    values: dict[str, Any]

    def own(self, catalog: Catalog, config: str) -> "list[PackageTable]":
        """Return the package's own settings, and then those of the config."""
        tables = [replace(self, values={})]
        for key, value in _with_dotted_names(self.values):
            if key in PACKAGE_SETTINGS:
                tables[0].values[key] = value
                continue
            try:
                name = config_name(key, catalog)
            except UsageError:
                raise self._unknown(key, [*PACKAGE_SETTINGS, *catalog.configs]) from None
            table = replace(self, name=f'{self.name}."{key}"', values=value)
            table._check_for_a_config()
            tables += [table] if name == config else []
        return tables

    def _check_for_a_config(self) -> None:
        if not isinstance(self.values, dict):
            raise UsageError(f"[{self.name}] must be a table, in {self.file}")
        valid = [key for key in PACKAGE_SETTINGS if key != "config"]
        for key in self.values.keys() - set(valid):
            raise self._unknown(key, valid)

    def _unknown(self, key: str, valid: list[str]) -> UsageError:
        return unknown("setting", key, valid, f" (in [{self.name}] of {self.file})")

    def place_of(self, key: str) -> str:
        return f"`{key}` in [{self.name}] of {self.file}"


def read_packages(folder: Path) -> dict[str, PackageTable]:
    """Return a project's tables, by the packages' normalised names."""
    file, tables = folder / "pyproject.toml", dict[str, PackageTable]()
    packages = pytools_table(file).get("packages", {})
    if not (isinstance(packages, dict) and all(isinstance(t, dict) for t in packages.values())):
        raise UsageError(f"[tool.pytools.packages] must have a table for each package, in {file}")
    for name, values in packages.items():
        table = PackageTable(file, f"tool.pytools.packages.{name}", values)
        if tables.setdefault(str(canonicalize_name(name)), table) is not table:
            raise UsageError(f"{file} has two tables for the package {name}. Join them.")
    return tables


def package_settings(
    settings: Settings,
    tables: list[PackageTable],
    environment: Mapping[str, str],
    flags: Flags,
    catalog: Catalog,
) -> Settings:
    """Lay a package's tables over the project's settings, and variables and options over those."""
    for table in tables:
        for key in sorted(table.values.keys() - {*_LISTS, "downloads"}):
            given = (key, table.values[key], table.place_of(key))
            if key in ROW_AXES:
                settings = laid_over_rows(with_setting(settings, *given), key, catalog)
            else:
                settings = with_override(settings, *given)
    settings = with_overrides(settings, environment, flags)
    for table in tables:
        for key in table.values.keys() & _LISTS:
            field = key.replace("-", "_")
            own = getattr(
                with_setting(settings, key, table.values[key], table.place_of(key)), field
            )
            own = [str(table.file.parent / path) for path in own] if key == "patches" else own
            both: Any = (*getattr(settings, field), *own)
            settings = replace(settings, **{field: both})
        settings = replace(settings, downloads=settings.downloads | _downloads(table))
    return settings


def _with_dotted_names(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the entries. TOML takes an unquoted rocm7.2 for the table 2 in the table rocm7."""
    for key, value in values.items():
        if isinstance(value, dict) and value and all(map(str.isdigit, value)):
            yield from ((f"{key}.{minor}", table) for minor, table in value.items())
        else:
            yield key, value


def _downloads(table: PackageTable) -> dict[str, Location]:
    entries, place = table.values.get("downloads", {}), table.place_of("downloads")
    if not isinstance(entries, dict):
        raise UsageError(f"{place} must be a table, whose keys are addresses")
    found = {}
    for address, fields in entries.items():
        try:
            found[address] = _download(address, fields, table.file.parent)
        except (ValueError, UsageError) as error:
            raise UsageError(without_credentials(f"{address} of {place}: {error}")) from error
    return found


def _download(address: str, fields: object, folder: Path) -> Location:
    if not re.fullmatch(r"https?://[^/\s]+(/\S*)?", address):
        raise ValueError("that is no http or https address. Put the whole address in quotes.")
    if not (isinstance(fields, dict) and all(isinstance(each, str) for each in fields.values())):
        raise ValueError('it needs a table of strings, such as {} or { commit = "v1.0" }.')
    for key in fields.keys() - DOWNLOAD_KEYS.keys():
        raise unknown("key", key, DOWNLOAD_KEYS)
    if len(fields.keys() - {"from"}) > 1 or {"from", "package"} <= fields.keys():
        raise ValueError("it takes one of sha256, commit and package, and `from` with no package.")
    mirror = fields.get("from", "")
    if mirror and ":" not in mirror:
        mirror = (folder / mirror).resolve().as_uri()
    if "package" in fields:
        return _package(fields["package"].strip())
    if "commit" in fields:
        if not re.fullmatch(r"\w[\w./+-]*", fields["commit"].strip()):
            raise ValueError(
                "`commit` must be the commit, tag or branch that the build checks out."
            )
        return Location(GIT, address, fields["commit"].strip(), mirror=mirror)
    hashes = (fields["sha256"].strip().lower(),) if "sha256" in fields else ()
    if not all(re.fullmatch("[0-9a-f]{64}", each) for each in hashes):
        raise ValueError("`sha256` must have 64 hexadecimal digits.")
    return Location(URL, address, hashes=hashes, mirror=mirror)


def _package(text: str) -> Location:
    if text.startswith("debian:"):
        return Location.parse(text)
    try:
        return Location.of_release(Requirement(text))
    except InvalidRequirement:
        raise ValueError("`package` must be like fmt==11.0.2 or debian:trixie/fmtlib.") from None
