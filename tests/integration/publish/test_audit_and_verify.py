"""What the build's checks and `pytools verify` must agree on: labels, tags and symbols."""

import dataclasses
import zipfile
from types import SimpleNamespace

import pytest

from gpuwheel.actions.pep517.device_check import NoDeviceCode, check_built
from gpuwheel.actions.wheel.finish import finish
from gpuwheel.actions.wheel.request import FinishRequest
from gpuwheel.actions.wheel.sbom import Provenance
from gpuwheel.actions.wheel.versioning import Versioning
from gpuwheel.catalog.table import load_table
from gpuwheel.common.errors import UsageError, VerificationError
from gpuwheel.publish.verify import verify
from support.libraries import calling, link_library, needing
from support.made_wheels import make_wheel
from support.sdks import sdk

CONFIGS = load_table().configs
PROVIDED = ["libcu*", "libnv*", "libamd*", "libhip*", "libsycl*", "libtorch*", "libother*"]
INIT = "void PyInit_m(void) {}\n"
FOR_311 = "m.cpython-311-x86_64-linux-gnu.so"
FOR_312 = "m.cpython-312-x86_64-linux-gnu.so"


def opening(name):
    return f'#include <dlfcn.h>\nvoid* load(void) {{ return dlopen("{name}", RTLD_NOW); }}'


class Judge:
    """Gives one project's wheel to the finishing step, and to `verify`."""

    def __init__(self, folder):
        self.folder = folder

    def wheel(self, files, *fields, config="cpu", tag="cp311-cp311", build=""):
        self.config = CONFIGS[config]
        options = {"platform": "manylinux_2_28_x86_64", "files": files, "tag": tag, "build": build}
        self.assembled = make_wheel(self.folder / "in", "payload", "0", *fields, **options)
        self.labelled = make_wheel(self.folder / "in", "a", f"1+{config}", *fields, **options)
        return self

    def finished(self, **changes):
        """The wheel is taken for a project's own, built with --arch."""
        config, out = self.config, self.folder / "out"
        out.mkdir(exist_ok=True)
        empty = dict.fromkeys(field.name for field in dataclasses.fields(FinishRequest))
        provenance = Provenance(sdks={}, sources=[], files=[], project=[], wheels=[])
        fields = {
            "assembled": str(self.assembled),
            "folder": str(out),
            "report": str(out / "report.json"),
            "versioning": Versioning("{config}"),
            "config": config.name,
            "python": "3.11",
            "platform": "x86_64",
            "symbols": [],
            "extensions": {},
            "provided_libraries": PROVIDED,
            "archs": config.archs[:1],
            "sdk": f"{config.vendor} {config.version}",
            "vendor": config.vendor,
            "known_archs": config.archs,
            "requires": [],
            "runtime_libraries": config.runtime_libraries,
            "glibc": config.glibc,
            "sysroot": str(sdk("gcc") / "x86_64-conda-linux-gnu/sysroot"),
            "provenance": provenance,
        }
        finish(FinishRequest(**empty | fields | changes))
        (wheel,) = out.glob("*.whl")
        return wheel

    def faults(self):
        found = verify(self.labelled, CONFIGS, PROVIDED).faults
        return [f"{fault.kind}: {fault.message}" for fault in found]

    def check_built(self):
        config = self.config
        cell = SimpleNamespace(config=config.name, vendor=config.vendor, archs=config.archs[:1])
        cell.platform, cell.pure = "x86_64", False
        return check_built(self.folder, self.assembled, cell)

    def assert_sound(self):
        assert self.faults() == []
        assert f"+{self.config.name}-" in self.finished().name

    def assert_refused(self, kind, message, **changes):
        (fault,) = self.faults()
        assert fault.startswith(f"{kind}: ")
        assert message in fault
        with pytest.raises(VerificationError) as refusal:
            self.finished(**changes)
        assert message in str(refusal.value)


@pytest.fixture
def judge(tmp_path):
    return Judge(tmp_path)


@pytest.fixture
def library(tmp_path):
    def link(code, *needed, name="library.so"):
        return link_library(tmp_path, name, *needing(tmp_path, *needed), "-ldl", code=code)

    return link


