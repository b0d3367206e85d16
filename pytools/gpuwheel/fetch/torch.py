"""Read how a torch release was built from its wheel."""

import re
from pathlib import Path

from gpuwheel.catalog.lock import TorchFacts
from gpuwheel.common.errors import FetchError
from gpuwheel.common.limits import RefusedArchive
from gpuwheel.common.safe_archives import DAMAGE, open_zip
from gpuwheel.common.torch_abi import has_new_string_abi

# pybind11 shares types only between modules whose tags agree. Older releases put the exact
# compiler ABI in the tag, so torch's extensions must claim torch's.
_PYBIND11_TAG = re.compile(rb"__pybind11_internals_v\d+(_[a-z]+)(_[a-z]+)(_cxxabi\d+)__")
_PYBIND11_MACROS = ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI")
_FLAG_LIST = re.compile(r"^(COMMON_\w+_FLAGS) = \[([^]]*)", re.MULTILINE)


def read_facts(wheel: Path, abi_tags: list[str]) -> TorchFacts:
    try:
        with open_zip(wheel) as archive:
            version = archive.read("torch/version.py").decode()
            cmake = archive.read("torch/share/cmake/Torch/TorchConfig.cmake").decode()
            extension = archive.read("torch/utils/cpp_extension.py").decode()
            new_abi = has_new_string_abi(archive.read("torch/lib/libc10.so"))
            tag = _PYBIND11_TAG.search(archive.read("torch/lib/libtorch_python.so"))
    except KeyError as error:
        raise FetchError(f"{wheel.name} is not laid out as a torch wheel: {error}") from error
    except (RefusedArchive, *DAMAGE) as error:
        raise FetchError(f"cannot read {wheel.name}: {error}") from error
    cuda = re.search(r"^cuda\b.*= *['\"](.+)['\"]", version, re.MULTILINE)
    standard = re.search(r"CXX_STANDARD (\d+)", cmake)
    tags = zip(_PYBIND11_MACROS, tag.groups(), strict=True) if tag else ()
    return TorchFacts(
        cuda=cuda[1] if cuda else None,
        cxx11_abi=new_abi,
        cxx_standard=int(standard[1]) if standard else 17,
        pybind11_defines=[f'{macro}="{value.decode()}"' for macro, value in tags],
        abi_tags=abi_tags,
        defines=[
            f"{name} {define}"
            for name, flags in _FLAG_LIST.findall(extension)
            for define in re.findall(r"""['"]-D(.+?)['"]""", flags)
        ],
    )
