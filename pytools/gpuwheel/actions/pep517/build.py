"""Run a project's backend once: its whole build, or one round of recording and replaying it."""

import json
import re
import shutil
import sys
import tarfile
from dataclasses import asdict, replace
from email.message import Message
from pathlib import Path

from packaging.version import Version

from gpuwheel.actions.pep517 import requirements
from gpuwheel.actions.pep517.backend import Backend, HookResult
from gpuwheel.actions.pep517.device_check import NoDeviceCode, check_built
from gpuwheel.actions.pep517.environment import BuildEnvironment
from gpuwheel.actions.pep517.needs import MissingRequirements, NeedsConda, NeedsWholeTorch
from gpuwheel.actions.pep517.own_version import module_that_refuses_a_label
from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.pep517.round import Round
from gpuwheel.actions.pep517.system import scratch_beside
from gpuwheel.actions.pep517.torch_package import has_whole_torch
from gpuwheel.actions.pep517.tree import is_sdist
from gpuwheel.actions.pep517.variables import job_count
from gpuwheel.actions.replay.session import SessionSettings
from gpuwheel.actions.replay.torch_target import oldest_served
from gpuwheel.actions.wheel.core_metadata import check_installable, parse_metadata, pin_to_one_torch
from gpuwheel.common.errors import UsageError
from gpuwheel.common.records import read_record
from gpuwheel.common.safe_archives import open_zip
from gpuwheel.common.tarballs import add_member
from gpuwheel.common.words import listed


def main(request_file: str) -> None:
    request = read_record(BuildRequest, request_file)
    with scratch_beside(request.wheel) as folder:
        _build(BuildEnvironment.set_up(folder, request), request)


def _build(environment: BuildEnvironment, request: BuildRequest) -> None:
    """Run the backend and write the outputs. The wheel is empty unless this run made it."""
    Path(request.wheel).touch()
    backend = Backend(environment, request)
    torch = request.torch["version"] if request.torch else None
    result = Round(request.label, request.config, request.python, torch, request.platform)
    try:
        if request.conda and "conda" not in request.mounted:
            result = replace(result, missing_conda=request.conda)
        else:
            result = _run(environment, backend, request, result)
    except MissingRequirements as needs:
        missing = [text for text in needs.missing if not requirements.is_torch(text)]
        result = replace(result, missing=missing, wants_torch=missing != needs.missing)
    except NeedsConda as needs:
        result = replace(result, wants_conda=needs.specs)
    except NeedsWholeTorch as needs:
        result = replace(result, asks_whole_torch=needs.question)
    if request.mode == "build":
        result.check_ready()
        for warning in result.warnings + result.label_warnings:
            print(f"warning: {warning}", file=sys.stderr)
        return
    fields = asdict(replace(result, requires=backend.requires))
    Path(request.round).write_text(json.dumps(fields), encoding="utf-8")
    Path(request.compiles).write_bytes(b"." * len(result.log.compiled))
    with tarfile.open(request.blobs, "w") as tar:
        for path in sorted(environment.folder.glob("blobs/*")):
            add_member(tar, path.name, path.read_bytes())


def _run(
    environment: BuildEnvironment, backend: Backend, request: BuildRequest, result: Round
) -> Round:
    backend.check_requirements()
    # Only a setup.py imports packages that it has not declared.
    knows_requirements = request.mode == "inspect" and not backend.is_setuptools
    knows_torch = not request.torch or (
        has_whole_torch(environment.sandbox) and not request.stable_torch
    )
    if knows_requirements and knows_torch:
        return result
    earlier = [read_record(Round, path) for path in request.earlier]
    rules = SessionSettings(
        records=request.mode in ("record", "inspect"),
        seen=[name for each in earlier for name in each.log.deferred],
        objects=environment.objects,
        jobs=job_count(request),
        platform=request.platform,
        unit_flags=request.unit_flags,
        checks_includes=is_sdist(backend.project),
    )
    call = backend.build_wheel(rules)
    result = replace(result, stable_torch=_stable_torch_of(call, environment, result.torch))
    if knows_requirements:  # It has run only to show what it needs of torch.
        return result
    result = replace(result, log=call.log, warnings=environment.warnings)
    if (
        call.log.deferred
        and call.failed
        and not request.has_extensions
        and _may_recover(backend, call)
    ):
        backend.check_imports(call)
        return replace(result, is_not_pure=request.pure, is_cut_short=True)
    wheel = environment.folder / "out" / str(backend.checked(call).value)
    if request.pure and not wheel.name.endswith("-any.whl"):
        return replace(result, is_not_pure=True)
    if not request.pure:
        refusing = module_that_refuses_a_label(environment.sandbox, wheel)
        result = replace(result, refuses_a_label=refusing)
    if call.log.deferred:
        # The finishing step checks this too, but only after all the compiles.
        check_installable(_metadata_of(wheel), result.python, result.torch)
    else:
        _check_stable_torch(request, result)
        try:
            warnings = check_built(backend.project, wheel, request) + _failed_compile_warnings(call)
        except NoDeviceCode as refusal:
            raise backend.error("comes out with no device code", call, refusal.hint) from None
        result = replace(result, warnings=result.warnings + warnings)
    if request.has_extensions or not call.log.deferred:
        shutil.copyfile(wheel, request.wheel)
    return result


def _stable_torch_of(
    call: HookResult, environment: BuildEnvironment, torch: str | None
) -> str | None:
    """Return the oldest torch that the build serves, unless it is for just the one that it had."""
    oldest = oldest_served(call.log.torch_targets)
    # Only from 2.10 on do torch's headers hold a source to its target.
    if not (oldest and torch) or Version(torch).release < (2, 10):
        return None
    wheels = (environment.folder / "out").glob("*.whl")
    if any(pin_to_one_torch(_metadata_of(wheel), torch) for wheel in wheels if not call.failed):
        return None
    return oldest


def _check_stable_torch(request: BuildRequest, result: Round) -> None:
    """Refuse code that was compiled for a newer torch than the wheel would require."""
    oldest = request.stable_torch
    if not (oldest and result.torch and result.log.torch_targets):
        return
    target = oldest_served(result.log.torch_targets)
    built_for = min(Version(result.torch), Version(target or result.torch))
    if built_for.release[:2] > Version(oldest).release:
        raise UsageError(
            f"the wheel would require torch {oldest}, and is compiled for torch {built_for}.\n"
            f"  Build it with --torch={oldest}, or give each compile -DTORCH_TARGET_VERSION."
        )


def _may_recover(backend: Backend, call: HookResult) -> bool:
    """Return whether placeholders may have caused a failure, which the next round then lacks."""
    return call.log.linked_a_program or not backend.diagnosis(call).lacks_an_input


def _failed_compile_warnings(call: HookResult) -> list[str]:
    names = sorted(set(call.log.failed))
    return [f"{listed(names)} did not compile, and the project's build went on."] if names else []


def _metadata_of(wheel: Path) -> Message:
    with open_zip(wheel) as archive:
        (name,) = filter(re.compile(r"[^/]+\.dist-info/METADATA").fullmatch, archive.namelist())
        return parse_metadata(archive.read(name))
