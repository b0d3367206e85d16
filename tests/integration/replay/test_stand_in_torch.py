"""The stand-in torch that a project's build imports, laid out over a real release's files."""

import sys

import pytest

from gpuwheel.actions.pep517.requirements import of_torch
from gpuwheel.catalog.table import load_table
from support.build_torch import run_beside_torch
from support.marks import slow_except
from support.sdks import sdk


@pytest.fixture
def build(tmp_path):
    """Runs a script beside the stand-in, and returns the process and its unanswered question."""

    def run(script, config="cu124", release="2.5.0", python=sys.executable):
        return run_beside_torch(tmp_path, script, config, release, python)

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
    done, question = build(script, config)
    assert (done.stdout.strip(), done.stderr, question) == (expected, "", None)


@pytest.mark.parametrize("config", ["cu124", "cu121"])
def test_it_reports_the_nccl_and_cudnn_of_pypis_build_and_warns_for_another(
    build, config, tmp_path
):
    script = "import torch; print(torch.cuda.nccl.version(), torch.backends.cudnn.version())"
    assert build(script, config)[0].stdout == "(2, 21, 5) 90100\n"
    assert (tmp_path / "warnings").exists() == (config == "cu121")


@pytest.mark.slow
@pytest.mark.parametrize(("config", "is_xpu"), [("xpu", True), ("rocm6.1", False)])
def test_it_reports_xccl_only_for_xpu(build, config, is_xpu):
    script = "import torch; print(torch._C._has_xpu, torch.distributed.is_xccl_available())"
    done, question = build(script, config, "2.11.0")
    assert (done.stdout, question) == (f"{is_xpu} {is_xpu}\n", None)


@pytest.mark.parametrize("release", slow_except(load_table().releases["torch"], "2.5.0"))
def test_the_releases_own_cpp_extension_needs_only_what_a_build_gets(
    build, release, environment, tmp_path
):
    script = """
        try:
            from torch.utils.cpp_extension import BuildExtension, CppExtension, include_paths
            from torch.utils.hipify import hipify_python
        except ImportError:
            raise
        import setuptools
        extension = CppExtension("ops", ["ops.cc"])
        BuildExtension(setuptools.Distribution({"ext_modules": [extension]})).ensure_finalized()
        print(include_paths()[0])
    """
    environment.install(*of_torch(sdk(f"torch-{release}")))
    done, question = build(script, "cpu", release, environment.python)
    assert (done.stdout, question) == (f"{tmp_path}/site/torch/include\n", None), done.stderr


def test_names_that_are_only_imported_stop_nothing(build):
    done, question = build("""
        import torch.nn.functional as F
        import torch.utils.data
        from torch import Tensor, nn
        from torch._C import (
            parse_schema,
        )
        import inspect
        inspect.stack()  # It looks into every module.
    """)
    assert (done.returncode, done.stderr, question) == (0, "", None)


@pytest.mark.parametrize(
    "use",
    [
        "thing()",
        "thing.member",
        "bool(thing)",
        "thing == 1",
        "1 + thing",
        "thing | None",
        "f'{thing}'",
        "{thing: 1}",
        "isinstance(1, thing)",
        "isinstance(thing, type)",
        "class A(thing): 1",
    ],
)
def test_using_an_imported_name_is_a_question_even_if_the_error_is_caught(build, use):
    done, question = build(f"from torch._C import thing\ntry:\n  {use}\nexcept Exception:\n  pass")
    assert done.returncode == 0, done.stderr
    assert question.startswith("torch._C.thing")


def test_a_name_that_a_real_module_lacks_cannot_be_imported(build):
    done, question = build("from torch.version import novelty")
    assert "ImportError: cannot import name 'novelty'" in done.stderr
    assert question is None


GUARDED_CALL = """
def probe():
    from torch.cuda import novelty
try:
    probe()
except ImportError:
    pass
"""
IN_A_SUBPROCESS = """
import os, subprocess, sys
subprocess.run([sys.executable, "-Bc", "import torch.nn"], cwd=os.path.dirname(__file__))
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("import torch; hasattr(torch.cuda, 'novelty')", "torch.cuda.novelty"),
        ("try:\n  from torch.cuda import novelty\nexcept ImportError:\n  1", "torch.cuda.novelty"),
        (GUARDED_CALL, "torch.cuda.novelty"),
        ("import importlib.util as u\nu.find_spec('torch.cuda.novelty')", "torch.cuda.novelty"),
        (IN_A_SUBPROCESS, "torch.nn"),
        ("import torch; 'float8_e5m2' in dir(torch)", "the names in torch"),
        ("import torch; 'float8_e5m2' in vars(torch)", "the names in torch"),
        ("from torch.cuda import *", "torch.cuda.__all__"),
        ("import torch; torch._C.__file__", "torch._C.__file__"),
        ("import torch; torch.__config__.show()", "torch.__config__.show"),
    ],
)
def test_a_test_for_what_it_does_not_know_is_a_question(build, script, expected):
    assert build(script)[1] == expected


@pytest.mark.parametrize(
    ("use", "is_answered"),
    [
        ("assert 'backend: OpenMP' in info and 'OpenMP not found' not in info", True),
        ("'MKL' in info", False),
        ("info.splitlines()", False),
    ],
)
def test_it_knows_only_the_backend_of_parallel_info(build, use, is_answered):
    done, question = build(f"from torch.__config__ import parallel_info as p\ninfo = p()\n{use}")
    assert done.returncode == 0, done.stderr
    assert question == (None if is_answered else "torch.__config__.parallel_info()")


def test_it_does_not_offer_a_name_that_came_with_a_later_release(build):
    _, question = build("import torch; torch.xpu.is_available(); torch.xpu.get_arch_list()")
    assert question == "torch.xpu.get_arch_list"


def test_a_gpu_has_only_the_properties_of_its_architecture(build, tmp_path):
    done, question = build("""
        import torch
        gpu = torch.cuda.get_device_properties("cuda:1")
        print(gpu.major, gpu.minor, gpu.warp_size, hasattr(gpu, "total_memory"))
    """)
    assert (done.stdout, question) == ("7 5 32 False\n", None)
    assert "total_memory, which only a real GPU has" in (tmp_path / "warnings").read_text()


@pytest.mark.slow
def test_it_runs_on_the_oldest_python(build):
    script = "import torch.nn\nprint(torch.cuda.device_count(), hasattr(torch, 'ones'))"
    done, question = build(script, release="2.1.0", python=sdk("python-3.7") / "bin/python3")
    assert (done.stdout, question) == ("2 False\n", "torch.ones"), done.stderr
