"""Run one recorded compile, in a sandbox that has only the unit's files, at their own paths."""

import json
import os
import shutil
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from gpuwheel.actions.compile.depfile import listing_only, read_depfile, take_depfile
from gpuwheel.actions.compile.host_fault import is_host_fault
from gpuwheel.actions.compile.lean.failure import needs_full_headers
from gpuwheel.actions.compile.python_api import macros_of, named_api
from gpuwheel.actions.pep517.layout import SandboxLayout
from gpuwheel.actions.pep517.overlay import open_folder, overlay, write
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.pep517.system import scratch_beside, set_up_system
from gpuwheel.actions.replay import unit as units
from gpuwheel.actions.replay.file_lists import Blobs
from gpuwheel.actions.replay.places import wrapper
from gpuwheel.actions.replay.unit import ROOT, CompileResult, Unit
from gpuwheel.common.errors import BuildError
from gpuwheel.common.records import read_record

# The text of each of Python's headers, where a compile must do without them.
_TRAP = "gpuwheel/needs-the-headers-of-its-own-python"


@dataclass(frozen=True)
class CompileRequest(SandboxLayout):
    """From rules/recorded.bzl."""

    unit: str
    #: The folder that has the unit's files and their lists, each under its sha256.
    blobs: str
    #: The output. Beside it are its `CompileResult`, a byte for each compile, and the lean
    #: compile's errors if only torch's full headers compiled.
    object: str
    #: The object of the unit's attempt, if it has one.
    attempt: str | None
    #: For an attempt: the Python whose headers are the input `shared-python`.
    shared_python: str
    #: The index of torch's headers, unless the full ones are to be used.
    torch_index: str | None

    def blob(self, digest: str) -> bytes:
        with open(f"{self.blobs}/{digest}", "rb") as stream:
            return stream.read()


def compile_recorded(request_file: str, *_for_the_log: str) -> None:
    """Compile a unit, or reuse its attempt's object, and write the result.

    An error in the source does not fail the action, since the project may go on without the object.
    """
    request = read_record(CompileRequest, request_file)
    unit, output = read_record(Unit, request.unit), Path(request.object)
    output.touch()
    output.with_suffix(".fallback").touch()
    result, compiles = _reuse(request, unit), 0
    if not result:
        with scratch_beside(request.object) as folder:
            result, compiles = _compile(set_up_system(folder, request), unit, request)
        if result.serves or not unit.is_attempt:
            sys.stderr.write(result.messages.replace(f"{ROOT}/project/", ""))
    output.with_suffix(".json").write_text(json.dumps(asdict(result)), encoding="utf-8")
    output.with_suffix(".compiled").write_bytes(b"." * compiles)


def _reuse(request: CompileRequest, unit: Unit) -> CompileResult | None:
    if not request.attempt:
        return None
    result = read_record(CompileResult, Path(request.attempt).with_suffix(".json"))
    if result.serves not in (units.EVERY_PYTHON, unit.python):
        return None
    shutil.copyfile(request.attempt, request.object)
    return result


def _compile(sandbox: Sandbox, unit: Unit, request: CompileRequest) -> tuple[CompileResult, int]:
    """Return the result, and the number of compiles that it took."""
    files = unit.files(request.blob)
    _add_folders(sandbox, unit)
    _add_files(sandbox, files, request.blob)
    arguments = unit.arguments
    if unit.python == units.NO_PYTHON:
        # This takes a moment, and the compile might come to the trap only near its end.
        if unit.compiler != "nvcc" and _TRAP in _list_files(sandbox, unit, arguments)[1]:
            return CompileResult("", "", []), 0
    elif unit.python == units.SHARED_PYTHON:
        # Only so can the dead code that Python's headers leave be removed.
        flags = ["-ffunction-sections", "-fdata-sections"]
        arguments = arguments + [f"-Xcompiler={f}" if unit.compiler == "nvcc" else f for f in flags]
    made, depfile = _on_host(sandbox, unit.output), sandbox.folder / "unit.d"
    before = _entries(sandbox, unit) | {made}
    arguments = [*arguments, "-MD", "-MF", f"{ROOT}/{depfile.name}"]
    code, messages = _run_lean_first(sandbox, unit, arguments, request)
    if is_host_fault(code, messages):
        # The host's fault must not be cached as the source's.
        raise BuildError(f"the compiler of {unit.name} was stopped:\n{messages}")
    has_listed = depfile.exists() or unit.source.endswith(".s")  # Plain assembly has none.
    if code or not has_listed or _entries(sandbox, unit) != before:
        return CompileResult("", messages, []), int(_TRAP not in messages)
    shutil.copyfile(made, request.object)
    listed = read_depfile(depfile.read_bytes()) if depfile.exists() else []
    read = {
        os.path.normpath(os.path.join(unit.folder, p.replace(sandbox.root, ROOT))) for p in listed
    }
    locked = [p for p in sorted(read - files.keys()) if not p.startswith(units.PYTHON_HEADERS)]
    return CompileResult(_served_pythons(sandbox, unit, request, read), messages, locked), 1


