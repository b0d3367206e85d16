"""Upload wheels through twine, only once all have passed every check."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit

from packaging.utils import parse_wheel_filename
from twine import exceptions, utils

from gpuwheel.common.addresses import without_credentials
from gpuwheel.common.console import Report
from gpuwheel.common.errors import BuildError, UsageError
from gpuwheel.common.files import sha256_of
from gpuwheel.common.words import file_size
from gpuwheel.fetch import pypi
from gpuwheel.fetch.certificates import requests_variables
from gpuwheel.publish.sizes import measure, ways_under
from gpuwheel.publish.twine_process import EXIT_CLOSED_RELEASE

_PYPI_MOST_BYTES = 100 << 20
# `-m` would let the files of the current folder shadow twine's imports.
_TWINE = (
    "import sys; sys.path = list(filter(None, sys.path)); "
    "from gpuwheel.publish.twine_process import main; sys.exit(main())"
)


@dataclass(frozen=True)
class UploadTarget:
    #: What selects it for twine, which then finds its credentials.
    variables: dict[str, str]
    #: The simple index that shows what it has.
    index: str
    is_pypi: bool

    @classmethod
    def choose(cls, given: str | None, index: str | None) -> "UploadTarget":
        """Choose the repository from `given`, which is an address or a name in .pypirc."""
        variables = os.environ
        given = given or variables.get("TWINE_REPOSITORY_URL") or variables.get("TWINE_REPOSITORY")
        name, url = ("pypi", given) if "://" in (given or "") else (given or "pypi", None)
        try:
            config = utils.get_repository_from_config(utils.DEFAULT_CONFIG_FILE, name, url)
        except exceptions.TwineException as error:
            raise UsageError(without_credentials(str(error))) from error
        address = str(config["repository"])
        hosts = {
            urlsplit(url).hostname for url in (utils.DEFAULT_REPOSITORY, utils.TEST_REPOSITORY)
        }
        is_pypi = urlsplit(address).hostname in hosts
        root = address.rstrip("/").removesuffix("/legacy")
        usual = (root.replace("//upload.", "//") if is_pypi else root) + "/simple/"
        chosen = {"TWINE_REPOSITORY": name, "TWINE_REPOSITORY_URL": url or ""}
        if not (variables.get("TWINE_CERT") or config.get("ca_cert")):
            chosen |= requests_variables()
        user = variables.get("TWINE_USERNAME") or config.get("username")
        password = variables.get("TWINE_PASSWORD") or config.get("password")
        # Many private repositories want a login for reading too.
        parts = urlsplit(index or usual)
        if user and password and not is_pypi and parts[:2] == urlsplit(address)[:2]:
            login = f"{quote(user, safe='')}:{quote(password, safe='')}"
            parts = parts._replace(netloc=f"{login}@{parts.netloc.rpartition('@')[2]}")
        return cls(chosen, parts.geturl(), is_pypi)


def check_for_pypi(wheels: Sequence[Path], any_size: bool) -> None:
    """Refuse now what PyPI would refuse only when the wheel arrives."""
    for wheel in wheels:
        _, version, _, tags = parse_wheel_filename(wheel.name)
        if version.local:
            raise UsageError(
                f"PyPI refuses local versions, and {wheel.name} has +{version.local}. Nothing was "
                "uploaded.\n  Build one config with no label, as in `pytools build --config=cu124 "
                "--local-version=`, and offer the others through `pytools index`."
            )
        if any(tag.platform.startswith("linux_") for tag in tags):
            raise UsageError(f"PyPI refuses {wheel.name}, which needs a manylinux tag.")
        if wheel.stat().st_size > _PYPI_MOST_BYTES and not any_size:
            raise UsageError(
                f"{wheel.name} has {file_size(wheel.stat().st_size)}, and so is over PyPI's limit "
                "of 100 MB. Nothing was uploaded.\n"
                + "".join(f"  {way}\n" for way in ways_under(measure(wheel), _PYPI_MOST_BYTES))
                + "  If PyPI has raised your project's limit, add --any-size."
            )


def upload(wheels: Sequence[Path], repository: UploadTarget, report: Report) -> list[Path]:
    """Upload the wheels that the repository lacks, and return those."""
    by_name: dict[str, Path] = {}
    for wheel in wheels:
        first = by_name.setdefault(wheel.name, wheel)
        if first != wheel and sha256_of(first) != sha256_of(wheel):
            raise UsageError(
                f"{first} and {wheel} differ, and have one name. Nothing was uploaded.\n"
                "  Leave one out, or give it another version."
            )
    wheels = list(by_name.values())
    if _twine(repository, "check", *wheels):
        raise UsageError("twine finds the metadata unfit, as it says above. Nothing was uploaded.")
    new = [wheel for wheel in wheels if not _is_published(wheel, repository, report)]
    for done, wheel in enumerate(new):
        if code := _twine(repository, "upload", wheel):
            failure = f"the upload of {wheel.name} failed, after {done} of {len(new)}."
            raise BuildError(f"{failure} {_upload_hint(code, wheel)}")
    return new


def _upload_hint(code: int, wheel: Path) -> str:
    if code == EXIT_CLOSED_RELEASE:
        name, version, _, _ = parse_wheel_filename(wheel.name)
        return (
            f"PyPI refuses new files for a release that is over 14 days old, as {name} {version} "
            "is.\n  Give the project a new version, and build and publish all of its wheels again."
        )
    return (
        "Run this again to go on.\n"
        "  If the repository has it, name its simple index with --index-url."
    )


def _is_published(wheel: Path, repository: UploadTarget, report: Report) -> bool:
    published = pypi.published_sha256(wheel.name, repository.index)
    if published and published != sha256_of(wheel):
        raise UsageError(
            f"the repository has another {wheel.name}. Nothing was uploaded.\n"
            "  Users may have pinned its hash, so give the new one another version."
        )
    if published:
        report(f"{wheel.name} is there already")
    return bool(published)


def _twine(repository: UploadTarget, command: str, *wheels: Path) -> int:
    """Run twine and return its exit code."""
    # The address goes through a variable, since it may hold a password.
    interactive = {} if sys.stdin.isatty() else {"TWINE_NON_INTERACTIVE": "1"}
    variables = os.environ | interactive | repository.variables
    return subprocess.run(
        [sys.executable, "-c", _TWINE, command, "--", *wheels],
        env={name: value for name, value in variables.items() if value},
        stdout=sys.stderr,
        check=False,
    ).returncode
