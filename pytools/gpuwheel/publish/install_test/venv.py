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

from gpuwheel.bazel.remote import SECRET_VARIABLES
from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.errors import FetchError
from gpuwheel.common.files import link_or_copy
from gpuwheel.common.paths import scratch_dir
from gpuwheel.fetch.network import Network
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
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def python(self) -> Path:
        return self.folder / "bin/python"

    def install(
        self, arguments: Sequence[str], constraints: Sequence[str] = (), indexes: Sequence[str] = ()
    ) -> None:
        (self.folder / "constraints.txt").write_text("\n".join(constraints), encoding="utf-8")
        command = ["pip", "install", f"--python={self.python}", "--constraint=constraints.txt"]
        _check(run_uv([*command, *arguments], self.folder, self.network, indexes))

    def run(self, command: Sequence[str | Path], output: int) -> "subprocess.CompletedProcess[str]":
        """Run a command in the environment. `output` is a file descriptor, or subprocess.PIPE."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN_VARIABLES)}
        path = f"{self.python.parent}:{os.environ.get('PATH', os.defpath)}"
        own = {"PATH": path, "PWD": str(self.work), "VIRTUAL_ENV": str(self.folder)}
        return subprocess.run(
            command,
            cwd=self.work,
            env=self.variables | inherited | own,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )


@contextmanager
def clean_environment(interpreter: Path, network: Network) -> Iterator[CleanEnvironment]:
    """Yield a new virtual environment, on the Python in the SDK folder `interpreter`."""
    # The work folder is not in the cache, which may lie inside the project.
    with scratch_dir() as scratch, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        # A copy, since Python writes bytecode beside its modules, and an SDK must never change.
        shutil.copytree(interpreter, scratch / "python", symlinks=True, copy_function=link_or_copy)
        _check(run_uv(["venv", "--python=python/bin/python3", "environment"], scratch, network))
        yield CleanEnvironment(scratch / "environment", Path(work), network)


def _check(done: "subprocess.CompletedProcess[str]") -> None:
    message = without_credentials(done.stderr).strip()
    if done.returncode and re.search(_NETWORK_TROUBLE, " ".join(message.split())):
        raise FetchError(
            f"cannot download what the wheel's test requires:\n{message}\n"
            "  Check the network and `mirrors.pypi`. To test offline, first test once online."
        )
    if done.returncode:
        raise InstallError(message)
