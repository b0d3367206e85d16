"""Folders to serve as Bazel registries."""

import base64
import hashlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from support.project import Project
from support.sdks import sdk


def add_module(server, name, version, files, like=None):
    """`files` are written over a copy of the folder `like`."""
    folder = server.folder / "modules" / name / version
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        if like:
            shutil.copytree(like, scratch, dirs_exist_ok=True)
        Project(Path(scratch)).write(files)
        shutil.copy(f"{scratch}/MODULE.bazel", folder)
        with tarfile.open(folder / "source.tar.gz", "w:gz") as archive:
            archive.add(scratch, ".")
    digest = hashlib.sha256((folder / "source.tar.gz").read_bytes()).digest()
    source = {
        "url": f"{server.address}/modules/{name}/{version}/source.tar.gz",
        "integrity": f"sha256-{base64.b64encode(digest).decode()}",
    }
    (folder / "source.json").write_text(json.dumps(source))
    (folder.parent / "metadata.json").write_text('{"yanked_versions": {}}')


def add_bazels_own_modules(server):
    """Those that Bazel asks for in every project, so that the registry can serve alone."""
    locked = sdk("bazel-registry")
    for folder in locked.glob("modules/*/*"):
        tree = locked / "sources" / json.loads((folder / "source.json").read_text())["path"]
        files = {"MODULE.bazel": (folder / "MODULE.bazel").read_text()}
        add_module(server, folder.parent.name, folder.name, files, like=tree)
