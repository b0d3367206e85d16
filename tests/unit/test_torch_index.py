"""Find a config's own torch in an index that is laid out like PyTorch's."""

import pytest

from gpuwheel.common.errors import FetchError
from gpuwheel.fetch import pypi
from gpuwheel.fetch.network import Network
from support.file_server import serving

OTHERS = ["-cp311-cp311-manylinux_2_28_aarch64", "-cp311-none-macosx_11_0_arm64"]


def find(folder, label, *endings):
    names = [f"torch-2.6.0{ending}.whl" for ending in endings]
    (folder / label / "torch").mkdir(parents=True)
    for name in names:
        (folder / label / "torch" / name).write_text(name)
    with serving(folder) as server:
        network = Network({"pypi": f"{server.address}/{label}"})
        package, abi_tags = pypi.find_for_any_python("torch==2.6.0", network, local_versions=True)
    return package.version, abi_tags


def test_other_platforms_and_variants_are_passed_over(tmp_path):
    ours = ["+cpu-cp311-cp311-linux_x86_64", "+cpu-cp312-cp312-linux_x86_64"]
    more = ["+cpu-cp313-cp313-win_amd64", "+cpu.cxx11.abi-cp310-cp310-linux_x86_64"]
    assert find(tmp_path, "cpu", *ours, *more, *OTHERS) == ("2.6.0+cpu", ["cp311", "cp312"])


def test_a_mirror_may_have_any_name(tmp_path):
    found = find(tmp_path, "mirror", "+cu124-cp311-cp311-linux_x86_64", *OTHERS)
    assert found == ("2.6.0+cu124", ["cp311"])


def test_an_index_of_several_platforms_is_refused(tmp_path):
    with pytest.raises(FetchError, match=r"several builds .*: 2\.6\.0\+cpu, 2\.6\.0\+cu124"):
        find(tmp_path, "whl", "+cpu-cp311-cp311-linux_x86_64", "+cu124-cp311-cp311-linux_x86_64")
