"""Try wheels as a user would: install them, load them, and run the project's tests."""

import glob
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.tags import platform_tags
from packaging.utils import parse_wheel_filename

from gpuwheel.actions.wheel.binaries import matches
from gpuwheel.catalog.config import Config
from gpuwheel.common.platforms import HOST
from gpuwheel.fetch.store import Store
from gpuwheel.publish.install_test.disk_space import make_room_for_next_test
from gpuwheel.publish.install_test.imports import loading_statements
from gpuwheel.publish.install_test.venv import CleanEnvironment, InstallError, clean_environment

PASSED, FAILED, NOT_TESTED = "passed", "failed", "not-tested"


@dataclass(frozen=True)
class InstallTestResult:
    status: str
    detail: str


@dataclass(frozen=True)
class InstallTest:
    store: Store
    #: The project's folder, and its `test-command`, `test-requires` and `test-sources`.
    project: Path
    command: str
    requires: Sequence[str]
    sources: Sequence[str]

    config: Config
    python: str
    platform: str
    torch: str | None
    #: Whether its wheels cannot be loaded beside that torch, which is PyPI's.
    needs_torch_index: bool
    #: One wheel, or those of a bundle.
    built: Sequence[Path] = ()
    prebuilt: Sequence[Path] = ()
    #: Others of the same build, which are installed if they are required.
    siblings: Sequence[Path] = ()
    #: Whether they are built against a torch that is among those.
    has_built_torch: bool = False

    @property
    def wheels(self) -> list[Path]:
        return [*self.built, *self.prebuilt]

    def run(self, is_last: bool) -> InstallTestResult:
        """Install, load and test wheels. The test command and any failed step print to stderr."""
        if reason := self._untestable_reason():
            return InstallTestResult(NOT_TESTED, reason)
        result = self._run(is_last)
        if self.platform == HOST or result.status == NOT_TESTED:
            return result
        return replace(
            result, detail="; ".join(filter(None, ["under the emulator", result.detail]))
        )

    def _run(self, is_last: bool) -> InstallTestResult:
        try:
            with clean_environment(self.store, self.python, self.platform) as environment:
                self._install(environment)
                result = self._load(environment) or self._run_command(environment)
                if not is_last:
                    make_room_for_next_test(environment, self.store.report)
                return result
        except InstallError as error:
            self.store.report(str(error))
            return InstallTestResult(FAILED, "it cannot be installed")

    def _untestable_reason(self) -> str | None:
        if self.needs_torch_index:
            return f"it needs a torch for {self.config.name}, and the config has no `torch-index`"
        usable = {"any", *platform_tags()}
        # The emulator brings its own glibc.
        for wheel in self.wheels if self.platform == HOST else ():
            platforms = {tag.platform for tag in parse_wheel_filename(wheel.name)[3]}
            if not platforms & usable:
                return f"this host's glibc is too old for {max(platforms)}"
        return None

    def _install(self, environment: CleanEnvironment) -> None:
        config, wheels = self.config, list(map(_requirement, self.wheels))
        constraints = list(map(_requirement, self.siblings))
        constraints += [f"torch=={self.torch}"] if self.torch else []
        indexes = [config.torch_index] if self.torch and config.torch_index else []
        environment.install([*wheels, *self.requires, *config.test_requires], constraints, indexes)
        if len(wheels) > 1:
            # Where a requirement has the same files, as triton has triton-xpu's, the bundle's win.
            environment.install(["--no-deps", "--reinstall", *wheels])
        for name, value in config.test_variables.items():
            environment.variables[name] = value.replace("{env}", str(environment.folder))

    def _load(self, environment: CleanEnvironment) -> InstallTestResult | None:
        """Load the wheels, and return the result if that ends the test."""
        statements = [
            statement
            for wheel in self.wheels
            for statement in loading_statements(wheel, wheel in self.built, self.platform)
        ]
        if not (statements or self.command):
            detail = "it has nothing to import, and no `test-command` is set"
            return InstallTestResult(NOT_TESTED, detail)
        first = "import torch; " if self.torch or self.has_built_torch else ""
        for statement in statements:
            done = environment.run([environment.python, "-c", first + statement], subprocess.PIPE)
            if not done.returncode:
                continue
            for library in re.findall(r"(\S+): cannot open shared object file", done.stdout):
                # One that is installed is not the host's to give.
                is_installed = any(environment.folder.rglob(glob.escape(Path(library).name)))
                if matches(library, self.config.system_libraries) and not is_installed:
                    return InstallTestResult(NOT_TESTED, f"this host has no {library}")
            self.store.report(done.stdout.rstrip())
            return InstallTestResult(FAILED, f"`{statement}` {_ended(done.returncode)}")
        return None

    def _run_command(self, environment: CleanEnvironment) -> InstallTestResult:
        if not self.command:
            return InstallTestResult(PASSED, "it imports; no `test-command` is set")
        for name in self.sources:
            source, copy = self.project / name, environment.work / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, copy, dirs_exist_ok=True)
            else:
                shutil.copy(source, copy)
        values = {"project": str(self.project), "config": self.config.name}
        command = re.sub(r"\{(project|config)\}", lambda m: shlex.quote(values[m[1]]), self.command)
        if code := environment.run(["/bin/sh", "-c", command], sys.stderr.fileno()).returncode:
            return InstallTestResult(FAILED, f"the test command {_ended(code)}")
        return InstallTestResult(PASSED, "")


def _requirement(wheel: Path) -> str:
    return f"{parse_wheel_filename(wheel.name)[0]} @ {wheel.absolute().as_uri()}"


def _ended(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited {code}"
