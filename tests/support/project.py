"""A project in a scratch folder, and the real `pytools` to run on it."""

import fcntl
import json
import os
import pty
import shutil
import struct
import subprocess
import sys
import termios
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gpuwheel.project.existing.source import home_of
from support.sdks import ROOT
from support.wheels import Wheel

PYTOOLS = (sys.executable, "-c", "from gpuwheel.cli.main import main; main()")


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def wheels(self):
        return [Wheel(self.folder / entry["path"], entry) for entry in self.json["wheels"]]

    @property
    def verdicts(self):
        return [(each["status"], each["detail"]) for each in self.json["tests"]]

    def wheel(self, **cell):
        (found,) = [wheel for wheel in self.wheels if cell.items() <= wheel.entry.items()]
        return found


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.command = PYTOOLS
        self.environment = {}

    def write(self, files, package=""):
        for name, text in files.items():
            path = self.folder / package / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")

    def run(self, *arguments, expect=0, env=None):
        done = subprocess.run(
            [*map(str, self.command), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.environment | (env or {}),
            capture_output=True,
            errors="replace",  # Bazel prints file names in Latin-1
        )
        expected = expect if isinstance(expect, tuple) else [expect]
        assert done.returncode in expected, f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        assert 'File "' + str(ROOT / "pytools/gpuwheel") not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr, self.folder)

    def on_a_terminal(self, *arguments, columns=80):
        """Returns each row as the texts that it held in turn, of which the last one stays."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        env = os.environ | self.environment | {"TERM": "xterm"}
        command, written = [*self.command, *arguments], b""
        with subprocess.Popen(
            command, cwd=self.folder, env=env, stdout=theirs, stderr=theirs
        ) as run:
            os.close(theirs)
            with suppress(OSError):  # how a terminal says that it has been closed
                while block := os.read(ours, 4096):
                    written += block
        os.close(ours)
        assert run.returncode == 0, written.decode()
        return [row.split("\r\x1b[K") for row in written.decode().split("\r\n")]

    def start(self, *arguments, env=None):
        """A build in the background, whose output is read with `communicate`."""
        return subprocess.Popen(
            [*map(str, self.command), "build", "--json", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"PYTOOLS_PYTHON": "3.11"} | self.environment | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )

    def finish(self, process):
        stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == 0, stdout + stderr
        return Result(process.returncode, stdout, stderr, self.folder)

    def build(self, *arguments, command="build", **options):
        """Builds for Python 3.11 unless told otherwise, whatever runs the tests."""
        env = {"PYTOOLS_PYTHON": "3.11"} | options.pop("env", {})
        return self.run(command, "--json", *arguments, env=env, **options)

    def test(self, *arguments, **options):
        return self.build(*arguments, command="test", **options)


class Projects:
    """Makes projects that share a new disk cache, and stops their Bazel servers when closed."""

    def __init__(self, tmp_path_factory):
        self._folders = tmp_path_factory
        # A count of compiles must not depend on which test files ran before.
        self._disk_cache = tmp_path_factory.mktemp("disk-cache")
        self._made = []
        self._existing = []

    def example(self, name, folder_name="project"):
        folder = self._folders.mktemp(name) / folder_name
        shutil.copytree(ROOT / "examples" / name, folder, ignore=_NOT_SOURCES)
        return self._adopt(folder)

    def empty(self, folder_name=""):
        folder = self._folders.mktemp("project") / folder_name
        folder.mkdir(exist_ok=True)
        shutil.copy(ROOT / "examples/softmax/MODULE.bazel", folder)
        return self._adopt(folder)

    def checkout(self):
        """A copy of gpuwheel itself, run through its own tools/pytools."""
        project = Project(copy_checkout(self._folders.mktemp("checkout") / "gpuwheel"))
        project.command = (project.folder / "tools/pytools",)
        return self._adopt(project.folder, project)

    def wheelhouse(self):
        """A folder with no Bazel file, in which lists of packages are built."""
        return self.existing(workspace="wheelhouse/workspace")

    def existing(self, sdist=None, workspace="workspace", subfolder=""):
        """A folder with no Bazel file, which holds just a copy of the sdist if there is one."""
        project = Project(self._folders.mktemp("existing") / "project")
        project.folder.mkdir()
        project.path = Path(shutil.copy(sdist, project.folder)) if sdist else project.folder
        project.path /= subfolder
        workspace = home_of(project.path) / workspace
        workspace.mkdir(parents=True)
        shutil.copy(ROOT / "examples/softmax/MODULE.bazel", workspace)
        project.workspace = self._adopt(workspace)
        self._existing.append(project)
        return project

    def adopt(self, project):
        """After `pytools init` has given it rules."""
        return self._adopt(project.folder, project)

    def _adopt(self, folder, project=None):
        with (folder / ".bazelrc").open("a") as bazelrc:
            bazelrc.write(f"build --disk_cache='{self._disk_cache}'\n")
        self._made.append(project or Project(folder))
        return self._made[-1]

    def close(self):
        for project in self._made:
            (project.folder / "pyproject.toml").unlink(missing_ok=True)  # it may be broken
            project.run("bazel", "clean", "--expunge")
            shutil.rmtree(project.folder)
        for project in self._existing:
            shutil.rmtree(home_of(project.path))
            shutil.rmtree(project.folder, ignore_errors=True)
        shutil.rmtree(self._disk_cache)


_NOT_SOURCES = shutil.ignore_patterns(
    ".git", ".venv", ".*_cache", "__pycache__", "*.egg-info", "bazel-*", "build", "dist"
)


def copy_checkout(destination):
    return shutil.copytree(ROOT, destination, ignore=_NOT_SOURCES)
