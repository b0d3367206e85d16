"""A wheel's metadata, from the [project] table of pyproject.toml or from the wheel itself."""

import re
import shutil
import tempfile
import zipfile
from dataclasses import dataclass, replace
from email.message import Message
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version
from pyproject_metadata import License, StandardMetadata

from gpuwheel.actions.wheel import core_metadata
from gpuwheel.actions.wheel.core_metadata import check_installable, parse_metadata, wheel_name
from gpuwheel.actions.wheel.entry_points import entry_points_file
from gpuwheel.actions.wheel.project_table import read_project
from gpuwheel.actions.wheel.request import FinishRequest
from gpuwheel.common.errors import UsageError

_LICENCE_NAME = re.compile(r"(LICEN[CS]E|COPYING|NOTICE|AUTHORS)[^/]*")


@dataclass(frozen=True)
class Metadata:
    #: As in the wheel's file name.
    name: str
    version: Version
    #: Path below `.dist-info` -> contents.
    files: dict[str, bytes]

    @property
    def requires_python(self) -> SpecifierSet:
        return core_metadata.required_python(parse_metadata(self.files["METADATA"]))


def read_metadata(request: FinishRequest) -> Metadata:
    pyproject = request.pyproject
    metadata = _from_project(Path(pyproject), request) if pyproject else _from_wheel(request)
    if request.stable_torch and request.torch:
        fields = parse_metadata(metadata.files["METADATA"])
        if pin := core_metadata.pin_to_one_torch(fields, request.torch):
            raise UsageError(
                f"{metadata.name} is built for torch's stable ABI, and requires {pin}.\n"
                "  Take that requirement out of the project. The wheel gets one for its floor."
            )
    return metadata


def _from_wheel(request: FinishRequest) -> Metadata:
    with zipfile.ZipFile(request.assembled) as archive:
        paths = {name: name.partition("/") for name in archive.namelist()}
        files = {
            rest: archive.read(name)
            for name, (top, _, rest) in paths.items()
            if top.endswith(".dist-info") and rest != "RECORD"
        }
    fields = parse_metadata(files["METADATA"])
    cell = (request.python, request.torch_version) if request.from_source else (None, None)
    check_installable(fields, *cell)
    try:
        version = request.whole_version(Version(request.version or fields["Version"]))
    except InvalidVersion as error:
        raise UsageError(f"{error}. Give `version` one that PEP 440 allows.") from error
    fields.replace_header("Version", str(version))
    _check_torch_name(fields, request)
    for requirement in _runtime_requirements(request):
        fields["Requires-Dist"] = str(requirement)
    files["METADATA"] = fields.as_string().encode()
    return Metadata(wheel_name(fields["Name"]), version, files)


def _from_project(pyproject: Path, request: FinishRequest) -> Metadata:
    version_file = Path(request.version_file) if request.version_file else None
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, source in request.metadata_files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        project = read_project(pyproject, request.version, version_file, folder)
        assert project.version is not None
        project.version = request.whole_version(project.version)
        project.dependencies += _runtime_requirements(request)
        if project.readme:  # After a byte-order mark, a first heading would show as plain text.
            text = project.readme.text.removeprefix("\ufeff")
            project.readme = replace(project.readme, text=text)
        licences = _licence_files(project, folder)
        # The older `license = {...}` table cannot stand beside License-File fields.
        if licences and not isinstance(project.license, License):
            project.license_files = licences
        files = {f"licenses/{path.as_posix()}": (folder / path).read_bytes() for path in licences}
        files["METADATA"] = bytes(project.as_rfc822())
    fields = parse_metadata(files["METADATA"])
    check_installable(fields, request.python, request.torch_version)
    _check_torch_name(fields, request)
    if entry_points := entry_points_file(project):
        files["entry_points.txt"] = entry_points.encode()
    return Metadata(wheel_name(project.name), project.version, files)


def _check_torch_name(fields: Message, request: FinishRequest) -> None:
    """Refuse a wheel that would have PyPI's torch installed over a renamed one."""
    name = request.own_torch.name if request.own_torch else "torch"
    if name != "torch" and core_metadata.requires_torch(fields):
        raise UsageError(
            f"{fields['Name']} requires torch, and is built against {name}, which has the same "
            "files.\n  Take that requirement out of the project, or let the torch keep its name."
        )


def _runtime_requirements(request: FinishRequest) -> list[Requirement]:
    requirements = [Requirement(text) for text in request.requires]
    if request.own_torch:
        requirements.append(Requirement(request.own_torch.requirement))
    elif request.torch and request.stable_torch:
        requirements.append(Requirement(f"torch>={request.stable_torch['oldest']}"))
    elif request.torch:
        major, minor = Version(request.torch).release[:2]
        requirements.append(Requirement(f"torch=={major}.{minor}.*"))
    return requirements


def _licence_files(project: StandardMetadata, folder: Path) -> list[Path]:
    """Return the licences that [project] names, or else the usual names, as setuptools does."""
    if project.license_files is not None:
        return sorted(project.license_files)
    names = {path.name for path in folder.iterdir() if path.is_file()}
    files = {Path(name) for name in names if _LICENCE_NAME.fullmatch(name)}
    if named := getattr(project.license, "file", None):
        files.add(named.relative_to(folder))
    return sorted(files)