@pytest.mark.parametrize(
    ("config", "code", "needed"),
    [
        ("cu124", calling("cudaGetDeviceCount"), ["libcudart.so.12"]),
        ("cu124", calling("cuInit"), ["libcuda.so.1"]),
        ("cu124", calling("nvrtcCompileProgram"), ["libnvrtc.so.12"]),
        ("cu124", calling("cublasSgemm_v2"), ["libcublas.so.12"]),
        ("cu124", calling("_ZN3c104cuda12device_countEv"), ["libcudart.so.12"]),
        ("cu124", opening("libnvrtc.so"), []),
        ("cu124", opening("/usr/lib64/libcuda.so.1"), []),
        ("cu124", opening("libcudart.so.%d"), []),
        ("rocm6.1", calling("hipMalloc"), ["libamdhip64.so.6"]),
        ("rocm6.1", calling("hiprtcCompileProgram"), ["libhiprtc.so.6"]),
        ("rocm6.1", opening("libhiprtc.so"), []),
        ("xpu", calling("_ZN4sycl3_V16deviceC1Ev"), ["libsycl.so.8"]),
        ("xpu", opening("libze_loader.so.1"), []),
    ],
)
def test_a_use_of_the_runtime_earns_the_label(judge, library, config, code, needed):
    judge.wheel({"a.so": library(code, *needed)}, config=config).assert_sound()
    assert judge.check_built() == []


def test_a_bundled_runtime_earns_the_label(judge, library):
    files = {"a/libamdhip64.so": library("", name="libamdhip64.so.6")}
    judge.wheel(files, config="rocm6.1").assert_sound()


@pytest.mark.parametrize(
    ("code", "needed"),
    [
        ("", []),
        (calling("curl_easy_init"), ["libcudart.so.12"]),
        (opening("plugin.so"), ["libcudart.so.12"]),
        (opening("libggml-cuda.so"), []),
        (opening("built without libcuda.so support"), []),
        ('const char* name = "libcuda.so.1";', []),
        (opening("libamdhip64.so"), []),
    ],
    ids=[
        "plain",
        "unused runtime",
        "unused runtime, and opens plugins",
        "another library",
        "a sentence",
        "opens nothing",
        "another vendor",
    ],
)
def test_a_cpu_only_binary_does_not_earn_the_label(judge, library, code, needed):
    judge.wheel({"a.so": library(code, *needed)}, config="cu124")
    judge.assert_refused("label", "labelled cu124, and has n", archs=[])
    with pytest.raises(NoDeviceCode, match="labelled cu124"):
        judge.check_built()


@pytest.mark.parametrize(
    ("tag", "name", "python"),
    [
        ("cp310-abi3", FOR_311, "3.10"),
        ("cp311-abi3", FOR_311, "3.12"),
        ("py3-none", FOR_311, "3.7"),
        ("cp312-cp312", FOR_311, "3.12"),
        ("cp311.cp312-none", FOR_311, "3.12"),
        ("cp314-cp314t", "m.cpython-314-x86_64-linux-gnu.so", "3.14"),
        ("cp311-cp311", "m.cpython-311-aarch64-linux-gnu.so", "3.11"),
        ("cp312-cp312", "m/__init__.cpython-311-x86_64-linux-gnu.so", "3.12"),
    ],
)
def test_a_module_that_the_tag_cannot_import_is_refused(judge, library, tag, name, python):
    judge.wheel({name: library(INIT)}, tag=tag)
    judge.assert_refused("tag", f"promises Python {python}, which cannot import {name}")


@pytest.mark.parametrize(
    ("tag", "names", "fields"),
    [
        ("cp311-cp311", [FOR_311, FOR_312], []),
        ("cp311-cp311", ["m.abi3.so"], []),
        ("cp37-cp37m", ["m.cpython-37m-x86_64-linux-gnu.so"], []),
        ("cp314-cp314t", ["m.cpython-314t-x86_64-linux-gnu.so"], []),
        ("cp39-abi3", ["m.abi3.so", "sub/m.so"], []),
        ("py3-none", [FOR_311, FOR_312], ["Requires-Python: >=3.11.4,<3.13"]),
        ("cp39-abi3", ["loaded_by_path.cpython-311-x86_64-linux-gnu.so"], []),
    ],
)
def test_modules_that_every_python_of_the_tag_can_import_pass(judge, library, tag, names, fields):
    files = {name: library("" if name.startswith("loaded") else INIT) for name in names}
    judge.wheel(files, *fields, tag=tag).assert_sound()


def test_a_module_with_another_name_than_its_file_is_refused(judge, library):
    judge.wheel({FOR_311: library("void PyInit_other(void) {}")})
    judge.assert_refused("tag", "it defines PyInit_other, and not PyInit_m")


def test_a_module_with_no_suffix_is_held_to_the_stable_abi_of_its_tag(judge, library):
    judge.wheel({"m.so": library(INIT + calling("PyRun_SimpleString"))}, tag="cp39-abi3")
    with pytest.raises(VerificationError, match=r"stable ABI of Python 3\.9: it uses PyRun_Simple"):
        judge.finished()


