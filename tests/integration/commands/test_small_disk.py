"""`pytools test`, when the disk has no room for the requirements of every cell."""

import pytest

from gpuwheel.actions.wheel.archive import write_wheel
from gpuwheel.common.paths import cache_dir
from support.hosts import bubblewrap
from support.project import PYTOOLS
from support.servers import Nginx
from support.small_wheels import add_wheel

pytestmark = pytest.mark.slow

MEGABYTE = 1_000_000
UV_CACHE = cache_dir() / "uv"
PYTHONS = "--python=3.10,3.11"


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Like torch, its package `ballast` has a large wheel for each Python: here of 30 MB."""
    with Nginx(tmp_path_factory.mktemp("index")) as server:
        folder = server.folder / "ballast"
        folder.mkdir()
        for python in ("cp310", "cp311"):
            tag = f"{python}-{python}-linux_x86_64"
            files = {
                "ballast.bin": python * (6 * MEGABYTE),
                "ballast-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: ballast\nVersion: 1",
                "ballast-1.dist-info/WHEEL": f"Wheel-Version: 1.0\nTag: {tag}",
            }
            members = [(name, text.encode()) for name, text in files.items()]
            write_wheel(folder / f"ballast-1-{tag}.whl", members, compress=True)
        links = [f'<a href="{path.name}">{path.name}</a>' for path in folder.iterdir()]
        server.write("ballast/index.html", "\n".join(links))
        yield server


@pytest.fixture(scope="module")
def cached_wheels(projects, index, tmp_path_factory):
    """Tests two cells, and returns how many `ballast` wheels uv's cache held during each."""
    project = projects.empty()
    label = add_wheel(project)
    # Bazel's server starts here, outside the mounts below.
    project.build(label, PYTHONS)
    UV_CACHE.mkdir(exist_ok=True)

    def run_tests(disk_bytes, uv_cache_dir=""):
        project.command = (*bubblewrap("--size", disk_bytes, "--tmpfs", UV_CACHE), *PYTOOLS)
        counts = tmp_path_factory.mktemp("counts") / "counts"
        command = f"--test-command=find '{UV_CACHE}' -name ballast.bin | wc -l >> '{counts}'"
        variables = {"PYTOOLS_MIRRORS_PYPI": index.address, "UV_CACHE_DIR": uv_cache_dir}
        project.test(label, PYTHONS, "--test-requires=ballast", command, env=variables)
        return list(map(int, counts.read_text().split()))

    yield run_tests
    project.command = PYTOOLS


def test_a_disk_with_room_for_one_cell_is_enough(cached_wheels):
    assert cached_wheels(50 * MEGABYTE) == [1, 1]


def test_a_large_disk_keeps_every_download(cached_wheels):
    assert cached_wheels(20_000 * MEGABYTE) == [1, 2]


def test_the_users_own_uv_cache_is_never_emptied(cached_wheels):
    assert cached_wheels(100 * MEGABYTE, uv_cache_dir=str(UV_CACHE)) == [1, 2]
