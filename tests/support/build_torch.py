"""The torch that a project's build gets, laid out with no Bazel and no sandbox."""

import subprocess
import textwrap

from gpuwheel.actions.pep517.overlay import overlay
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.pep517.torch_package import add_torch, unanswered_question
from support.sdks import sdk

#: Config -> torch's word for it, what torch.version says, and architectures.
PLATFORMS = {
    "cpu": ("", {}, []),
    "cu124": ("cuda", {"cuda": "12.4"}, ["sm_75", "sm_90", "compute_90"]),
    "cu121": ("cuda", {"cuda": "12.1"}, ["sm_90"]),
    "rocm6.1": ("hip", {"hip": "6.1.0", "rocm": "6.1.0"}, ["gfx90a"]),
    "xpu": ("xpu", {}, ["spir64"]),
}


def run_beside_torch(folder, script, config, release, python):
    """Returns the script's process, and the first question that the stand-in could not answer."""
    backend, reports, archs = PLATFORMS[config]
    torch = {"version": release, "label": config, "reports": reports, "pybind11_defines": []}
    torch |= {"cxx11_abi": False, "cxx_standard": 17, "cuda": "12.4", "defines": []}
    torch["libraries"] = [f"c10_{backend}", f"torch_{backend}"] if backend else []
    overlay(sdk(f"torch-{release}"), folder / "torch")
    sandbox = Sandbox(folder, None, [])
    add_torch(sandbox, torch, archs, folder / "site")
    (folder / "site/script.py").write_text(textwrap.dedent(script))
    command = [python, "-B", folder / "site/script.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done, unanswered_question(sandbox)
