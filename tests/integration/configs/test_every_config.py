"""The softmax example under every locked config, and what is new in ROCm 6.4 and 7.2."""

from dataclasses import replace

import pytest

from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.release import sdk_mismatch
from gpuwheel.project.archs import base_archs
from support.marks import slow_except
from support.sdks import ROOT, sdk
from support.small_wheels import KERNEL, PRINT_ANSWER, add_wheel

CATALOG = Catalog.load(ROOT)
LOCKED = [name for name, config in CATALOG.configs.items() if not CATALOG.lacks_sdk(config)]


@pytest.fixture(scope="module")
def twins(projects):
    return projects.example("softmax"), projects.example("softmax", "another folder")


@pytest.mark.slow
@pytest.mark.parametrize("name", LOCKED)
def test_softmax_imports_and_has_the_same_bytes_from_two_folders(twins, name, environment):
    config = CATALOG.configs[name]
    first, second = (each.build(f"--config={name}", "--no-cache").wheel() for each in twins)
    assert first.bytes == second.bytes
    assert environment.install_wheel(first).check("softmax", "host") == config.vendor
    assert twins[0].run("verify", first.path, "--json").json["wheels"][0]["faults"] == []
    if config.archs:
        assert first.vendor_archs() == set(first.entry["archs"]) == set(config.default_archs)
        assert sdk_mismatch(config, sdk(name)) is None
        other = next(c for c in CATALOG.configs.values() if c.version != config.version)
        assert sdk_mismatch(replace(config, version=other.version), sdk(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cu118", "cu126", "cu129", "cu132", "rocm6.4", "rocm7.2"])
def test_every_listed_architecture_compiles(project, name):
    library = 'gpu_library(name = "lib", srcs = ["answer.c"], cuda_srcs = ["kernel.cu"])\n'
    archs = base_archs(CATALOG.configs[name])
    # nvcc takes no family's code beside the plain code of the same number.
    for some in filter(None, ([a for a in archs if a.endswith("f") == f] for f in (False, True))):
        options = [f"--config={name}", f"--arch={','.join(some)}"]
        assert project.build(add_wheel(project, library), *options).wheel().entry["archs"] == some


@pytest.mark.parametrize("name", slow_except(["rocm6.4", "rocm7.2"], "rocm7.2"))
def test_the_audit_reads_compressed_bundles(project, name, environment):
    attributes = 'cuda_srcs = ["kernel.cu", "other.cu"], hip_copts = ["--offload-compress"]'
    library = f'gpu_library(name = "lib", srcs = ["answer.c"], {attributes})\n'
    other = KERNEL.replace("kernel", "other").replace("launch", "start")
    target = add_wheel(project, library, files={"other.cu": other})
    archs = ["gfx950", "gfx1201", "gfx11-generic"]
    wheel = project.build(target, f"--config={name}", f"--arch={','.join(archs)}").wheel()
    (binary,) = [wheel.members[member] for member in wheel.payload]
    assert binary.count(b"CCOB" + {"rocm6.4": b"\2\0", "rocm7.2": b"\3\0"}[name]) == 2
    assert wheel.entry["archs"] == archs
    assert set(project.run("verify", wheel.path, "--json").json["wheels"][0]["archs"]) == set(archs)
    assert environment.install_wheel(wheel).evaluate(PRINT_ANSWER) == "42"


@pytest.mark.slow
def test_locking_refuses_an_sdk_of_another_release(projects):
    project = projects.empty()
    settings = '[tool.pytools.configs."rocm7.1"]\nlike = "rocm6.1"\nversion = "7.1"\n'
    project.write({"pyproject.toml": settings.removesuffix('version = "7.1"\n')})
    assert "Set its `version`, or name it rocm6.1" in project.run("lock", expect=2).stderr
    project.write({"pyproject.toml": settings})
    assert "is of the release 6.1, and not 7.1" in project.run("lock", expect=2).stderr
    assert not (project.folder / "pytools.lock").exists()


@pytest.mark.slow
def test_cu118_has_its_own_gcc_for_manylinux2014_too(twins, environment):
    wheel = twins[0].build("--config=cu118", "--arch=8.0", "--manylinux=2014").wheel()
    assert "manylinux2014" in wheel.name
    assert "11.4.0" in wheel.readelf("--string-dump=.comment")
    assert environment.install_wheel(wheel).check("softmax", "host") == "cuda"
