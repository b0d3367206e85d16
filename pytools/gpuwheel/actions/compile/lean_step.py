"""Run a compile of our rules with lean torch headers.

The compiler runs in a mirror of its folder, so that every path in the object and in its messages is
what it would be with the full headers.
"""

import os
import shutil
import subprocess
from pathlib import Path

from gpuwheel.actions.compile.depfile import listing_only, take_depfile
from gpuwheel.actions.compile.includes import listed_headers
from gpuwheel.actions.compile.lean.choice import Reading, lean_headers
from gpuwheel.actions.compile.lean.failure import needs_full_headers
from gpuwheel.actions.compile.lean.mirror import replace_files
from gpuwheel.actions.compile.lean.text import included_names
from gpuwheel.actions.compile.step import Step


def compile_lean(step: Step, command: list[str]) -> subprocess.CompletedProcess[bytes]:
    """Compile with the lean headers, and with the full ones if that fails. Keep what is printed."""

    def run(words: list[str], folder: str = ".") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            words, cwd=folder, env=step.environment, capture_output=True, check=False
        )

    def fall_back(failed: subprocess.CompletedProcess[bytes]) -> subprocess.CompletedProcess[bytes]:
        full = run(command)
        step.note_fallback(b"" if full.returncode else failed.stderr)
        return full

    listing = run(listing_only(command, step.depfile))
    listed = take_depfile(step.depfile)
    if listing.returncode:
        return fall_back(listing)
    folders = step.options["torch-headers"].split(":")
    headers = lean_headers(step.options["torch-index"], folders, _reading(step, listed, folders))
    if not headers:
        return run(command)
    mirror = Path(step.object + ".lean").absolute()
    shutil.rmtree(mirror, ignore_errors=True)
    try:
        mirror.mkdir()
        for entry in Path.cwd().iterdir():
            (mirror / entry.name).symlink_to(entry)
        replace_files(str(mirror), headers)
        lean = run(command, str(mirror))
    finally:
        shutil.rmtree(mirror)
    if needs_full_headers(lean.returncode, os.fsdecode(lean.stderr)):
        return fall_back(lean)
    if (depfile := Path(step.depfile)).exists():
        depfile.write_bytes(depfile.read_bytes().replace(bytes(mirror), bytes(Path.cwd())))
    return lean


def _reading(step: Step, listed: list[str], torch_folders: list[str]) -> Reading:
    listing = step.options["headers"]
    sdks = [*step.options["foreign"].split(":"), step.options.get("python", "")]
    roots = tuple(os.path.realpath(sdk) + "/" for sdk in sdks if sdk)
    files = list(filter(os.path.isfile, listed))
    folders = {
        f for f in set(map(os.path.dirname, files)) if f"{os.path.realpath(f)}/".startswith(roots)
    }
    foreign = {file for file in files if os.path.dirname(file) in folders}
    if "exact-depfile" not in step.options:
        # The compiler may have listed the headers of only one of its passes.
        unread = [os.fsdecode(header) for header in listed_headers(listing)]
        for file in files:
            if file not in foreign and not file.startswith(tuple(torch_folders)):
                names = set(map(os.path.basename, included_names(Path(file).read_bytes())))
                files += [header for header in unread if os.path.basename(header) in names]
                unread = [header for header in unread if os.path.basename(header) not in names]
    return Reading(files, foreign, step.command)
