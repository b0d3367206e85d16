"""A virtual environment on a locked interpreter, with nothing of this host's Pythons."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gpuwheel.actions import emulator
from gpuwheel.bazel.remote import SECRET_VARIABLES
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.files import link_or_copy
from gpuwheel.common.paths import scratch_dir
from gpuwheel.common.platforms import HOST, on_platform
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.store import Store
from gpuwheel.fetch.uv import run_uv

_FOREIGN_VARIABLES = ("PYTHON", "CONDA_", "VIRTUAL_ENV", *SECRET_VARIABLES)
_NETWORK_TROUBLE = r"network was disabled|Network connectivity is disabled|Failed to fetch"


class InstallError(Exception):
    """uv could not install something. The message is uv's."""


@dataclass
class CleanEnvironment:
    folder: Path
    #: The empty folder in which its commands start.
    work: Path
    network: Network
    #: The variables under which its Python can start, if that is another platform's.
    emulation: dict[str, str]
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    def install(
        self, arguments: Sequence[str], constraints: Sequence[str] = (), indexes: Sequence[str] = ()
    ) -> None:
        (self.folder / "constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
        command = ["pip", "install", f"--python={self.python}", "--constraint=constraints.txt"]
        _check(run_uv([*command, *arguments], self.folder, self.network, indexes, self.emulation))

    def run(self, command: Sequence[str | Path], output: int) -> "subprocess.CompletedProcess[str]":
        """Run a command in the environment. `output` is a file descriptor, or subprocess.PIPE."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN_VARIABLES)}
        path = f"{self.python.parent}:{os.environ.get('PATH', os.defpath)}"
        own = {"PATH": path, "PWD": str(self.work), "VIRTUAL_ENV": str(self.folder)}
        return subprocess.run(
            # Only a process that has started under those variables heeds them.
            ["/bin/sh", "-c", 'exec "$@"', "sh", *command] if self.emulation else command,
            cwd=self.work,
            env=self.variables | inherited | own | self.emulation,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )


@contextmanager
def clean_environment(store: Store, python: str, platform: str) -> Iterator[CleanEnvironment]:
    """Yield a new virtual environment, on a locked Python."""
    interpreter, network = store.fetch(on_platform(f"python-{python}", platform)), store.network
    # The work folder is not in the cache, which may lie inside the project.
    with (
        scratch_dir() as scratch,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work,
        _emulation(store, platform) as emulation,
    ):
        # A copy, since Python writes bytecode beside its modules, and an SDK must never change.
        shutil.copytree(interpreter, scratch / "python", symlinks=True, copy_function=link_or_copy)
        command = ["venv", "--python=python/bin/python3", "environment"]
        _check(run_uv(command, scratch, network, variables=emulation))
        yield CleanEnvironment(scratch / "environment", Path(work), network, emulation)


@contextmanager
def _emulation(store: Store, platform: str) -> Iterator[dict[str, str]]:
    if platform == HOST:
        yield {}
        return
    sdks = store.fetch("emulator"), store.fetch(on_platform("system", platform))
    # Not in the cache, whose path may have a space, at which the loader would split it.
    with tempfile.TemporaryDirectory() as folder:
        emulator.lay_out(Path(folder).resolve(), *sdks)
        yield emulator.variables(folder)


def _check(done: "subprocess.CompletedProcess[str]") -> None:
    message = without_credentials(done.stderr).strip()
    if done.returncode and re.search(_NETWORK_TROUBLE, " ".join(message.split())):
        raise FetchError(
            f"cannot download what the wheel's test requires:\n{message}\n"
            "  Check the network and `mirrors.pypi`. To test offline, first test once online."
        )
    if done.returncode:
        raise InstallError(message)
