"""Try wheels as a user would: install them, load them, and run the project's tests."""

import glob
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from packaging.tags import platform_tags
from packaging.utils import parse_wheel_filename

from gpuwheel.actions.wheel.binaries import matches
from gpuwheel.catalog.table import Config
from gpuwheel.common.console import Report
from gpuwheel.fetch.store import Store
from gpuwheel.publish.install_test.clean_environment import (
    CleanEnvironment,
    InstallError,
    clean_environment,
)
from gpuwheel.publish.install_test.disk_space import make_room_for_next_test
from gpuwheel.publish.install_test.imports import loading_statements

PASSED, FAILED, NOT_TESTED = "passed", "failed", "not-tested"


@dataclass(frozen=True)
class ProjectTests:
    project: Path
    command: str
    requires: tuple[str, ...]
    #: Paths in the project.
    sources: tuple[str, ...]


@dataclass(frozen=True)
class InstallTest:
    config: Config
    python: str
    torch: str | None
    #: One wheel, or those of a bundle.
    built: list[Path]
    prebuilt: list[Path]
    #: Others of the same build, which are installed if they are required.
    siblings: list[Path]

    @property
    def wheels(self) -> list[Path]:
        return self.built + self.prebuilt


@dataclass(frozen=True)
class InstallTestResult:
    status: str
    detail: str


def run_install_test(
    install_test: InstallTest, tests: ProjectTests, store: Store, is_last: bool
) -> InstallTestResult:
    """Install, load and test wheels. The test command and any failed step print to stderr."""
    if reason := _untestable_reason(install_test):
        return InstallTestResult(NOT_TESTED, reason)
    try:
        with clean_environment(
            store.fetch(f"python-{install_test.python}"), store.network
        ) as environment:
            _install(install_test, tests, environment)
            result = _load_and_test(install_test, tests, environment, store.report)
            if not is_last:
                make_room_for_next_test(environment, store.report)
            return result
    except InstallError as error:
        store.report(str(error))
        return InstallTestResult(FAILED, "it cannot be installed")


def _untestable_reason(install_test: InstallTest) -> str | None:
    if install_test.torch and install_test.config.torch_from_cuda:
        return (
            f"it needs a torch for {install_test.config.name}, and the config has no `torch-index`"
        )
    usable = {"any", *platform_tags()}
    for wheel in install_test.wheels:
        platforms = {tag.platform for tag in parse_wheel_filename(wheel.name)[3]}
        if not platforms & usable:
            return f"this host's glibc is too old for {max(platforms)}"
    return None


def _install(install_test: InstallTest, tests: ProjectTests, environment: CleanEnvironment) -> None:
    config, wheels = install_test.config, list(map(_requirement, install_test.wheels))
    constraints = list(map(_requirement, install_test.siblings))
    constraints += [f"torch=={install_test.torch}"] if install_test.torch else []
    indexes = [config.torch_index] if install_test.torch and config.torch_index else []
    environment.install([*wheels, *tests.requires, *config.test_requires], constraints, indexes)
    if len(wheels) > 1:
        # Where a requirement has the same files, as triton has triton-xpu's, the bundle's win.
        environment.install(["--no-deps", "--reinstall", *wheels])
    folder = str(environment.folder)
    environment.variables = {
        k: v.replace("{env}", folder) for k, v in config.test_variables.items()
    }


def _requirement(wheel: Path) -> str:
    return f"{parse_wheel_filename(wheel.name)[0]} @ {wheel.absolute().as_uri()}"


def _load_and_test(
    install_test: InstallTest, tests: ProjectTests, environment: CleanEnvironment, report: Report
) -> InstallTestResult:
    statements = [
        statement
        for wheel in install_test.wheels
        for statement in loading_statements(wheel, with_libraries=wheel in install_test.built)
    ]
    if not (statements or tests.command):
        return InstallTestResult(
            NOT_TESTED, "it has nothing to import, and no `test-command` is set"
        )
    return _load(install_test, statements, environment, report) or _run_command(
        install_test, tests, environment
    )


def _load(
    install_test: InstallTest, statements: list[str], environment: CleanEnvironment, report: Report
) -> InstallTestResult | None:
    first = "import torch; " if install_test.torch else ""
    for statement in statements:
        done = environment.run([environment.python, "-c", first + statement], subprocess.PIPE)
        if not done.returncode:
            continue
        for library in re.findall(r"(\S+): cannot open shared object file", done.stdout):
            # One that is installed is not the host's to give.
            is_installed = any(environment.folder.rglob(glob.escape(Path(library).name)))
            if matches(library, install_test.config.system_libraries) and not is_installed:
                return InstallTestResult(NOT_TESTED, f"this host has no {library}")
        report(done.stdout.rstrip())
        return InstallTestResult(FAILED, f"`{statement}` {_ended(done.returncode)}")
    return None


def _run_command(
    install_test: InstallTest, tests: ProjectTests, environment: CleanEnvironment
) -> InstallTestResult:
    if not tests.command:
        return InstallTestResult(PASSED, "it imports; no `test-command` is set")
    for name in tests.sources:
        source, copy = tests.project / name, environment.work / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, copy, dirs_exist_ok=True)
        else:
            shutil.copy(source, copy)
    values = {"project": str(tests.project), "config": install_test.config.name}
    command = re.sub(r"\{(project|config)\}", lambda m: shlex.quote(values[m[1]]), tests.command)
    if code := environment.run(["/bin/sh", "-c", command], sys.stderr.fileno()).returncode:
        return InstallTestResult(FAILED, f"the test command {_ended(code)}")
    return InstallTestResult(PASSED, "")


def _ended(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited {code}"
