"""Configs that a project declares, and rocm5.6."""

import shutil
import tarfile

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.lock import read_lock, write_lock
from gpuwheel.common.paths import cache_dir
from support import amd_mirror
from support.file_server import serving
from support.sdks import sdk

pytestmark = pytest.mark.slow

ARCH = "--arch=gfx90a"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("amd")
    amd_mirror.write_packages(folder / "packages")
    amd_mirror.write_repository(folder / "packages", folder / "served/apt")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def server(files):
    with serving(files / "served") as started:
        yield started


@pytest.fixture
def declare(projects):
    """Gives a copy of an example with more settings, and later frees what it has fetched."""
    made = []

    def example(name, settings):
        made.append(projects.example(name))
        with (made[-1].folder / "pyproject.toml").open("a") as pyproject:
            pyproject.write("\n" + settings)
        return made[-1]

    yield example
    for project in made:
        catalog = Catalog.load(project.folder)
        for locked in map(catalog.sdk, catalog.locked_sdks):
            if locked.recipe.addresses:
                shutil.rmtree(cache_dir() / "sdks" / locked.folder_name, ignore_errors=True)
                for package in locked.packages:
                    shutil.rmtree(cache_dir() / "downloads" / package.sha256, ignore_errors=True)


def from_loopback(server):
    """rocm5.6 as shipped, but for its addresses and for the true release of the parts there."""
    return f"""
[tool.pytools.configs."rocm5.7"]
like = "rocm5.6"
apt = "{server.address}/apt focal main"
version = "5.7"
torch-index = "{server.address}/whl"
"""


def test_amds_repository_is_locked_and_labelled_by_what_it_holds(declare, server, environment):
    project = declare("softmax", from_loopback(server))
    assert (
        "Run `pytools lock --config=rocm5.6`" in project.build("--config=rocm5.6", expect=3).stderr
    )
    project.run("lock", "--config=rocm5.7")
    assert "127.0.0.1" not in (project.folder / "pytools.lock").read_text()

    wheel = project.build("--config=rocm5.7", ARCH).wheel()
    assert wheel.name.startswith("gpu_softmax-0.1.0+rocm5.7-")
    assert wheel.vendor_archs() == {"gfx90a"}
    environment.install_wheel(wheel).check("softmax", "host")
    fetched = {path.rpartition("/")[2] for path in server.paths}
    assert "rocm-llvm.deb" in fetched
    assert f"{amd_mirror.UNNEEDED}.deb" not in fetched

    with (project.folder / "pyproject.toml").open("a") as pyproject:
        pyproject.write(
            f'[tool.pytools.configs."rocm5.6"]\napt = "{server.address}/apt focal main"'
        )
    refused = project.run("lock", expect=2).stderr
    assert "the SDK of rocm5.6 is of the release 5.7, and not 5.6" in refused

    # An earlier gpuwheel locked such an SDK.
    catalog, lock = Catalog.load(project.folder), read_lock(project.folder / "pytools.lock")
    lock[catalog.recipe("rocm5.6").pins] = lock[catalog.recipe("rocm5.7").pins]
    write_lock(project.folder / "pytools.lock", lock)
    refused = project.build("--config=rocm5.6", ARCH, expect=4).stderr
    assert "would be labelled rocm5.6, but rocm 5.7 compiled it" in refused


def test_a_configs_own_torch_gives_its_headers_and_libraries(declare, server, files):
    amd_mirror.write_torch_index(files / "served/whl", files)
    project = declare("torch_op", from_loopback(server))
    source = (project.folder / "csrc/gated_silu.cc").read_text()
    use = '#include <c10/hip/from_the_index.h>\nextern "C" void torch_from_the_index();\n'
    use += "void use() { torch_from_the_index(); }\n"
    project.write({"csrc/gated_silu.cc": use + source})
    cell = ["--config=rocm5.7", "--torch=2.5.0"]
    assert f"`pytools lock {' '.join(cell)}`" in project.build(*cell, expect=3).stderr
    project.run("lock", *cell)
    built = project.build(*cell, ARCH)
    assert built.wheel().name.startswith("torch_op-0.1.0+rocm5.7.torch2.5-")
    assert built.wheel().entry["torch"] == "2.5.0+rocm5.7"
    assert "[libc10_hip.so]" in built.wheel().readelf("--dynamic")
    assert "have not been loaded" not in built.stderr


def test_a_folders_contents_enter_the_cache_key(declare, files):
    project, folder = declare("softmax", ""), files / "installed röcm 全"
    for tree in (files / "packages").iterdir():
        shutil.copytree(tree / amd_mirror.PREFIX, folder, symlinks=True, dirs_exist_ok=True)
    with (project.folder / "MODULE.bazel").open("a") as module:
        module.write('sdks = use_extension("@gpuwheel//:extensions.bzl", "sdks")\n')
        module.write(f'sdks.config(name = "site", like = "rocm5.7", folder = "{folder}")\n')
    first = project.build("--config=site", ARCH).wheel()
    assert first.name.startswith("gpu_softmax-0.1.0+site-")
    project.run("bazel", "build", "--config=site", "--nobuild", "//:wheel")
    assert project.build("--config=site", ARCH).json["compiles"] == 0
    with (folder / "include/hip/hip_runtime.h").open("a") as header:
        header.write('\n#pragma once\n__attribute__((used)) const char mark[] = "in the folder";\n')
    built = project.build("--config=site", ARCH)
    assert built.json["compiles"] > 0
    assert b"in the folder" in built.wheel().members[first.payload[-1]]


def test_cuda_comes_from_an_archive_or_from_other_conda_packages(declare, server, files):
    archive = files / "served/cuda.tar"
    with tarfile.open(archive, "w") as tar:
        tar.add(sdk("cu124"), "cuda-12.4")
    settings = f"""
[tool.pytools.configs.packed]
like = "cu124"
archive = "{server.address.replace("//", "//user:secret@")}/cuda.tar?token=secret"
sha256 = "{amd_mirror.sha256(archive)}"
root = "cuda-*"
[tool.pytools.configs.listed]
like = "cu124"
version = "12.6"
conda = ["cuda-version 12.6.*", "cuda-nvcc-impl"]
[tool.pytools.configs.cu126]
like = "cu124"
version = "12.6"
"""
    project = declare("softmax", settings)
    project.run("lock")
    assert "secret" not in (project.folder / "pytools.lock").read_text()
    built = project.build("--config=packed,listed,cu126", "--arch=9.0")
    assert [wheel.entry["archs"] for wheel in built.wheels] == [["sm_90"]] * 3
    newer = built.wheel(config="cu126").metadata
    assert newer["Version"] == "0.1.0+cu126"
    assert "nvidia-cuda-runtime-cu12>=12.6" in newer.get_all("Requires-Dist")
    pyproject = (project.folder / "pyproject.toml").read_text()
    project.write({"pyproject.toml": pyproject.replace('root = "cuda-*"', "")})
    assert "Check the config's `root`" in project.run("lock", "--refresh=packed", expect=3).stderr
