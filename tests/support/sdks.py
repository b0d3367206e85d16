"""Locked tools for the tests. A missing one fails the test that needs it."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.fetch.downloads import download_path

ROOT = Path(__file__).resolve().parents[2]
BAZEL = "bazel-8.7.0"


def run(*command, **options):
    """Return stdout, or fail with all that the command printed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


@cache
def sdk(name, project=ROOT):
    return Path(run(sys.executable, "-m", "gpuwheel.fetch", name, cwd=project).strip())


def locked_hashes(entry):
    return {package.name: package.sha256 for package in Catalog.load(ROOT).sdk(entry).packages}


def archive(name, entry="sdists"):
    """The locked archive itself."""
    sdk(entry)
    (package,) = [p for p in Catalog.load(ROOT).sdk(entry).packages if p.name == name]
    return download_path(package)


def binutil(name):
    return sdk("gcc") / f"bin/x86_64-conda-linux-gnu-{name}"
