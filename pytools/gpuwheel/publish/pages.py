"""The pages that installers read: PEP 503's HTML and PEP 691's JSON, with PEP 658's metadata."""

import json
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote

from gpuwheel.common.errors import UsageError
from gpuwheel.publish.entries import IndexEntry, pinned_torch
from gpuwheel.publish.variants import config_in, has_built_torch, serves

_API_VERSION = "1.1"


def listed_in(variant: str, entries: Sequence[IndexEntry]) -> list[IndexEntry]:
    """Return the entries that a variant's sub-index lists."""
    # A binary wheel with no label may be any vendor's, as the one for PyPI is.
    return [
        entry
        for entry in entries
        if serves(entry.variant, variant)
        and (entry.is_pure or config_in(entry.variant) == config_in(variant))
        # A requirement such as torch==2.6.* would accept a built torch, whose ABI may be another.
        and (
            not (entry.torch or entry.project == "torch")
            or has_built_torch(entry.variant) == has_built_torch(variant)
        )
    ]


def simple_pages(entries: Sequence[IndexEntry]) -> Iterator[tuple[str, str]]:
    """Yield each page's path and text. A page comes before any that links to it."""
    for variant in sorted({entry.variant for entry in entries}):
        by_project: dict[str, list[IndexEntry]] = {}
        for entry in sorted(listed_in(variant, entries), key=lambda e: (e.project, e.version, e)):
            by_project.setdefault(entry.project, []).append(entry)
        for project, own in by_project.items():
            links = [_link(entry, variant) for entry in own]
            yield f"{variant}/{project}/index.html", _html(project, links)
            files = [_file(entry, variant) for entry in own]
            versions = list(dict.fromkeys(str(entry.version) for entry in own))
            page = _json(name=project, versions=versions, files=files)
            yield f"{variant}/{project}/index.json", page
        links = [f'<a href="{project}/">{project}</a>' for project in by_project]
        yield f"{variant}/index.html", _html(variant, links)
        yield f"{variant}/index.json", _json(projects=[{"name": name} for name in by_project])


def read_page(page: Path) -> list[IndexEntry]:
    """Return the entries of a project's index.json whose files lie beside it."""
    try:
        return [
            IndexEntry(
                variant=page.parent.parent.name,
                filename=file["filename"],
                sha256=file["hashes"]["sha256"],
                size=file["size"],
                requires_python=file.get("requires-python", ""),
                metadata_sha256=file["core-metadata"]["sha256"],
                torch=str(file.get("_torch") or _torch_beside(page, file["filename"])),
                oldest_torch=str(file.get("_oldest_torch", "")),
            )
            for file in json.loads(page.read_bytes())["files"]
            if unquote(file["url"]) == file["filename"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(
            f"{page} is damaged, or not gpuwheel's. Delete it, and it is made again from the "
            "wheels beside it."
        ) from error


def _torch_beside(page: Path, filename: str) -> str:
    """Read a wheel's torch from its metadata, since an older gpuwheel left it out of the page."""
    metadata = page.with_name(f"{filename}.metadata")
    return pinned_torch(metadata.read_bytes()) if metadata.is_file() else ""


def address(entry: IndexEntry, variant: str) -> str:
    """Return a wheel's address, relative to its project's page in that sub-index."""
    # Some servers take a plain + for a space.
    return quote(entry.filename if entry.variant == variant else f"../../{entry.path}")


def _link(entry: IndexEntry, variant: str) -> str:
    metadata = f"sha256={entry.metadata_sha256}"
    attributes = {
        "href": f"{address(entry, variant)}#sha256={entry.sha256}",
        "data-requires-python": entry.requires_python,
        "data-core-metadata": metadata,
        # The name that pip before 23.2 knows.
        "data-dist-info-metadata": metadata,
    }
    text = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items() if value)
    return f"<a {text}>{escape(entry.filename)}</a>"


def _file(entry: IndexEntry, variant: str) -> dict[str, object]:
    optional = {"requires-python": entry.requires_python, "_torch": entry.torch}
    optional["_oldest_torch"] = entry.oldest_torch
    return {
        "filename": entry.filename,
        "url": address(entry, variant),
        "hashes": {"sha256": entry.sha256},
        "size": entry.size,
        "core-metadata": {"sha256": entry.metadata_sha256},
    } | {key: value for key, value in optional.items() if value}


def _html(title: str, links: list[str]) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head><meta charset="utf-8">'
        f'<meta name="pypi:repository-version" content="{_API_VERSION}">'
        f"<title>{escape(title)}</title></head>\n<body>\n"
        + "".join(f"{link}<br>\n" for link in links)
        + "</body>\n</html>\n"
    )


def _json(**fields: object) -> str:
    return json.dumps({"meta": {"api-version": _API_VERSION}, **fields}, indent=1) + "\n"
