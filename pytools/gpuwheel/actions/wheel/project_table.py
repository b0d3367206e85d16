"""Read and check the [project] table, before a build and again in the finishing step."""

import re
import warnings
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion
from pyproject_metadata import StandardMetadata
from pyproject_metadata.errors import ConfigurationError

from gpuwheel.actions.wheel.entry_points import check_scripts
from gpuwheel.common.errors import UsageError
from gpuwheel.common.files import read_toml, read_user_text

# Also `__version__: str = "1"`, and setuptools-scm's `__version__ = version = "1"`.
_ASSIGNMENT = re.compile(r"""^__version__\b[^"'\n]*=\s*["']([^"']+)["']""", re.MULTILINE)
_FIELDS_THAT_NAME_FILES = ("readme", "license", "license-files")


def read_project(
    pyproject: Path, version: str | None, version_file: Path | None, files: Path | None
) -> StandardMetadata:
    """Read and check the [project] table.

    `files` is the folder of the readme and licences. Without it, those fields are left out.
    """
    table = _with_version(pyproject, version, version_file)
    if files is None:
        table = {key: value for key, value in table.items() if key not in _FIELDS_THAT_NAME_FILES}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            project = StandardMetadata.from_pyproject(
                {"project": table}, files or ".", allow_extra_keys=False
            )
    except UnicodeDecodeError as error:
        raise UsageError(
            f"the readme or licence of {pyproject} is not UTF-8. Save it as UTF-8."
        ) from error
    except (ConfigurationError, InvalidVersion) as error:
        hint = ""
        if files and re.search("not found|must match at least one", str(error)):
            names = sorted(str(p.relative_to(files)) for p in files.rglob("*") if p.is_file())
            hint = (
                "\n  Add the file to gpu_wheel's `metadata_files`, and name it by its path from "
                "the pyproject's folder, or else from its repository's root.\n"
                f"  Given: {', '.join(names) or 'none'}"
            )
        raise UsageError(f"{pyproject}: {error}{hint}") from error
    check_scripts(project, pyproject)
    return project


def _with_version(
    pyproject: Path, version: str | None, version_file: Path | None
) -> dict[str, Any]:
    table = read_toml(pyproject).get("project")
    if not isinstance(table, dict):
        raise UsageError(f"{pyproject} has no [project] table. Add one, with the metadata.")
    dynamic = table.get("dynamic", [])
    if dynamic not in ([], ["version"]):
        raise UsageError(
            f"{pyproject} has `dynamic = {dynamic!r}`, and only the version can be dynamic: "
            '`dynamic = ["version"]`. Write any other values into [project].'
        )
    if ["version" in table, bool(version), bool(version_file)].count(True) != 1 or (
        ("version" in table) == bool(dynamic)
    ):
        raise UsageError(
            f"give the version once: as `version` in {pyproject}, or with "
            '`dynamic = ["version"]` there and one of `version` and `version_file` on gpu_wheel.'
        )
    version = _read_version(version_file) if version_file else version
    return table | ({"version": version, "dynamic": []} if version else {})


def _read_version(path: Path) -> str:
    text = read_user_text(path)
    assigned = _ASSIGNMENT.search(text)
    version = assigned[1] if assigned else text.strip()
    if "\n" in version or not version:
        raise UsageError(f'{path} must hold only the version, or `__version__ = "..."`.')
    return version
