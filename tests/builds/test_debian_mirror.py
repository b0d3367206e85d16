"""A ROCm build on a machine whose apt sources name no Debian mirror, as on Ubuntu."""

import os

import pytest

from gpuwheel.paths import cache_dir
from gpuwheel.sdk.catalog import Catalog
from gpuwheel.sdk.debian import find_mirror
from gpuwheel.sdk.network import Network
from support.sdks import ROOT, sdk


@pytest.fixture
def cache(tmp_path):
    """It has all that the build needs, but the ROCm SDK and its Debian packages."""
    folder = tmp_path / "cache"
    for name in ("sdks", "downloads"):
        (folder / name).mkdir(parents=True)
    for name in ("action-tools", "bazel", "bazel-registry", "gcc", "python-headers-3.11"):
        (folder / "sdks" / sdk(name).name).symlink_to(sdk(name))
    sdk("rocm6.1")
    for package in Catalog.load(ROOT).sdk("rocm6.1").packages:
        if package.ecosystem != "debian":
            name = f"downloads/{package.sha256}"
            (folder / name).symlink_to(cache_dir() / name)
    return folder


@pytest.mark.slow
def test_the_error_names_the_setting_that_mends_it(projects, cache, tmp_path):
    mirror = os.environ.get("PYTOOLS_MIRRORS_DEBIAN") or find_mirror(Network())
    (tmp_path / "apt.conf").write_text('Dir::Etc::SourceList "-"; Dir::Etc::SourceParts "-";')
    project = projects.example("softmax")
    project.environment = {
        "APT_CONFIG": str(tmp_path / "apt.conf"),
        "PYTOOLS_CACHE_DIR": str(cache),
        "PYTOOLS_MIRRORS_DEBIAN": "",
    }
    build = ["--config=rocm6.1", "--arch=gfx942"]
    assert "`mirrors.debian`" in project.build(*build, expect=3).stderr
    built = project.build(*build, env={"PYTOOLS_MIRRORS_DEBIAN": mirror})
    assert built.wheel().vendor_archs() == {"gfx942"}
    project.run("bazel", "shutdown")
    project.environment = {}
