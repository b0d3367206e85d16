"""Refuse a build that an accelerator's config has left with no device code."""

import io
from pathlib import Path

from elftools.elf.elffile import ELFFile

from gpuwheel.safe_archives import open_zip
from gpuwheel.source.backend import Backend, Call
from gpuwheel.source.request import Request
from gpuwheel.wheel.device_code import architectures
from gpuwheel.wheel.linking import is_host_binary

_DEVICE_SOURCES = (".cu", ".hip")


def check_built(backend: Backend, request: Request, call: Call, wheel: Path) -> None:
    if not request.archs:
        return
    with open_zip(wheel) as archive:
        binaries = list(filter(is_host_binary, map(archive.read, archive.namelist())))
    if any(architectures(ELFFile(io.BytesIO(binary))) for binary in binaries):
        return
    if binaries or _left_kernels_out(backend.project, wheel):
        _refuse(backend, request, call)


def _left_kernels_out(project: Path, wheel: Path) -> bool:
    """Whether a pure wheel is so by accident. Some ship their kernels, to compile on first use."""
    setup = project / "setup.py"
    if not setup.is_file() or b"ext_modules" not in setup.read_bytes():
        return False
    with open_zip(wheel) as archive:
        shipped = any(name.endswith(_DEVICE_SOURCES) for name in archive.namelist())
    return not shipped and any(path.suffix in _DEVICE_SOURCES for path in project.rglob("*"))


def _refuse(backend: Backend, request: Request, call: Call) -> None:
    raise backend.error(
        "comes out with no device code",
        call,
        f"A wheel labelled {request.config} must have some. If the project has a switch for it, "
        "set that with --env NAME=VALUE. Otherwise build for cpu.",
    )
