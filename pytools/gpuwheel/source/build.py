"""Let a project's own backend build its wheel, compiles and all."""

import shutil
import sys
from pathlib import Path

from gpuwheel.errors import UsageError
from gpuwheel.source import requirements
from gpuwheel.source.backend import Backend, Needs, built_wheel
from gpuwheel.source.device_check import check_built
from gpuwheel.source.lacking import lacking, lacking_torch
from gpuwheel.source.machine import Machine
from gpuwheel.source.request import Request


def build(machine: Machine, request: Request) -> None:
    if request.conda and "conda" not in request.mounted:
        raise lacking(request.conda, request.label, request.python)
    backend = Backend(machine, request)
    try:
        backend.check_requirements()
        call = backend.checked(backend.build_wheel(record=False))
    except Needs as needs:
        if any(map(requirements.is_torch, needs.missing)):
            raise lacking_torch(request.label) from None
        raise lacking(needs.missing, request.label, request.python) from None
    wheel = built_wheel(machine, call)
    if request.pure and not wheel.name.endswith("-any.whl"):
        raise UsageError(
            f"{request.label} was built as a pure project, and gave {wheel.name}.\n"
            "  Remove its `pure`, or for a project with no BUILD file, set --way=general."
        )
    check_built(backend, request, call, wheel)
    shutil.copyfile(wheel, Path(request.wheel))
    for warning in machine.warnings:
        print(f"warning: {warning}", file=sys.stderr)
