"""//wheels:torch_stack, installed as its users would."""

import json
import sys

import pytest

from support.sdks import run

pytestmark = pytest.mark.slow

FROM_SOURCE = {
    "timm": "1.0.32",
    "torchaudio": "2.6.0+cpu",
    "torchtext": "0.6.0",
    "torchvision": "0.21.0+cpu",
    "transformers": "4.57.6",
}
USE = """
    import sphericart_sycl, timm, torch, torchaudio, torchtext, torchvision, transformers, triton
    image = torch.arange(48, dtype=torch.uint8).reshape(3, 4, 4)
    assert torchvision.io.decode_png(torchvision.io.encode_png(image)).equal(image)
    boxes = torch.tensor([[0.0, 0, 2, 2], [0, 0, 2, 2.1], [5, 5, 6, 6]])
    print(torchvision.ops.nms(boxes, torch.tensor([0.5, 0.9, 0.1]), 0.5).tolist())
    a, b = torch.tensor([1.0, -0.5]), torch.tensor([1.0, 0.0])
    print(torchaudio.functional.lfilter(torch.tensor([1.0, 0, 0]), a, b).tolist())
    print(torchaudio._extension._IS_TORCHAUDIO_EXT_AVAILABLE, "intel" in triton.backends.backends)
"""


@pytest.fixture(scope="module")
def folders(projects):
    project = projects.checkout()
    built = project.build("//wheels:torch_stack", "--config=xpu,cpu")
    return {each["config"]: project.folder / each["path"] for each in built.json["bundles"]}


def test_the_manifests_say_what_each_wheel_is(folders):
    for config, folder in folders.items():
        manifest = json.loads((folder / "manifest.json").read_text())
        expected = {name: (version, "built") for name, version in FROM_SOURCE.items()}
        expected["torch"] = ("2.6.0", "prebuilt")
        if config == "xpu":
            expected["sphericart-sycl"] = ("2.0.4+xpu", "built")
            expected["triton-xpu"] = ("3.2.0b1", "prebuilt")
        assert {w["name"]: (w["version"], w["kind"]) for w in manifest["wheels"]} == expected
        assert (manifest["torch"]["index"], manifest["torch"]["build"]) == ("pypi", "cu124")
        assert ("It is no xpu build" in manifest["torch"]["note"]) == (config == "xpu")


def test_it_installs_with_no_index_and_imports(folders, environment):
    wheels = sorted(folders["xpu"].glob("*.whl"))
    pip = (sys.executable, "-m", "pip", "--python", environment.python)
    # This leaves just their other requirements.
    environment.install(*wheels, "setuptools")
    run(*pip, "uninstall", "--yes", *(wheel.name.split("-")[0] for wheel in wheels))
    run(*pip, "install", "--no-index", "--no-compile", *wheels)
    assert environment.evaluate(USE).splitlines() == ["[1, 2]", "[1.0, 0.5, 0.25]", "True True"]
