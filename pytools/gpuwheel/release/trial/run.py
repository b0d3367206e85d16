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

from gpuwheel.release.trial.clean_environment import (
    CleanEnvironment,
    InstallError,
    clean_environment,
)
from gpuwheel.release.trial.disk_space import make_room_for_next_test
from gpuwheel.release.trial.imports import loading_statements
from gpuwheel.sdk.network import Report
from gpuwheel.sdk.store import Store
from gpuwheel.sdk.table import Config
from gpuwheel.wheel.binaries import matches

PASSED, FAILED, NOT_TESTED = "passed", "failed", "not-tested"


@dataclass(frozen=True)
class Tests:
    project: Path
    command: str
    requires: tuple[str, ...]
    #: Paths in the project.
    sources: tuple[str, ...]


@dataclass(frozen=True)
class Trial:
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
class Verdict:
    status: str
    detail: str


def run_trial(trial: Trial, tests: Tests, store: Store, is_last: bool) -> Verdict:
    """What the project's command and any failed step print goes to stderr."""
    if obstacle := _obstacle(trial):
        return Verdict(NOT_TESTED, obstacle)
    try:
        with clean_environment(store.fetch(f"python-{trial.python}"), store.network) as environment:
            _install(trial, tests, environment)
            verdict = _load_and_test(trial, tests, environment, store.report)
            if not is_last:
                make_room_for_next_test(environment, store.report)
            return verdict
    except InstallError as error:
        store.report(str(error))
        return Verdict(FAILED, "it cannot be installed")


def _obstacle(trial: Trial) -> str | None:
    if trial.torch and trial.config.torch_from_cuda:
        return f"it needs a torch for {trial.config.name}, and the config has no `torch-index`"
    usable = {"any", *platform_tags()}
    for wheel in trial.wheels:
        platforms = {tag.platform for tag in parse_wheel_filename(wheel.name)[3]}
        if not platforms & usable:
            return f"this machine's glibc is too old for {max(platforms)}"
    return None


def _install(trial: Trial, tests: Tests, environment: CleanEnvironment) -> None:
    config, wheels = trial.config, list(map(_requirement, trial.wheels))
    constraints = list(map(_requirement, trial.siblings))
    constraints += [f"torch=={trial.torch}"] if trial.torch else []
    indexes = [config.torch_index] if trial.torch and config.torch_index else []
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
    trial: Trial, tests: Tests, environment: CleanEnvironment, report: Report
) -> Verdict:
    statements = [
        statement
        for wheel in trial.wheels
        for statement in loading_statements(wheel, with_libraries=wheel in trial.built)
    ]
    if not (statements or tests.command):
        return Verdict(NOT_TESTED, "it has nothing to import, and no `test-command` is set")
    return _load(trial, statements, environment, report) or _run_command(trial, tests, environment)


def _load(
    trial: Trial, statements: list[str], environment: CleanEnvironment, report: Report
) -> Verdict | None:
    first = "import torch; " if trial.torch else ""
    for statement in statements:
        done = environment.run([environment.python, "-c", first + statement], subprocess.PIPE)
        if not done.returncode:
            continue
        for library in re.findall(r"(\S+): cannot open shared object file", done.stdout):
            # One that is installed is not the machine's to give.
            is_installed = any(environment.folder.rglob(glob.escape(Path(library).name)))
            if matches(library, trial.config.system_libraries) and not is_installed:
                return Verdict(NOT_TESTED, f"this machine has no {library}")
        report(done.stdout.rstrip())
        return Verdict(FAILED, f"`{statement}` {_ended(done.returncode)}")
    return None


def _run_command(trial: Trial, tests: Tests, environment: CleanEnvironment) -> Verdict:
    if not tests.command:
        return Verdict(PASSED, "it imports; no `test-command` is set")
    for name in tests.sources:
        source, copy = tests.project / name, environment.work / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, copy, dirs_exist_ok=True)
        else:
            shutil.copy(source, copy)
    values = {"project": str(tests.project), "config": trial.config.name}
    command = re.sub(r"\{(project|config)\}", lambda m: shlex.quote(values[m[1]]), tests.command)
    if code := environment.run(["/bin/sh", "-c", command], sys.stderr.fileno()).returncode:
        return Verdict(FAILED, f"the test command {_ended(code)}")
    return Verdict(PASSED, "")


def _ended(code: int) -> str:
    return f"was killed by signal {-code}" if code < 0 else f"exited {code}"
