"""`pytools verify`, `pytools index` and `pytools publish`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpuwheel.cli import options
from gpuwheel.common.errors import UsageError, VerificationError
from gpuwheel.common.words import counted, file_size

if TYPE_CHECKING:
    from gpuwheel.catalog.config import Config
    from gpuwheel.publish.sizes import Sizes
    from gpuwheel.publish.verify import Verification

wheels_argument = click.argument(
    "paths",
    nargs=-1,
    required=True,
    metavar="WHEEL or DIR...",
    type=click.Path(exists=True, path_type=Path),
)
provided_option = click.option(
    "--provided", multiple=True, metavar="GLOB", help="A library that the wheel's users have."
)


@click.command()
@wheels_argument
@provided_option
@options.json_option
def verify(paths: tuple[Path, ...], provided: tuple[str, ...], as_json: bool) -> None:
    """Check any wheels, and list their device code and sizes. Nothing is installed or run."""
    verifications = _verifications(_wheels(paths), provided)
    if as_json:
        wheels = [
            {
                "path": str(verification.path),
                "archs": verification.archs,
                "earned_tag": verification.earned_tag,
                "binaries_read": verification.binaries_read,
                "sizes": vars(verification.sizes) if verification.sizes else None,
                "faults": [{"kind": f.kind, "message": f.message} for f in verification.faults],
            }
            for verification in verifications
        ]
        click.echo(json.dumps({"format": options.JSON_FORMAT, "wheels": wheels}, indent=2))
    else:
        _print_verifications(verifications, to_stderr=False)
        for each in verifications:
            if each.sizes:
                _print_sizes(each.path, each.sizes)
    _refuse_faults(verifications)


@click.command()
@wheels_argument
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The index, which may exist already.",
)
def index(paths: tuple[Path, ...], out: Path) -> None:
    """Add wheels to a static package index, with a sub-index for each variant."""
    from gpuwheel.publish.index import add_to_index

    added = add_to_index(_wheels(paths), out, _configs())
    for entry in added:
        click.echo(out / entry.path)
    options.report(f"Added {counted(len(added), 'wheel')} to {out / 'index.html'}")


@click.command()
@wheels_argument
@click.option("--repository", metavar="URL or NAME", help="As for twine.  [default: pypi]")
@click.option("--index-url", metavar="URL", help="Its simple index, to see what it has already.")
@click.option("--any-size", is_flag=True, help="PyPI has raised the project's limit of 100 MB.")
@provided_option
def publish(
    paths: tuple[Path, ...],
    repository: str | None,
    index_url: str | None,
    any_size: bool,
    provided: tuple[str, ...],
) -> None:
    """Verify wheels, and upload them through twine. After a failure, run it again."""
    from gpuwheel.publish import upload

    wheels = _wheels(paths)
    chosen = upload.UploadTarget.choose(repository, index_url)
    verifications = _verifications(wheels, provided)
    _print_verifications(verifications, to_stderr=True)
    _refuse_faults(verifications)
    if chosen.is_pypi:
        upload.check_for_pypi(wheels, any_size)
    uploaded = upload.upload(wheels, chosen, options.report)
    options.report(f"Uploaded {counted(len(uploaded), 'wheel')}.")


def _wheels(paths: Sequence[Path]) -> list[Path]:
    wheels: dict[Path, Path] = {}
    for path in paths:
        folders = [path, *sorted(manifest.parent for manifest in path.glob("*/manifest.json"))]
        inside = [wheel for folder in folders for wheel in sorted(folder.glob("*.whl"))]
        if not (found := inside if path.is_dir() else [path]):
            raise UsageError(
                f"{path} holds no wheel. Name the folder that `pytools build` wrote to."
            )
        wheels |= {wheel.resolve(): wheel for wheel in found}
    return list(wheels.values())


def _configs() -> "dict[str, Config]":
    """Return the shipped configs, and those that the current folder's project declares."""
    from gpuwheel.catalog.catalog import Catalog
    from gpuwheel.project.workspace import own_workspace

    return Catalog.load(own_workspace(Path.cwd()) or Path.cwd()).configs


def _verifications(wheels: Sequence[Path], provided: Sequence[str]) -> "list[Verification]":
    from gpuwheel.catalog.table import load_table
    from gpuwheel.publish.verify import verify

    try:
        configs = _configs()
    except UsageError as error:  # The wheels may have nothing to do with this folder.
        options.report(f"warning: going without this project's own configs, since {error}")
        configs = load_table().configs
    return [verify(wheel, configs, provided) for wheel in wheels]


def _print_verifications(verifications: "Sequence[Verification]", to_stderr: bool) -> None:
    rows = [("wheel", "faults", "earns", "architectures")]
    rows += [
        (
            v.path.name,
            str(len(v.faults)),
            "_".join((v.earned_tag or "").split("_")[:3]) if v.binaries_read else "(not read)",
            " ".join(v.archs),
        )
        for v in verifications
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, verification in zip(rows, [None, *verifications], strict=True):
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip(), err=to_stderr)
        for fault in verification.faults if verification else ():
            click.echo(f"  {fault.kind}: {fault.message}", err=to_stderr)


def _print_sizes(wheel: Path, sizes: "Sizes") -> None:
    parts = [(name, size) for name, size in sizes.files.items() if size * 100 >= sizes.total][:5]
    parts += [(f"device code for {arch}", size) for arch, size in sizes.archs.items()]
    parts += [("debug information", sizes.debug_information)] if sizes.debug_information else []
    click.echo(f"\n{wheel.name} has {file_size(sizes.total)}, of which")
    for name, size in parts:
        click.echo(f"  {file_size(size):>8}  {size / sizes.total:>4.0%}  {name}")


def _refuse_faults(verifications: "Sequence[Verification]") -> None:
    if faults := [fault for verification in verifications for fault in verification.faults]:
        failed = sum(bool(verification.faults) for verification in verifications)
        message = f"{failed} of {len(verifications)} failed verification."
        if any(fault.message.startswith("nothing provides") for fault in faults):
            message += "\n  If users do have such a library, name it with --provided."
        raise VerificationError(message)
