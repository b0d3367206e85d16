"""A wheel's metadata, from the [project] table of pyproject.toml."""

import re
import shutil
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pyproject_metadata import StandardMetadata
from pyproject_metadata.errors import ConfigurationError

from gpuwheel.errors import UsageError
from gpuwheel.files import read_toml
from gpuwheel.wheel.request import Request
from gpuwheel.wheel.requires_python import check_python

_ASSIGNMENT = re.compile(r"""^__version__\s*(?::[^=\n]*)?=\s*["']([^"']+)["']""", re.MULTILINE)
_LICENCE_NAME = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|AUTHORS)[^/]*")


@dataclass(frozen=True)
class Metadata:
    #: As in the wheel's file name.
    name: str
    version: Version
    #: Path below `.dist-info` -> contents.
    files: dict[str, bytes]


def read_metadata(request: Request) -> Metadata:
    data = read_toml(Path(request.pyproject))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, source in request.metadata_files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        project = _parse(_with_version(data, request), folder, request)
        assert project.version is not None
        project.version = _with_local(project.version, request.local_version)
        project.dependencies += _runtime_requirements(project, request)
        files = {
            f"licenses/{path.as_posix()}": (folder / path).read_bytes()
            for path in _licence_files(project, folder)
        }
        files["METADATA"] = bytes(project.as_rfc822())
    if entry_points := _entry_points(project):
        files["entry_points.txt"] = entry_points.encode()
    return Metadata(project.canonical_name.replace("-", "_"), project.version, files)


def _with_version(data: dict[str, Any], request: Request) -> dict[str, Any]:
    project = data.get("project")
    if not isinstance(project, dict):
        raise UsageError(f"{request.pyproject} has no [project] table. Add one, with the metadata.")
    dynamic = project.get("dynamic", [])
    if others := [str(field) for field in dynamic if field != "version"]:
        raise UsageError(
            f"{request.pyproject} lists {', '.join(others)} as dynamic, and only the version can "
            "be. Write the values into [project]."
        )
    version = request.version
    if request.version_file:
        text = Path(request.version_file).read_text(encoding="utf-8-sig")
        assigned = _ASSIGNMENT.search(text)
        version = assigned[1] if assigned else text.strip()
        if "\n" in version or not version:
            raise UsageError(
                f'{request.version_file} must hold only the version, or `__version__ = "..."`.'
            )
    if bool(dynamic) != bool(version) or (request.version and request.version_file):
        raise UsageError(
            f"give the version once: as `version` in {request.pyproject}, or with "
            '`dynamic = ["version"]` there and one of `version` and `version_file` on gpu_wheel.'
        )
    return {"project": project | ({"version": version, "dynamic": []} if version else {})}


def _parse(data: dict[str, Any], folder: Path, request: Request) -> StandardMetadata:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            project = StandardMetadata.from_pyproject(data, folder, allow_extra_keys=False)
    except (ConfigurationError, InvalidVersion) as error:
        about_file = re.search("not found|must match at least one", str(error))
        hint = (
            "\n  If the file exists, add it to gpu_wheel's `metadata_files`." if about_file else ""
        )
        raise UsageError(f"{request.pyproject}: {error}{hint}") from error
    if request.python and project.requires_python:
        check_python(str(project.requires_python), request.python, request.pyproject)
    return project


def _with_local(version: Version, local: str) -> Version:
    parts = ".".join(filter(None, [version.local, local]))
    try:
        return Version(f"{version.public}+{parts}") if parts else version
    except InvalidVersion as error:
        raise UsageError(
            f"'{local}' cannot be a local version. Use only letters, digits and dots in "
            "`local-version`."
        ) from error


def _runtime_requirements(project: StandardMetadata, request: Request) -> list[Requirement]:
    requirements = [Requirement(text) for text in request.requires]
    if request.torch:
        for own in project.dependencies:
            about_torch = canonicalize_name(own.name) == "torch" and not own.marker
            if about_torch and request.torch not in own.specifier:
                raise UsageError(
                    f"{request.pyproject} requires {own}, so a wheel for torch {request.torch} "
                    "could not be installed. Change --torch, or the requirement."
                )
        major, minor = Version(request.torch).release[:2]
        requirements.append(Requirement(f"torch=={major}.{minor}.*"))
    return requirements


def _licence_files(project: StandardMetadata, folder: Path) -> list[Path]:
    """Those that [project] names, or else those with the usual names, as setuptools does."""
    if project.license_files is not None:
        # They come in the order in which the file system lists them.
        project.license_files.sort()
        return project.license_files
    names = {path.name for path in folder.iterdir() if path.is_file()}
    files = {Path(name) for name in names if _LICENCE_NAME.fullmatch(name)}
    if named := getattr(project.license, "file", None):
        files.add(named.relative_to(folder))
    return sorted(files)


def _entry_points(project: StandardMetadata) -> str:
    groups = {"console_scripts": project.scripts, "gui_scripts": project.gui_scripts}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in (groups | project.entrypoints).items()
        if entries
    )
