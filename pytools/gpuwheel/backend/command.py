"""Run `pytools` for a hook, and leave no Bazel behind that the project did not have."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuwheel.backend.options import Options
from gpuwheel.common.console import print_line
from gpuwheel.common.errors import UsageError
from gpuwheel.common.locks import locked_folder

# Take the current folder off the path, or a project's files could shadow our imports. `-I` would
# also drop PYTHONPATH, which is how older pips isolate a build.
_MAIN = (
    "import sys; sys.path = [p for p in sys.path if p]; from gpuwheel.cli.main import main; main()"
)


@dataclass(frozen=True)
class Pytools:
    options: Options

    def build(self, *arguments: str) -> list[dict[str, Any]]:
        """Run `pytools build --json`, and return its list of wheels."""
        answer = json.loads(self._run("build", "--json", *self.options.flags, *arguments))
        return list(answer["wheels"])

    def bazel(self, command: str, *arguments: str) -> bytes:
        quiet = ("--noshow_progress", "--ui_event_filters=-info")
        return self._run("bazel", command, *quiet, *arguments)

    def _run(self, *arguments: str) -> bytes:
        done = subprocess.run(
            [sys.executable, "-c", _MAIN, *arguments],
            cwd=self.options.folder,
            env=self.options.environment,
            stdout=subprocess.PIPE,
            check=False,
        )
        if done.returncode == UsageError.exit_code:
            print_line(
                "note: pip and build take a setting as `-C KEY=VALUE`, a wheel as `-C target=`."
            )
        if done.returncode:
            sys.exit(done.returncode)  # It has said why.
        return done.stdout


@contextmanager
def started(options: Options) -> Iterator[Pytools]:
    """Yield a runner, and then remove Bazel's output base unless the project had one before.

    Frontends unpack or clone into a new folder each time, and each would keep an output base.
    """
    pytools = Pytools(options)
    # Else one hook could delete another's outputs.
    with locked_folder(options.workspace):
        output_base = Path(os.fsdecode(pytools.bazel("info", "output_base").strip()))
        built_before = any(output_base.glob("execroot/*/bazel-out"))
        try:
            yield pytools
        finally:
            if not built_before:
                with suppress(SystemExit):  # The hook's own outcome matters more.
                    pytools.bazel("clean", "--expunge")