@pytest.mark.parametrize("text", ["numpy>=1.20.*", "torch>=2.0'", "a b", "six; python_version >"])
@pytest.mark.parametrize("changes", [{}, {"sysroot": None}], ids=["own", "repacked"])
def test_an_invalid_requirement_is_refused(judge, text, changes):
    judge.wheel({}, "Requires-Dist: six (>=1.0)", f"Requires-Dist: {text}")
    message = f"invalid requirement '{text}'"
    judge.assert_refused("archive", message, **changes)


FROM_TORCH_AND_ROCM = [
    "hipMalloc",
    "__hipRegisterFatBinary",
    "rocblas_sgemm",
    "_ZN3c103hip19getCurrentHIPStreamEa",
    "_ZNK2at10TensorBase8data_ptrIfEEPT_v",
    "_ZTVN5torch8autograd12AutogradMetaE",
    "_ZTI12python_error",
    "_Z16THPVariable_WrapN2at10TensorBaseE",
    "_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb",
    "_ZSt17__throw_bad_allocv",
    "THPVariableClass",
    "aoti_torch_get_dim",
    "GOMP_parallel",
    "sgemm_",
    "fmax",
    "pthread_create",
    "PyLong_FromLong",
]
ROCM_TORCH = ["libamdhip64.so.6", "libtorch_hip.so"]


@pytest.mark.parametrize(
    "symbol",
    [
        "launch",
        "hip_forward",
        "_Z7forwardN2at6TensorE",
        "_ZN9attention7forwardERKN3c106ScalarE",
        "_ZTVN2my5CacheE",
        "_Z21__device_stub__kernelPf",
    ],
)
def test_a_rocm_torch_wheel_must_define_its_own_symbols(judge, library, symbol):
    module = library(calling(symbol, *FROM_TORCH_AND_ROCM), *ROCM_TORCH)
    judge.wheel({"ops.so": module}, config="rocm6.1")
    judge.assert_refused("library", f"nothing defines {symbol}", torch="2.5.0")
    assert judge.faults()[0].endswith(f"nothing defines {symbol}")


def test_a_symbol_that_another_library_may_define_passes(judge, library):
    code = calling("launch", *FROM_TORCH_AND_ROCM)
    files = {"ops.so": library(code, *ROCM_TORCH), "b.so": library("void launch(void) {}")}
    judge.wheel(files, config="rocm6.1").assert_sound()
    files = {"ops.so": library(code, *ROCM_TORCH, "libother.so")}
    judge.wheel(files, config="rocm6.1").assert_sound()


def test_a_projects_own_module_must_not_lack_a_source(judge, library):
    files = {FOR_311: library(INIT + calling("answer"))}
    with pytest.raises(VerificationError, match="nothing defines answer"):
        judge.wheel(files).finished()
    judge.wheel(files | {"loaded_first.so": library("void answer(void) {}")}).assert_sound()


def test_a_module_may_take_symbols_from_the_libraries_that_python_has_loaded(judge, library):
    module = library(INIT + calling("fmax", "exp", "pthread_create", "openpty"))
    judge.wheel({FOR_311: module}).assert_sound()


@pytest.mark.parametrize("symbol", ["shm_open", "thrd_create"], ids=["librt", "glibc 2.28"])
def test_a_module_must_link_what_python_lacks_on_an_old_glibc(judge, library, symbol):
    with pytest.raises(VerificationError, match=f"nothing defines {symbol}"):
        judge.wheel({FOR_311: library(INIT + calling(symbol))}).finished()


def test_the_build_tag_reaches_the_name_and_the_wheel_file(judge):
    wheel = judge.wheel({}, tag="py3-none", build="7b").finished()
    assert wheel.name == "payload-0-7b-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as archive:
        assert b"\nBuild: 7b\n" in archive.read("payload-0.dist-info/WHEEL")
    assert verify(wheel, CONFIGS, []).faults == []
    (fault,) = verify(
        wheel.rename(wheel.with_name("payload-0-py3-none-any.whl")), CONFIGS, []
    ).faults
    assert fault.message == "WHEEL has the build tag 7b, and the file name none"


def test_a_build_tag_that_no_file_name_can_hold_is_refused(judge):
    files = {"payload-0.dist-info/WHEEL": b"Build: 1-beta\nTag: py3-none-any\n"}
    with pytest.raises(UsageError, match="the build tag '1-beta'"):
        judge.wheel(files).finished()
