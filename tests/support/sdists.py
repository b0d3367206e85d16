"""Small sdists, for a folder that pip's settings offer beside the index."""

import io
import tarfile
import textwrap

from support.setup_projects import module


def c_project(name, answer="42", head="", c_head="", requires=(), sources=("m.c",)):
    """The files of a project whose one C module, named like it, has an `answer()`."""
    package = name.replace("-", "_")
    return {
        "pyproject.toml": f"[build-system]\nrequires = {['setuptools', *requires]}\n",
        "setup.py": f"{textwrap.dedent(head)}\nfrom setuptools import Extension, setup\n"
        f"setup(name={name!r}, version='1.0', "
        f"ext_modules=[Extension({package!r}, {list(sources)})])\n",
        "m.c": module(package, answer, c_head),
    }


def write_sdist(folder, name, files, version="1.0"):
    stem = f"{name.replace('-', '_')}-{version}"
    files = files | {"PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"}
    folder.mkdir(exist_ok=True)
    with tarfile.open(folder / f"{stem}.tar.gz", "w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{stem}/{path}")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return folder / f"{stem}.tar.gz"
