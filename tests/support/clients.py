"""A mirror with one small package for each client, and a script that makes the client fetch it."""

import json
import sys

from support.git import commit_all, git
from support.made_wheels import make_wheel

_SCRIPT = """
import os, sys
from pathlib import Path
from gpuwheel.catalog.lock import Package
from gpuwheel.fetch.network import Network
network, out = Network(dict(each.split("=", 1) for each in sys.argv[1:])), Path("out").absolute()
package = Package("conda", "widget", "1", "HEAD", "noarch/file", 0, "0" * 64)
code = 0
try:
    {}
except Exception as error:
    print(type(error).__name__, error, file=sys.stderr)
    code = 3
sys.stdout.flush()
os._exit(code)
"""
#: Client -> its ecosystem, its address on the mirror, and code that prints what it has got.
CLIENTS = {
    "conda-solve": (
        "conda",
        "conda-forge",
        "from gpuwheel.catalog import recipe; from gpuwheel.fetch import conda; "
        "print(*conda.resolve(recipe.Wants(conda=['widget']), network, Path('index').absolute()))",
    ),
    "conda-download": (
        "conda",
        "conda-forge",
        "from gpuwheel.fetch import conda; "
        "conda.download(package, out, network); print(out.read_text())",
    ),
    "pypi": (
        "pypi",
        "simple",
        "from gpuwheel.fetch import pypi; "
        "pypi.download(pypi.find_wheel('widget', '3.11', network), out, network); "
        "print(out.read_bytes())",
    ),
    "uv": (
        "pypi",
        "simple",
        "from gpuwheel.fetch.uv import run_uv; "
        "done = run_uv(['pip', 'install', '--python', sys.executable, '--target=site', 'widget'], "
        "Path(), network); assert not done.returncode, done.stderr; print(os.listdir('site'))",
    ),
    "url": (
        "url",
        "conda-forge/noarch/file",
        "from gpuwheel.fetch import url; "
        "url.download(package, out, network); print(out.read_text())",
    ),
    "apt": (
        "debian",
        "conda-forge",
        "from gpuwheel.fetch import debian; "
        "debian.download(package, out, network); print(out.read_text())",
    ),
    "git": (
        "git",
        "repository/.git",
        "from gpuwheel.fetch import git; "
        "git.download(package, out, network); print(b'widget' in out.read_bytes() and 'widget')",
    ),
}


def fill_mirror(folder):
    for subdir in ("noarch", "linux-64"):
        record = {"name": "widget", "version": "1", "build": "0", "build_number": 0}
        record |= {"subdir": subdir, "sha256": "0" * 64}
        packages = {"widget-1-0.conda": record} if subdir == "noarch" else {}
        (folder / "conda-forge" / subdir).mkdir(parents=True)
        index = {"info": {"subdir": subdir}, "packages.conda": packages}
        (folder / "conda-forge" / subdir / "repodata.json").write_text(json.dumps(index))
    (folder / "conda-forge/noarch/file").write_text("widget")
    (folder / "simple").mkdir()
    make_wheel(folder / "simple/widget", "widget", "1")
    (folder / "repository").mkdir()
    (folder / "repository/name").write_text("widget")
    commit_all(folder / "repository")
    git(folder / "repository", "update-server-info")
    return folder


def fetch(host, client, mirror=None, python=sys.executable, **variables):
    """Run one client on the host. With no `mirror`, its own settings must give the address."""
    ecosystem, path, code = CLIENTS[client]
    mirrors = [f"{ecosystem}={mirror.address}/{path}"] if mirror else []
    return host.run(python, "-c", _SCRIPT.format(code), *mirrors, **variables)


def assert_fetched(done):
    assert done.returncode == 0, done.stderr
    assert "widget" in done.stdout
