"""Add wheels to a static index, which a reader never finds half made."""

import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from gpuwheel.common.errors import BuildError, UsageError, VerificationError
from gpuwheel.common.files import replacing, sha256_of
from gpuwheel.common.locks import locked_folder
from gpuwheel.publish.entries import IndexEntry, read_entry, version_of
from gpuwheel.publish.front_page import GENERATOR, front_page
from gpuwheel.publish.pages import read_page, simple_pages
from gpuwheel.publish.variants import config_in, variant_of

#: A path in the index -> the file to copy there, or the bytes.
Changes = dict[str, Path | bytes]


def add_to_index(wheels: Sequence[Path], out: Path, configs: Iterable[str]) -> list[IndexEntry]:
    """Add wheels to the index in `out`, and return the entries that are new."""
    names = list(configs)
    given = {w: read_entry(w, variant_of(version_of(w).local or "", names)) for w in wheels}
    with locked_folder(out):
        _check_is_ours(out)
        changes: Changes = {}
        entries = _existing(out, changes, names)
        added = []
        for wheel, (entry, metadata) in given.items():
            if (known := entries.get(entry.filename)) and known.sha256 != entry.sha256:
                raise UsageError(
                    f"{wheel} differs from the {entry.filename} that {out} has or is being given. "
                    "Users may have pinned its hash, so give the new one another version."
                )
            if not known:
                added.append(entries.setdefault(entry.filename, entry))
                changes |= {f"{entry.path}.metadata": metadata, entry.path: wheel}
            elif (copy := out / known.path).exists() and sha256_of(copy) != known.sha256:
                changes[known.path] = wheel
        every = sorted(entries.values())
        _check_sizes(out, [entry for entry in every if entry.path not in changes])
        pages = [*simple_pages(every), ("index.html", front_page(every))]
        _apply(out, changes | {name: text.encode() for name, text in pages}, every)
    return added


def _check_is_ours(out: Path) -> None:
    front = out / "index.html"
    if front.exists() and GENERATOR.encode() not in front.read_bytes():
        raise UsageError(f"{front} is not gpuwheel's, and would be replaced. Choose another --out.")


def _check_sizes(out: Path, entries: list[IndexEntry]) -> None:
    """Refuse to list a copy that was cut short. To hash every wheel of an index takes too long."""
    for entry in entries:
        copy = out / entry.path
        if copy.exists() and (size := copy.stat().st_size) != entry.size:
            raise VerificationError(
                f"{copy} is damaged: it has {size} bytes, and its page says {entry.size}. "
                "Add the whole wheel again, which replaces it."
            )


def _check_variant(wheel: Path, entry: IndexEntry, configs: list[str]) -> None:
    # The folder may be that of a config which another project declares.
    variant = variant_of(entry.version.local or "", [*configs, config_in(entry.variant)])
    if entry.variant not in (variant, variant_of(entry.version.local or "", [])):
        raise VerificationError(
            f"{wheel} belongs in the sub-index {variant}. Move it out of the index, and add it."
        )


def _existing(out: Path, changes: Changes, configs: list[str]) -> dict[str, IndexEntry]:
    """Read the index's entries from its pages, and from any wheel that has no page."""
    # After an interruption, a page may lack its wheels, or a wheel its page.
    pages = sorted(out.glob("*/*/index.json"))
    entries = {entry.filename: entry for page in pages for entry in read_page(page)}
    for wheel in sorted(out.glob("*/*/*.whl")):
        if wheel.name not in entries:
            entry, metadata = read_entry(wheel, wheel.parent.parent.name)
            if out / entry.path == wheel:
                _check_variant(wheel, entry, configs)
                entries[wheel.name] = entry
                changes[f"{entry.path}.metadata"] = metadata
    return entries


def _apply(out: Path, changes: Changes, entries: list[IndexEntry]) -> None:
    """Write all changes aside, and then move them in order, so that no link leads nowhere."""
    digests = {entry.path: entry.sha256 for entry in entries}
    try:
        with ExitStack() as stack:
            for name, source in reversed(changes.items()):
                path = out / name
                if isinstance(source, Path):
                    scratch = shutil.copyfile(source, stack.enter_context(replacing(path)))
                    if sha256_of(scratch) != digests[name]:
                        raise BuildError(f"{source} changed while it was being added. Try again.")
                elif not (path.is_file() and path.read_bytes() == source):
                    stack.enter_context(replacing(path)).write_bytes(source)
    except OSError as error:
        raise BuildError(f"cannot write the index in {out}: {error}") from error
