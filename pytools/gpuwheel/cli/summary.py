"""The tables with which a command ends, on the terminal and in a GitHub job's summary."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpuwheel.cli.options import console, report
from gpuwheel.common.words import counted, file_size
from gpuwheel.project.build import Outcome

if TYPE_CHECKING:
    from gpuwheel.project.testing import TestedCell

#: Its first field is a path.
Row = Sequence[str]


def print_wheels(outcome: Outcome, seconds: float, rows_to_stdout: bool) -> None:
    rows = [
        (str(each.path), file_size(each.path.stat().st_size), " ".join(each.wheel.archs))
        for each in outcome.every_wheel
    ]
    counts = outcome.counts
    totals = (
        f"{counted(len(rows), 'wheel')} in {seconds:.1f} s: "
        f"{counted(counts.compiles, 'compile')}, {counted(counts.cache_hits, 'cache hit')}"
    )
    notes = [
        f"not built: {cell}: {outcome.reasons.get(cell, '')}".removesuffix(": ")
        for cell in outcome.failed
    ]
    if counts.fallbacks:
        notes.append(f"note: {counted(counts.fallbacks, 'compile')} needed torch's full headers.")
    notes.append(totals)
    _print(("wheel", "size", "architectures"), rows, notes, rows_to_stdout)


def print_tests(tested: "Sequence[TestedCell]", rows_to_stdout: bool) -> None:
    statuses = [each.result.status.replace("-", " ") for each in tested]
    rows = [
        (str(each.path), each.cell.python.name, _verdict(each, status))
        for each, status in zip(tested, statuses, strict=True)
    ]
    if totals := ", ".join(f"{count} {status}" for status, count in Counter(statuses).items()):
        _print(("wheel", "Python", "test"), rows, [totals], rows_to_stdout)


def _verdict(tested: "TestedCell", status: str) -> str:
    torch = f" with torch {tested.cell.torch}" if tested.cell.target.stable_torch else ""
    return f"{status}{torch}: {tested.result.detail}".rstrip(": ")


def _print(headings: Row, rows: Sequence[Row], notes: list[str], rows_to_stdout: bool) -> None:
    """Print a table and its notes, and add them to any job summary."""
    # Only the rows go to stdout, so that a script finds a wheel's path at the start of each.
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    for row in [headings, *rows] if rows else []:
        line = f"{row[0]:<{widths[0]}}  {row[1]:>{widths[1]}}  {row[2]}".rstrip()
        if row is not headings or console.fits(line):  # Wrapped, they would head nothing.
            click.echo(line, err=row is headings or not rows_to_stdout)
    for note in notes:
        report(note)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        _add_to_job_summary(Path(path), headings, rows, notes)


def _add_to_job_summary(path: Path, headings: Row, rows: Sequence[Row], notes: list[str]) -> None:
    table = [headings, *((Path(first).name, *rest) for first, *rest in rows)]
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in table]
    lines.insert(1, "|---|--:|---|")
    lines += [f"\n{_escaped(note)}".replace("not built:", "**Not built:**") for note in notes]
    try:
        with path.open("a", encoding="utf-8") as summary:
            summary.write("\n".join(["", *lines, ""]))
    except OSError as error:
        report(f"warning: cannot write the job summary: {error}")


def _escaped(text: str) -> str:
    # Markdown leaves an underscore inside a word alone.
    return re.sub(r"([\\`*|<\[~]|\b_|_\b)", r"\\\1", text)
