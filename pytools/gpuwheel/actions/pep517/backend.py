"""Drive a project's PEP 517 backend on the build environment."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpuwheel.actions.pep517 import installer, requirements
from gpuwheel.actions.pep517.downloads import missed_downloads, through_proxy
from gpuwheel.actions.pep517.emulation import with_emulator
from gpuwheel.actions.pep517.environment import BuildEnvironment
from gpuwheel.actions.pep517.excerpt import excerpt
from gpuwheel.actions.pep517.hints import Diagnosis, diagnose
from gpuwheel.actions.pep517.interpreter import site_packages
from gpuwheel.actions.pep517.needs import (
    MissingRequirements,
    NeedsWholeTorch,
    check_conda,
    has_taken_rocm_for_cuda,
)
from gpuwheel.actions.pep517.overlay import write
from gpuwheel.actions.pep517.request import BuildRequest
from gpuwheel.actions.pep517.system import injected_code, own_python
from gpuwheel.actions.pep517.torch_package import unanswered_question
from gpuwheel.actions.pep517.tree import copy_project
from gpuwheel.actions.replay.session import SessionLog, SessionSettings
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.files import read_toml
from gpuwheel.common.patches import apply_patch
from gpuwheel.common.platforms import suffix_for
from gpuwheel.common.records import read_record

_LEGACY = "setuptools.build_meta:__legacy__"


@dataclass(frozen=True)
class HookResult:
    """The outcome of a hook. injected/hooks.py writes the value and what was missing."""

    failed: bool
    output: str
    value: Any = None
    missing_module: str | None = None
    missed_torch: bool = False
    log: SessionLog = field(default_factory=SessionLog)


class Backend:
    def __init__(self, environment: BuildEnvironment, request: BuildRequest) -> None:
        self._environment, self._request = environment, request
        #: All that are known so far, but for those that gpuwheel supplies.
        self.requires: list[str] = []
        self._fresh_copy()
        pyproject = self.project / "pyproject.toml"
        self._table = read_toml(pyproject).get("build-system", {}) if pyproject.is_file() else {}
        self.name: str = self._table.get("build-backend", _LEGACY)

    @property
    def is_setuptools(self) -> bool:
        return self.name.startswith("setuptools.build_meta")

    def check_requirements(self) -> None:
        folder, request = self._environment.folder, self._request
        texts = [*self._table.get("requires", []), *request.build_requires]
        texts += ["setuptools", "wheel"] if self.is_setuptools else []
        texts += requirements.of_torch(folder / "inputs/torch") if request.torch else []
        texts += requirements.of_wheels(folder / "wheels")
        if self._runs_cmake() and not (folder / "conda/bin/cmake").exists():
            texts.append("cmake")
        self._require(texts)
        self._require(self.checked(self.call("get_requires_for_build_wheel")).value)
        # That ran any setup.py, whose second run must not find the files of its first.
        if (self.project / "setup.py").exists():
            self._fresh_copy()

    def _runs_cmake(self) -> bool:
        """Return whether setup.py runs CMake, or a helper of it does, beside a CMakeLists.txt."""
        scripts = list(self.project.glob("setup.py"))
        if scripts and (self.project / "CMakeLists.txt").is_file():
            scripts += [
                path for depth in range(3) for path in self.project.glob("*/" * depth + "*.py")
            ]
        files = filter(Path.is_file, scripts)
        return any(re.search(rb"""["']cmake["' ]""", file.read_bytes()) for file in files)

    def build_wheel(self, rules: SessionSettings) -> HookResult:
        """Build the wheel, with a session that answers the compilers under these settings."""
        sandbox, request = self._environment.sandbox, self._request
        places = {
            "root": sandbox.root,
            "python": request.python,
            "compiler_inputs": request.compiler_inputs,
            "host_folders": request.host_folders,
        }
        write(sandbox.folder / "session.json", json.dumps({"places": places, "rules": vars(rules)}))
        server = [*own_python(sandbox, "replay.server"), f"{sandbox.root}/session.json"]
        call = self.call("build_wheel", f"{sandbox.root}/out", through=server)
        log = sandbox.folder / "log.json"
        if not log.exists():
            raise self.error("was stopped", call, "")
        return replace(call, log=read_record(SessionLog, log))

    def call(self, hook: str, *arguments: str, through: Sequence[str] = ()) -> HookResult:
        sandbox = self._environment.sandbox
        folder, root = sandbox.folder, sandbox.root
        call = {
            "arguments": arguments,
            "backend": self.name,
            "backend_path": self._table.get("backend-path", []),
            "hook": hook,
            "result": f"{root}/result.json",
        }
        write(folder / "call.json", json.dumps(call))
        write(folder / "injected/start.py", injected_code(sandbox, "pep517.injected.hooks"))
        result = folder / "result.json"
        result.unlink(missing_ok=True)
        command = [
            f"{root}/{path}" for path in ("venv/bin/python", "injected/start.py", "call.json")
        ]
        with _live_output(self._request.live_output) as live:
            place, variables = str(self.project.relative_to(folder)), self._environment.variables
            command = [*through_proxy(sandbox), *through, *with_emulator(sandbox, command)]
            code, output = sandbox.run(command, variables, place, live)
        if question := unanswered_question(sandbox):
            raise NeedsWholeTorch(question)
        fields = json.loads(result.read_text(encoding="utf-8")) if result.exists() else {}
        # A package that the project does not declare is installed once its import has failed.
        needed = requirements.requirement_for(fields.get("missing_module"))
        if needed and needed not in self.requires:
            self._require([needed])
            if needed in self.requires:
                self._fresh_copy()
                return self.call(hook, *arguments, through=through)
        if code:
            check_conda(output, self._request)
        if code and has_taken_rocm_for_cuda(output, self._request, variables):
            del variables["FORCE_CUDA"]
            self._fresh_copy()
            return self.call(hook, *arguments, through=through)
        return HookResult("value" not in fields or bool(code), output, **fields)

    def check_imports(self, call: HookResult) -> None:
        """Ask for torch if the project has looked for it, even in a `try`."""
        if call.missed_torch:
            self._require(["torch"])

    def checked(self, call: HookResult) -> HookResult:
        self.check_imports(call)
        if call.failed:
            raise self.error("failed", call, self.diagnosis(call).hint)
        return call

    def diagnosis(self, call: HookResult) -> Diagnosis:
        missed = missed_downloads(self._environment.sandbox)
        return diagnose(call.output, self.project, self._request.package, missed)

    def error(self, what: str, call: HookResult, hint: str) -> BuildError:
        request = self._request
        shown = excerpt(call.output, self._environment.sandbox.root)
        return BuildError(
            f"the project's own build {what}, for {request.config} and Python {request.python}"
            f"{suffix_for(request.platform)}. It printed:\n"
            + "".join(f"  | {line}\n" for line in shown)
            + f"  {hint}".rstrip()
        )

    def _require(self, texts: list[str]) -> None:
        folder, request = self._environment.folder, self._request
        wanted = requirements.applying(texts, request.python, request.platform)
        incomplete = installer.install(self._environment.sandbox, request, wanted)
        installed = requirements.versions_in(site_packages(folder))
        supplied = {"torch", *requirements.versions_in(*(folder / "wheels").glob("*"))}
        for text in requirements.unmet(wanted, installed):
            if (name := _name(text)) in supplied and name in installed:
                other = "List another version." if request.package else "Change its `deps`."
                raise UsageError(
                    f"the project's build requires {text}, and gets {name} {installed[name]}. "
                    f"{'Choose another with --torch.' if name == 'torch' else other}"
                )
        new = [text for text in wanted if _name(text) not in supplied]
        self.requires = list(dict.fromkeys(self.requires + new))
        if missing := requirements.unmet(wanted, installed) or incomplete:
            raise MissingRequirements(missing)

    def _fresh_copy(self) -> None:
        folder = self._environment.folder
        for name in ("project", "blobs"):
            shutil.rmtree(folder / name, ignore_errors=True)
        (folder / "socket").unlink(missing_ok=True)
        self.project = copy_project(self._request.srcs, folder / "project", self._patch)

    def _patch(self, project: Path) -> None:
        program = self._environment.folder / "inputs/rootfs/bin/patch"
        for patch in self._request.patches:
            apply_patch(patch, project, program, "the project")


def _live_output(pipe: str) -> AbstractContextManager[TextIO | None]:
    """Open the pipe for live output, or use stderr where the pipe does not exist."""
    # A remote worker has no pipe, so there Bazel shows the output only when the action ends.
    if pipe and os.path.exists(pipe):
        return open(pipe, "w", encoding="utf-8")
    return nullcontext(sys.stderr if pipe else None)


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)