def _run_lean_first(
    sandbox: Sandbox, unit: Unit, arguments: list[str], request: CompileRequest
) -> tuple[int, str]:
    """Compile with lean torch headers, and with the full ones if that fails."""
    if not request.torch_index:
        return _run(sandbox, unit, arguments)
    from gpuwheel.actions.pep517.lean_torch import lean_torch

    code, messages, listed = _list_files(sandbox, unit, arguments)
    if not code:
        files = unit.files(request.blob)
        with lean_torch(sandbox, unit, files, listed, request.torch_index) as is_lean:
            code, messages = _run(sandbox, unit, arguments)
        if not (is_lean and needs_full_headers(code, messages)):
            return code, messages
    errors = messages.encode()
    code, messages = _run(sandbox, unit, arguments)
    Path(request.object).with_suffix(".fallback").write_bytes(b"" if code else errors)
    return code, messages


def _list_files(sandbox: Sandbox, unit: Unit, arguments: list[str]) -> tuple[int, str, list[str]]:
    """Run only the preprocessor. Return its exit code, its messages and the files that it read."""
    code, messages = _run(sandbox, unit, listing_only(arguments, f"{ROOT}/listing.d"))
    return code, messages, take_depfile(f"{sandbox.folder}/listing.d")


def _served_pythons(sandbox: Sandbox, unit: Unit, request: CompileRequest, read: set[str]) -> str:
    if unit.python != units.SHARED_PYTHON:
        return units.EVERY_PYTHON
    # The recording has seen only its own Python's macros, and this one may have others.
    macros = macros_of(
        str(_on_host(sandbox, p)) for p in read if p.startswith(units.PYTHON_HEADERS)
    )
    if any(named_api(text, macros) for text in unit.own_texts(request.blob)):
        return request.shared_python
    from gpuwheel.actions.compile import sharing  # slow to import

    (linker,) = (sandbox.folder / "inputs/gcc/bin").glob("*-gnu-ld")
    checked = sharing.ObjectFile(unit.source, request.object, str(linker).removesuffix("ld"))
    return request.shared_python if sharing.remove_python(checked) else units.EVERY_PYTHON


def _add_folders(sandbox: Sandbox, unit: Unit) -> None:
    headers = _on_host(sandbox, units.PYTHON_HEADERS)
    shared = sandbox.folder / "inputs/shared-python/python"
    if unit.python == units.SHARED_PYTHON:
        overlay(shared, headers)
    elif unit.python == units.NO_PYTHON:
        for path in shared.rglob("*.h"):
            write(headers / path.relative_to(shared), f"#include <{_TRAP}>\n")
    if unit.uses_torch:
        overlay(sandbox.folder / "torch", _on_host(sandbox, units.SITE_PACKAGES) / "torch")
    for folder in unit.folders:
        if not (path := _on_host(sandbox, folder)).is_dir():
            open_folder(path)


def _add_files(sandbox: Sandbox, files: dict[str, str], blobs: Blobs) -> None:
    by_folder: dict[str, dict[str, str]] = {}
    for path, digest in files.items():
        folder, _, name = path.rpartition("/")
        by_folder.setdefault(folder, {})[name] = digest
    for folder, digests in by_folder.items():
        place = _on_host(sandbox, folder)
        open_folder(place)
        for name in digests.keys() & os.listdir(place):
            (place / name).unlink()
        for name, digest in digests.items():
            with open(f"{place}/{name}", "wb") as stream:
                stream.write(blobs(digest))
            os.utime(stream.name, (units.EPOCH, units.EPOCH))


def _run(sandbox: Sandbox, unit: Unit, arguments: list[str]) -> tuple[int, str]:
    root = sandbox.root
    variables = {"HOME": f"{root}/home", "TMPDIR": f"{root}/tmp"}
    variables["PATH"] = ":".join(f"{root}/{name}" for name in ("bin", "toolkit/bin", "system/bin"))
    variables |= {name: text.replace(ROOT, root) for name, text in unit.variables.items()}
    command = [wrapper(root, unit.compiler), *(word.replace(ROOT, root) for word in arguments)]
    code, messages = sandbox.run(command, variables, os.path.relpath(unit.folder, ROOT))
    return code, messages.replace(root, ROOT)


def _entries(sandbox: Sandbox, unit: Unit) -> set[Path]:
    """Return what lies where a compiler would put any further output."""
    folders = (unit.folder, os.path.dirname(unit.output))
    return {entry for folder in folders for entry in _on_host(sandbox, folder).iterdir()}


def _on_host(sandbox: Sandbox, path: str) -> Path:
    return sandbox.folder / os.path.relpath(path, ROOT)
