"""Run a program in the build sandbox, where it finds neither the host's files nor a network."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from gpuwheel.actions.replay.unit import ROOT
from gpuwheel.common.errors import BuildError

_SYSTEM = {
    "/bin": "system/bin",
    "/usr/bin": "system/bin",
    "/lib64": "inputs/rootfs/glibc",
    "/usr/lib64": "inputs/rootfs/lib",
}
# Without namespaces, this at least stops the programs that heed a proxy.
_DEAD_PROXY = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), "http://127.0.0.1:9")


@dataclass(frozen=True)
class Sandbox:
    #: The sandbox's folder on the host. Its `inputs` holds only links and folders.
    folder: Path
    #: bubblewrap, unless it does not work here.
    bwrap: Path | None
    host_folders: Sequence[str]

    @classmethod
    def probe(
        cls, folder: Path, host_folders: Sequence[str], needs_full_sandbox: bool
    ) -> "Sandbox":
        """Use bubblewrap if it works here, and otherwise the host if that is allowed."""
        full = cls(folder, (folder / "inputs/rootfs/bin/bwrap").resolve(), host_folders)
        code, output = full.run([f"{ROOT}/inputs/rootfs/bin/true"], {}, ".")
        if code and needs_full_sandbox:
            raise BuildError(
                f"the project's own build cannot start its sandbox: {output.strip()}\n"
                "  Allow user namespaces on this host. Or, to build on the host's files and "
                "network and cache nothing of it, add `-- --define=gpuwheel_sandbox=any`."
            )
        return cls(folder, None, host_folders) if code else full

    @property
    def root(self) -> str:
        """The sandbox's folder, as its programs see it."""
        return ROOT if self.bwrap else str(self.folder)

    def filled(self, value: Any) -> Any:
        """Return a copy of JSON data with the root in place of each `{root}`."""
        return json.loads(json.dumps(value).replace("{root}", json.dumps(self.root)[1:-1]))

    def run(
        self, command: list[str], variables: dict[str, str], folder: str, live: TextIO | None = None
    ) -> tuple[int, str]:
        """Run in a folder below the root. Return the exit code, and the output that `live` got."""
        lines = []
        with subprocess.Popen(
            [*self._bwrap_command(folder), *command] if self.bwrap else command,
            cwd=self.folder / folder,
            env=variables if self.bwrap else _DEAD_PROXY | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                lines.append(line)
                if live:
                    print(line, end="", file=live, flush=True)
        return process.returncode, "".join(lines)

    def _bwrap_command(self, folder: str) -> list[str]:
        command = [str(self.bwrap), "--unshare-all", "--die-with-parent", "--hostname", "gpuwheel"]
        command += ["--proc", "/proc", "--dev", "/dev", "--bind", str(self.folder / "tmp"), "/tmp"]
        command += ["--bind", str(self.folder), ROOT, "--tmpfs", f"{ROOT}/inputs"]
        for path in sorted((self.folder / "inputs").iterdir()):
            command += ["--ro-bind", os.path.realpath(path), f"{ROOT}/inputs/{path.name}"]
        for host_folder in self.host_folders:
            command += ["--ro-bind", host_folder, host_folder]
        for link, target in _SYSTEM.items():
            command += ["--symlink", f"{ROOT}/{target}", link]
        command += ["--ro-bind", str(self.folder / "system/etc"), "/etc"]
        return [*command, "--chdir", f"{ROOT}/{folder}", "--"]
