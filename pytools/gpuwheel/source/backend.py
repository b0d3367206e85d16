"""Drive a project's PEP 517 backend on the build machine."""

import json
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gpuwheel.errors import BuildError, UsageError
from gpuwheel.files import read_toml
from gpuwheel.source import requirements
from gpuwheel.source.hints import hint_for
from gpuwheel.source.interpreter import site_packages
from gpuwheel.source.machine import Machine
from gpuwheel.source.request import Request
from gpuwheel.source.tree import copy_project

_LEGACY = "setuptools.build_meta:__legacy__"
_MOST_LINES = 150


@dataclass
class Needs(Exception):
    """The machine lacks build requirements, so the build cannot go on."""

    missing: list[str]


@dataclass(frozen=True)
class Call:
    """What came of a hook. guest/hooks.py writes all but the first two."""

    failed: bool
    output: str
    value: Any = None
    missing_module: str | None = None
    missed_torch: bool = False
    extensions: list[dict[str, Any]] = field(default_factory=list)
    objection: str = ""


class Backend:
    def __init__(self, machine: Machine, request: Request) -> None:
        self._machine, self._request = machine, request
        self.project = machine.folder / "project"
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
        folder, request = self._machine.folder, self._request
        texts = [*self._table.get("requires", []), *request.build_requires]
        texts += ["setuptools", "wheel"] if self.is_setuptools else []
        texts += requirements.of_torch(folder / "inputs/torch") if request.torch else []
        texts += requirements.of_wheels(folder / "wheels")
        if self._runs_cmake() and not (folder / "conda/bin/cmake").exists():
            texts.append("cmake")
        self._require(texts)
        self._require(self.checked(self.call("get_requires_for_build_wheel")).value)
        # That ran setup.py, whose second run must not find the files of its first.
        self._fresh_copy()

    def _runs_cmake(self) -> bool:
        """Beside a CMakeLists.txt, a helper of setup.py may be the one that does."""
        scripts = list(self.project.glob("setup.py"))
        if scripts and (self.project / "CMakeLists.txt").is_file():
            scripts += [
                path for depth in range(3) for path in self.project.glob("*/" * depth + "*.py")
            ]
        files = filter(Path.is_file, scripts)
        return any(re.search(rb"""["']cmake["' ]""", file.read_bytes()) for file in files)

    def build_wheel(self, record: bool) -> Call:
        return self.call("build_wheel", f"{self._machine.jail.root}/out", record=record)

    def call(self, hook: str, *arguments: str, record: bool = False) -> Call:
        folder, root = self._machine.folder, self._machine.jail.root
        call = {
            "arguments": arguments,
            "backend": self.name,
            "backend_path": self._table.get("backend-path", []),
            "hook": hook,
            "record": record,
            "result": f"{root}/result.json",
        }
        (folder / "call.json").write_text(json.dumps(call), encoding="utf-8")
        result = folder / "result.json"
        result.unlink(missing_ok=True)
        code, output = self._machine.run_guest("hooks", f"{root}/call.json")
        fields = json.loads(result.read_text(encoding="utf-8")) if result.exists() else {}
        return Call("value" not in fields or bool(code), output, **fields)

    def checked(self, call: Call) -> Call:
        if call.missed_torch:
            self._require(["torch"])
        if not call.failed:
            return call
        if requirement := requirements.requirement_for(call.missing_module):
            self._require([requirement])
        raise self.error("failed", call, hint_for(call.output))

    def error(self, what: str, call: Call, mend: str) -> BuildError:
        request = self._request
        root = self._machine.jail.root
        # Frames in setuptools and in the standard library would bury the project's own.
        foreign_frame = rf'^  File "{re.escape(root)}/(guest|inputs|venv)/.*\n(    .*\n)*'
        output = re.sub(foreign_frame, "", call.output, flags=re.MULTILINE)
        output = output.replace(f"{root}/project/", "").replace(
            'File "<string>"', 'File "setup.py"'
        )
        lines = [line[:2000] for line in output.splitlines()]
        shown = ["(its earlier lines are left out)"] * (len(lines) > _MOST_LINES) + lines[
            -_MOST_LINES:
        ]
        return BuildError(
            f"the project's own build {what}, for {request.config} and Python {request.python}. "
            "It printed:\n" + "".join(f"  | {line}\n" for line in shown) + f"  {mend}".rstrip()
        )

    def _require(self, texts: list[str]) -> None:
        folder, request = self._machine.folder, self._request
        wanted = requirements.applying(texts, request.python)
        installed = requirements.versions_in(site_packages(folder))
        supplied = {"torch", *requirements.versions_in(*(folder / "wheels").glob("*"))}
        for text in requirements.unmet(wanted, installed):
            if (name := _name(text)) in supplied and name in installed:
                raise UsageError(
                    f"the project's build requires {text}, and gets {name} {installed[name]}. "
                    f"{'Choose another with --torch.' if name == 'torch' else 'Change its `deps`.'}"
                )
        new = [text for text in wanted if _name(text) not in supplied]
        self.requires = list(dict.fromkeys(self.requires + new))
        if missing := requirements.unmet(wanted, installed):
            raise Needs(missing)

    def _fresh_copy(self) -> None:
        shutil.rmtree(self.project, ignore_errors=True)
        copy_project(self._request.srcs, self.project)


def built_wheel(machine: Machine, call: Call) -> Path:
    return machine.folder / "out" / str(call.value)


def _name(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)
