"""The finishing step: from an assembled wheel to the wheel that is shipped."""

import hashlib
import json
import os
import re
import zipfile
from itertools import chain
from pathlib import Path

from gpuwheel.actions.wheel import sbom
from gpuwheel.actions.wheel.archive import (
    PAYLOAD,
    executable_bits,
    wheel_file,
    with_stem,
    write_wheel,
)
from gpuwheel.actions.wheel.audit import check_binaries, check_platform, platform_tags
from gpuwheel.actions.wheel.binaries import binary_members
from gpuwheel.actions.wheel.core_metadata import parse_metadata
from gpuwheel.actions.wheel.metadata import read_metadata
from gpuwheel.actions.wheel.request import FinishRequest
from gpuwheel.common.errors import UsageError
from gpuwheel.common.records import read_record
from gpuwheel.common.safe_archives import open_zip


def main(request_file: str) -> None:
    finish(read_record(FinishRequest, request_file))


def finish(request: FinishRequest) -> None:
    assembled = Path(request.assembled)
    open_zip(assembled).close()  # Make no wheel that `pytools verify` would refuse to open.
    python_tag, abi_tag = assembled.name.split("-")[-3:-1]
    check_platform(assembled, request.platform)
    build = ""
    if request.from_source:
        build, python_tag, abi_tag = _own_tags(assembled)
        request = request if any(binary_members(assembled, request.platform)) else request.as_pure()
    metadata = read_metadata(request)
    binaries, archs = check_binaries(
        assembled, request, python_tag, abi_tag, metadata.requires_python
    )
    pure = not binaries
    platforms = ["any"] if pure else platform_tags(assembled, request)
    if pure:
        abi_tag = "none"

    stem = f"{metadata.name}-{metadata.version}"
    name = "-".join(filter(None, [stem, build, python_tag, abi_tag, ".".join(platforms)])) + ".whl"
    pythons = python_tag.split(".")
    tags = [f"{python}-{abi_tag}-{platform}" for python in pythons for platform in platforms]
    bundled = _bundled(assembled, binaries, request)
    sbom_file = sbom.make_sbom(
        metadata.name, str(metadata.version), request.provenance, bundled, pure
    )
    dist_info = metadata.files | {"WHEEL": wheel_file(tags, pure, build), sbom.PATH: sbom_file}
    _write(assembled, Path(request.folder, name), dist_info, keeps_modes=request.from_source)

    cell = {"config": request.config, "python": request.python, "torch": request.only_torch}
    symbols = [os.path.relpath(folder, Path(request.report).parent) for folder in request.symbols]
    facts = {"archs": archs, "platform": None if pure else request.platform, "symbols": symbols}
    built_torch = request.own_torch.requirement if request.own_torch else None
    report = {"file": name, "target": request.target, "built_torch": built_torch, **cell, **facts}
    Path(request.report).write_text(json.dumps(report), encoding="utf-8")


def _bundled(assembled: Path, binaries: list[str], request: FinishRequest) -> dict[str, str]:
    """Return the sha256 of each binary that was not compiled for the wheel."""
    names = [
        name
        for name in sorted(binaries)
        if name not in request.extensions
        and (not request.from_source or name.partition("/")[0].endswith(".libs"))
    ]
    with zipfile.ZipFile(assembled) as archive:
        return {name: hashlib.sha256(archive.read(name)).hexdigest() for name in names}


def _own_tags(assembled: Path) -> tuple[str, str, str]:
    """Return the build tag (or ""), Python tag and ABI tag that the backend gave the wheel."""
    with zipfile.ZipFile(assembled) as archive:
        data = archive.read(f"{PAYLOAD}.dist-info/WHEEL")
    build = str(parse_metadata(data).get("Build", "")).strip()
    if not re.fullmatch(r"(\d[\w.+]*)?", build, re.ASCII):
        raise UsageError(
            f"the project gives its wheel the build tag '{build}', which no file name can hold. "
            "Start it with a digit, and use only letters, digits, '.' and '_'."
        )
    tags = re.findall(r"^Tag: *([\w.]+)-(\w+)-", data.decode(), re.MULTILINE)
    return build, ".".join(sorted({python for python, _ in tags})), tags[0][1]


def _write(assembled: Path, output: Path, dist_info: dict[str, bytes], keeps_modes: bool) -> None:
    old, stem = ("-".join(path.name.split("-")[:2]) for path in (assembled, output))
    with zipfile.ZipFile(assembled) as archive:
        names = [n for n in archive.namelist() if not n.split("/")[0].endswith(".dist-info")]
        if not names:
            raise UsageError(
                "the wheel would be empty. Give gpu_wheel some `deps`, or setup() its `packages`."
            )
        members = chain(
            ((with_stem(name, old, stem), archive.read(name)) for name in sorted(names)),
            ((f"{stem}.dist-info/{name}", data) for name, data in sorted(dist_info.items())),
        )
        bits = {with_stem(name, old, stem): bit for name, bit in executable_bits(archive).items()}
        write_wheel(output, members, compress=True, executable=bits if keeps_modes else None)
