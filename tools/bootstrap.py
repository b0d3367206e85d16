"""Print the path of a Python that has the pinned requirements, setting it up on first use.

This runs on a bare interpreter, so it may import only the standard library.
"""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

TOOLS = Path(__file__).resolve().parent


def find_pip(scratch: Path) -> Path:
    """A folder, or a folder inside a wheel, that Python can run as pip."""
    if (pip := importlib.util.find_spec("pip")) and pip.origin:
        return Path(pip.origin).parent
    bundled = importlib.util.find_spec("ensurepip")
    folders = [Path(bundled.origin).parent / "_bundled"] if bundled and bundled.origin else []
    for folder in [*folders, Path("/usr/share/python-wheels")]:
        for wheel in folder.glob("pip-*.whl"):
            return wheel / "pip"
    return download_pip(scratch)


def download_pip(scratch: Path) -> Path:
    """Debian's python3 comes without pip. Its package can be unpacked with no root."""
    if not shutil.which("apt-get"):
        sys.exit(f"error: {sys.executable} has no pip. Install pip, and try again.")
    (scratch / "lists/partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root"]
    apt += ["-o", f"Dir::State::Lists={scratch / 'lists'}", "-o", f"Dir::Cache={scratch}"]
    # One unreachable source need not matter. If it does, the download fails.
    subprocess.run([*apt, "update"], stdout=sys.stderr, check=False)
    subprocess.run(
        [*apt, "download", "python3-pip-whl"], cwd=scratch, stdout=sys.stderr, check=True
    )
    subprocess.run(["dpkg-deb", "-x", next(scratch.glob("*.deb")), scratch], check=True)
    return next(scratch.glob("usr/share/python-wheels/pip-*.whl")) / "pip"


def certificate_variables(pip: list[str]) -> dict[str, str]:
    """Point pip at the system's store, which it ignores before 24.2, unless it has a `cert`."""
    from gpuwheel.fetch.certificates import requests_variables

    listing = subprocess.run(
        [*pip, "config", "list"], stdout=subprocess.PIPE, errors="replace", check=False
    ).stdout
    has_cert = re.search(r"^(global|install|:env:)\.cert=", listing, re.MULTILINE)
    return {} if has_cert else requests_variables()


def install(folder: Path, requirements: Path) -> None:
    print(f"Installing {requirements.name} into {folder}", file=sys.stderr)
    venv.create(folder, clear=True, symlinks=True)
    with tempfile.TemporaryDirectory() as scratch:
        pip = [str(folder / "bin/python"), "-I", str(find_pip(Path(scratch)))]
        pip.append("--disable-pip-version-check")
        options = ["-qq", "--ignore-installed", "--no-deps", "--no-user", "--only-binary=:all:"]
        command = [*pip, "install", *options, "--require-hashes", "-r", str(requirements)]
        variables = os.environ | certificate_variables(pip)
        subprocess.run(command, env=variables, stdout=sys.stderr, check=True)


def main(requirements_name: str) -> None:
    sys.path.insert(0, str(TOOLS.parent / "pytools"))
    from gpuwheel.common.locks import locked
    from gpuwheel.common.paths import cache_dir

    requirements = TOOLS / requirements_name
    identity = (
        requirements.read_bytes() + f"{os.path.realpath(sys.executable)} {sys.version}".encode()
    )
    folder = cache_dir() / "environments" / hashlib.sha256(identity).hexdigest()[:16]
    ready = folder / "ready"
    try:
        if not ready.exists():
            with locked(folder.with_suffix(".lock")):
                if not ready.exists():
                    install(folder, requirements)
                    ready.touch()
    except (subprocess.CalledProcessError, OSError) as error:
        cause = error if isinstance(error, OSError) else "see the message above"
        print(f"error: cannot install {requirements} into {folder}: {cause}", file=sys.stderr)
        sys.exit(3)
    print(folder / "bin/python")


if __name__ == "__main__":
    main(sys.argv[1])
