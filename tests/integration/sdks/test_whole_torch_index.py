"""Lock and fetch the whole torch of a config that has its own `torch-index`."""

import shutil

from gpuwheel.catalog import build_inputs
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.fetch.downloads import download_path
from gpuwheel.fetch.network import Network
from gpuwheel.fetch.resolve import lock_whole_torch
from gpuwheel.fetch.store import Store
from support.file_server import serving
from support.made_wheels import make_wheel


def test_it_comes_from_that_index_with_its_requirements(tmp_path):
    index, lock = tmp_path / "index", tmp_path / "pytools.lock"
    index.mkdir()
    own = {"platform": "linux_x86_64", "tag": "cp311-cp311"}
    make_wheel(index / "torch", "torch", "2.1.0+rocm5.6", "Requires-Dist: kernels", **own)
    make_wheel(index / "kernels", "kernels", "1.0")
    entry = build_inputs.whole_torch_entry("//:wheel", "3.11", "2.1.0+rocm5.6", "x86_64")
    with serving(index) as server:
        settings = f'[tool.pytools.configs."rocm5.6"]\ntorch-index = "{server.address}"\n'
        (tmp_path / "pyproject.toml").write_text(settings)
        lock_whole_torch(Store(Catalog.load(tmp_path), Network(), print), lock, entry)
        catalog = Catalog.load(tmp_path)
        folder = Store(catalog, Network(), print).fetch(build_inputs.sdk_name(entry))
    modules = {path.name: path.read_text() for path in folder.glob("pypi/*.py")}
    for made in (folder, *(download_path(p).parent for p in catalog.lock[entry].packages)):
        shutil.rmtree(made)
    assert modules == {"kernels.py": "1.0", "torch.py": "2.1.0+rocm5.6"}
    assert "127.0.0.1" not in lock.read_text()
