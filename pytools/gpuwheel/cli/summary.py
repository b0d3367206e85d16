"""The table with which a build ends, on the terminal and in a GitHub job's summary."""

import re
from pathlib import Path

import click

from gpuwheel.cli.options import report
from gpuwheel.project.build import Outcome

_HEADINGS = ("wheel", "size", "architectures")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def print_table(outcome: Outcome, seconds: float, rows_to_stdout: bool) -> None:
    """Only the rows go to stdout, so that a script finds a wheel's path at the start of each."""
    rows = _rows(outcome)
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]
    for row in [_HEADINGS, *rows] if rows else []:
        line = f"{row[0]:<{widths[0]}}  {row[1]:>{widths[1]}}  {row[2]}".rstrip()
        click.echo(line, err=row is _HEADINGS or not rows_to_stdout)
    for cell in outcome.failed:
        report(f"not built: {cell}")
    report(_totals(outcome, seconds))


def write_job_summary(outcome: Outcome, seconds: float, path: Path) -> None:
    rows = [(Path(wheel).name, size, archs) for wheel, size, archs in _rows(outcome)]
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in [_HEADINGS, *rows]]
    lines.insert(1, "|---|--:|---|")
    lines += [f"\n**Not built:** {_escaped(str(cell))}" for cell in outcome.failed]
    try:
        with path.open("a", encoding="utf-8") as summary:
            summary.write("\n".join(["", *lines, "", _totals(outcome, seconds), ""]))
    except OSError as error:
        report(f"warning: cannot write the job summary: {error}")


def _rows(outcome: Outcome) -> list[tuple[str, str, str]]:
    return [
        (str(each.path), _size(each.path.stat().st_size), " ".join(each.wheel.archs))
        for each in outcome.wheels
    ]


def _size(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e5 else f"{size / 1e3:.0f} kB"


def _totals(outcome: Outcome, seconds: float) -> str:
    counts = outcome.counts
    return (
        f"{counted(len(outcome.wheels), 'wheel')} in {seconds:.1f} s: "
        f"{counted(counts.compiles, 'compile')}, {counted(counts.cache_hits, 'cache hit')}"
    )


def _escaped(text: str) -> str:
    # Markdown leaves an underscore inside a word alone.
    return re.sub(r"([\\`*|<\[~]|\b_|_\b)", r"\\\1", text)
