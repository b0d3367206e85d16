"""The torch that a project's build imports, laid out over a real release's files."""

import subprocess
import sys
import textwrap

import pytest

from gpuwheel.actions.pep517.overlay import overlay
from gpuwheel.actions.pep517.requirements import of_torch
from gpuwheel.actions.pep517.sandbox import Sandbox
from gpuwheel.actions.pep517.torch_package import add_torch
from gpuwheel.catalog.table import load_table
from support.marks import slow_except
from support.sdks import sdk

#: Config -> torch's word for it, what torch.version says, and architectures.
PLATFORMS = {
    "cpu": ("", {}, []),
    "cu124": ("cuda", {"cuda": "12.4"}, ["sm_75", "sm_90", "compute_90"]),
    "rocm6.1": ("hip", {"hip": "6.1.0", "rocm": "6.1.0"}, ["gfx90a"]),
    "xpu": ("xpu", {}, ["spir64"]),
}


@pytest.fixture
def build(tmp_path):
    """Runs a script beside the stand-in, and returns the process and the warnings for the user."""

    def run(script, config="cu124", release="2.5.0", python=sys.executable):
        backend, reports, archs = PLATFORMS[config]
        torch = {"version": release, "label": config, "reports": reports, "pybind11_defines": []}
        torch |= {"cxx11_abi": False, "cxx_standard": 17}
        torch["libraries"] = [f"c10_{backend}", f"torch_{backend}"] if backend else []
        overlay(sdk(f"torch-{release}"), tmp_path / "torch")
        add_torch(Sandbox(tmp_path, None, []), torch, archs, tmp_path / "site")
        (tmp_path / "site/script.py").write_text(textwrap.dedent(script))
        (tmp_path / "warnings").touch()
        command = [python, "-B", tmp_path / "site/script.py"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done, (tmp_path / "warnings").read_text()

    return run


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("cpu", "False 0 False False False False"),
        ("cu124", "True 2 True True True False"),
        ("rocm6.1", "True 1 True True True False"),
        ("xpu", "False 0 False False False True"),
    ],
)
def test_it_reports_its_own_platform_and_no_other(build, config, expected):
    script = """
        import torch
        from torch import backends, cuda, distributed, xpu
        assert distributed.is_available() and not cuda.is_initialized()
        assert not hasattr(torch.version, "rocm")
        print(cuda.is_available(), cuda.device_count(), cuda.is_bf16_supported(), end=" ")
        print(backends.cudnn.is_available(), distributed.is_nccl_available(), xpu.is_available())
    """
    done, warnings = build(script, config)
    assert (done.stdout.strip(), done.stderr, warnings) == (expected, "", "")


def test_it_reports_the_nccl_and_cudnn_of_its_release(build):
    done, _ = build(
        "import torch; print(torch.cuda.nccl.version(), torch.backends.cudnn.version())"
    )
    assert done.stdout == "(2, 21, 5) 90100\n"


@pytest.mark.parametrize("release", slow_except(load_table().releases["torch"], "2.5.0"))
def test_the_releases_own_cpp_extension_needs_only_what_a_build_gets(
    build, release, environment, tmp_path
):
    script = """
        from torch.utils.cpp_extension import include_paths
        from torch.utils.hipify import hipify_python
        print(include_paths()[0])
    """
    environment.install(*of_torch(sdk(f"torch-{release}")))
    done, warnings = build(script, "cpu", release, environment.python)
    assert (done.stdout, warnings) == (f"{tmp_path}/site/torch/include\n", ""), done.stderr


def test_names_that_are_only_imported_stop_nothing(build):
    done, warnings = build("""
        import torch.nn.functional as F
        import torch.utils.data
        from torch import Tensor, nn
        from torch._C import (
            parse_schema,
        )
    """)
    assert (done.returncode, done.stderr, warnings) == (0, "", "")


@pytest.mark.parametrize(
    "use",
    ["thing()", "thing.member", "bool(thing)", "thing == 1", "f'{thing}'", "class A(thing): 1"],
)
def test_using_an_imported_name_is_an_error(build, use):
    done, _ = build(f"from torch._C import thing\n{use}")
    assert done.returncode == 1
    assert "torch._C.thing" in done.stderr.splitlines()[-1]
    assert done.stderr.endswith("is not in the torch that gpuwheel gives to builds\n")


def test_a_name_that_a_real_module_lacks_cannot_be_imported(build):
    done, _ = build("from torch.version import novelty")
    assert "ImportError: cannot import name 'novelty'" in done.stderr


@pytest.mark.parametrize(
    ("script", "answer"),
    [
        ("import torch; assert not hasattr(torch.cuda, 'novelty')", "no"),
        ("try:\n    from torch.cuda import novelty\nexcept ImportError:\n    exit(1)", "yes"),
        ("import importlib.util as u\nassert u.find_spec('torch.cuda.novelty')", "yes"),
    ],
)
def test_the_user_is_warned_of_an_answer_that_is_a_guess(build, script, answer):
    done, warnings = build(script)
    assert done.returncode == 0, done.stderr
    (warning,) = warnings.splitlines()
    assert "whether torch has torch.cuda.novelty." in warning
    assert f"said {answer}." in warning
