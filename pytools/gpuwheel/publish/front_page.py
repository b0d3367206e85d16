"""Write an index's front page: each project's matrix, with a line that installs each variant."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from gpuwheel.catalog.table import load_table
from gpuwheel.common.platforms import AARCH64, HOST, suffix_for
from gpuwheel.common.words import file_size, naturally
from gpuwheel.publish.entries import IndexEntry
from gpuwheel.publish.pages import listed_in
from gpuwheel.publish.variants import config_in

#: By this line of the page, an index is known to be ours.
GENERATOR = '<meta name="generator" content="gpuwheel">'

_PAGE = Path(__file__).with_suffix(".html")


def front_page(entries: Sequence[IndexEntry]) -> str:
    projects = sorted({entry.project for entry in entries})
    sections = [_section(name, entries) for name in projects]
    return _PAGE.read_text(encoding="utf-8").replace("SECTIONS", "\n".join(sections))


def _section(project: str, every: Sequence[IndexEntry]) -> str:
    entries = [entry for entry in every if entry.project == project]
    rows = {}
    for variant in sorted({entry.variant for entry in entries}, key=naturally):
        own = [entry for entry in entries if entry.variant == variant]
        newest = max(entry.version for entry in own)
        # Like pip, it offers the highest build tag.
        ranked = sorted(own, key=lambda entry: (entry.build, entry))
        rows[variant] = {_python(entry): entry for entry in ranked if entry.version == newest}
    pythons = sorted({python for row in rows.values() for python in row}, key=naturally)
    headings = "".join(f"<th>{escape(text)}</th>" for text in ["variant", *pythons, "install"])
    lines = [f"<h2>{project}</h2>", "<section><table>", f"<tr>{headings}</tr>"]
    for variant, row in rows.items():
        cells = [f'<a href="{quote(variant)}/{project}/">{escape(variant)}</a>']
        cells += [_download(row[python]) if python in row else "" for python in pythons]
        # With its label, which PyPI refuses, the requirement can mean only this index's wheel.
        first = next(iter(row.values()))
        pin = f"{project}=={first.version}"
        index = f'<span class="here">ADDRESS/</span>{quote(variant)}/'
        commands = [*_torch_commands(first, every), f"pip install {pin} --extra-index-url {index}"]
        cells.append(f"<code>{'<br>'.join(commands)}</code>")
        lines.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    return "\n".join([*lines, "</table></section>"])


def _torch_commands(entry: IndexEntry, every: Sequence[IndexEntry]) -> list[str]:
    """Return the command that installs PyTorch's build for the wheel's config, if any."""
    oldest = entry.torch or entry.oldest_torch
    if not oldest or any(e.project == "torch" for e in listed_in(entry.variant, every)):
        return []
    shipped, label = load_table().shipped[HOST], config_in(entry.variant)
    newer = [each for each in shipped.builds if naturally(each) >= naturally(oldest)]
    builds = filter(None, (shipped.find(r, label) for r in ([oldest] if entry.torch else newer)))
    wanted = f"torch=={oldest}.*" if entry.torch else f"torch>={oldest}"
    # Given PyPI too, pip would take any newer patch release from there, which is built for CUDA.
    return [f"pip install '{wanted}' --index-url {build.index}" for build in builds][:1]


def _download(entry: IndexEntry) -> str:
    size = file_size(entry.size)
    return f'<a href="{quote(entry.path)}" title="{escape(entry.filename)}">{size}</a>'


def _python(entry: IndexEntry) -> str:
    tag = max(parse_wheel_filename(entry.filename)[3], key=str)
    where = suffix_for(AARCH64 if tag.platform.endswith(AARCH64) else HOST)
    if not (match := re.fullmatch(r"cp3(\d+)", tag.interpreter)):
        return ("any Python" if tag.interpreter == "py3" else tag.interpreter) + where
    threading = "t" if tag.abi.endswith("t") else ""
    suffix = " and newer" if tag.abi == "abi3" else threading
    return f"Python 3.{match[1]}{suffix}{where}"
