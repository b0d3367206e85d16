"""Read a project: find what its build requires, and whether our rules can compile for it."""

import hashlib
import io
import re
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

from gpuwheel.safe_archives import open_zip
from gpuwheel.source import libraries, requirements
from gpuwheel.source.backend import Backend, Call, Needs, built_wheel
from gpuwheel.source.device_check import check_declared
from gpuwheel.source.extensions import Translator, Unsupported
from gpuwheel.source.guest.record import PLACEHOLDER
from gpuwheel.source.machine import Machine
from gpuwheel.source.reading import Reading
from gpuwheel.source.request import Request
from gpuwheel.source.tree import EPOCH
from gpuwheel.wheel.core_metadata import parse_metadata
from gpuwheel.wheel.project_table import Requirements, check_installable


def read(machine: Machine, request: Request) -> None:
    torch = request.torch["version"] if request.torch else None
    reading = Reading(request.config, request.python, torch)
    Path(request.wheel).touch()
    files: dict[str, bytes] = {}
    backend = Backend(machine, request)
    try:
        if request.conda and "conda" not in request.mounted:
            reading = replace(reading, missing_conda=request.conda)
        else:
            backend.check_requirements()
            reading = replace(reading, libraries=libraries.mentioned_in(backend.project))
            reading, files = _read_extensions(machine, backend, request, reading)
    except Needs as needs:
        missing = [text for text in needs.missing if not requirements.is_torch(text)]
        reading = replace(reading, missing=missing, wants_torch=missing != needs.missing)
    except Unsupported as objection:
        reading = replace(reading, objection=str(objection))
    replace(reading, requires=backend.requires).write(Path(request.reading))
    with tarfile.open(request.native_files, "w") as tar:
        for name, data in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


def _read_extensions(
    machine: Machine, backend: Backend, request: Request, reading: Reading
) -> tuple[Reading, dict[str, bytes]]:
    if not backend.is_setuptools:
        raise Unsupported(f"its backend is {backend.name}")
    call = backend.build_wheel(record=True)
    if call.objection:
        raise Unsupported(call.objection)
    if call.failed and call.extensions:
        raise Unsupported("its build fails without the compiled extensions")
    wheel = built_wheel(machine, backend.checked(call))
    if call.extensions:
        _check_installable(wheel, reading)
    elif not wheel.name.endswith("-any.whl"):
        raise Unsupported("it makes a platform's wheel with no extension")
    places = _placeholders(wheel, call, backend.project)
    translator = Translator(machine, request)
    extensions = [translator.translate(each, places[each["module"]]) for each in call.extensions]
    check_declared(backend, request, call, wheel, extensions)
    shutil.copyfile(wheel, request.wheel)

    files, generated = {}, []
    for name, path in translator.files.items():
        files[name] = path.read_bytes() if path.is_file() else b""
        if path.is_file() and path.stat().st_mtime != EPOCH:
            generated.append(name)
    return replace(
        reading,
        extensions=sorted(extensions, key=lambda extension: extension.module),
        files={name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())},
        generated=sorted(generated),
        warnings=sorted({*translator.warnings, *machine.warnings}),
    ), files


def _check_installable(wheel: Path, reading: Reading) -> None:
    """The finishing step does so too, but after all the compiles."""
    with open_zip(wheel) as archive:
        (name,) = filter(re.compile(r"[^/]+\.dist-info/METADATA").fullmatch, archive.namelist())
        metadata = parse_metadata(archive.read(name))
    check_installable(Requirements.of(metadata), reading.python, reading.torch)


def _placeholders(wheel: Path, call: Call, project: Path) -> dict[str, str]:
    """Module -> its file's name. Each must be in its place, just as it was written."""
    expected = {PLACEHOLDER + record["module"].encode(): record for record in call.extensions}
    if len(expected) != len(call.extensions):
        raise Unsupported("it has two extensions of one name")
    places = {}
    with open_zip(wheel) as archive:
        for name in archive.namelist():
            data = archive.read(name)
            folder, _, file_name = name.rpartition("/")
            if data in expected:
                module = expected[data]["module"]
                if folder.replace("/", ".") != module.rpartition(".")[0]:
                    raise Unsupported(f"it moves {module} after compiling")
                places[module] = file_name
            elif data.startswith(b"\x7fELF") and not _is_source(file_name, data, project):
                raise Unsupported(f"it compiles {name} by itself")
    for record in call.extensions:
        if record["module"] not in places:
            raise Unsupported(f"it changes {record['module']} after compiling")
    return places


def _is_source(name: str, data: bytes, project: Path) -> bool:
    return any(
        path.name == name and path.stat().st_mtime == EPOCH and path.read_bytes() == data
        for path in project.rglob("*")
        if path.is_file()
    )
