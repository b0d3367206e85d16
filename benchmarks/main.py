"""The benchmark's command."""

import os
from pathlib import Path

import click
import psutil

from baseline import run_baseline
from cmake_baseline import run_cmake_baseline
from cmake_cases import run_cmake_workload
from cmake_workloads import CMAKE_WORKLOADS
from gpuwheel.common.paths import cache_dir
from gpuwheel_cases import run_cross, run_scaling, run_workload
from measure import adopt_daemons
from pytorch_cases import run_pytorch
from record import Record
from report import cmake_tables, cross_tables, pytorch_tables, scaling_tables, workload_tables
from workloads import JOBS, WORKLOADS

_NAMES = [each.name for each in CMAKE_WORKLOADS] + [each.name for each in WORKLOADS]
_NAMES += ["cross", "scaling"]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*_NAMES, "pytorch"]))
@click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="For the builds and the results.  [default: benchmark/ in gpuwheel's cache]",
)
@click.option(
    "--again", multiple=True, metavar="PREFIX", help="Forget the cases whose names start so."
)
@click.option(
    "--runs", type=click.IntRange(1), default=3, show_default=True, help="Of each headline case."
)
def main(names: tuple[str, ...], folder: Path | None, again: tuple[str, ...], runs: int) -> None:
    """Time gpuwheel against projects' own builds, and print the tables.

    `pytorch` takes hours, and runs only if it is named.
    Run nothing else meanwhile. Each finished case is kept, so stop it at any time and run it again.
    """
    for name in [name for name in os.environ if name.startswith(("PYTOOLS_REMOTE", "GITHUB_"))]:
        del os.environ[name]
    folder = folder or cache_dir() / "benchmark"
    folder.mkdir(parents=True, exist_ok=True)
    # An installed package has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    record = Record(folder, runs)
    for prefix in again:
        record.forget(prefix)
    adopt_daemons()
    lines = [f"{JOBS} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB"]
    for project in CMAKE_WORKLOADS:
        if project.name in (names or _NAMES):
            run_cmake_workload(project, record)
            run_cmake_baseline(project, record)
            lines += ["", f"## {project.name}", "", *cmake_tables(project.name, record.costs)]
    for workload in WORKLOADS:
        if workload.name in (names or _NAMES):
            run_workload(workload, record)
            run_baseline(workload, record)
            lines += ["", f"## {workload.name}", "", *workload_tables(workload.name, record.costs)]
    if "cross" in (names or _NAMES):
        run_cross(record)
        lines += ["", "## cross", "", *cross_tables(record.costs)]
    if "scaling" in (names or _NAMES):
        run_scaling(record)
        lines += ["", "## scaling", "", *scaling_tables(record.costs)]
    if "pytorch" in names:
        checks = run_pytorch(record)
        lines += ["", "## pytorch", "", *pytorch_tables(record.costs), *checks]
    click.echo("\n".join(lines))


if __name__ == "__main__":
    main(prog_name="benchmarks/run")
