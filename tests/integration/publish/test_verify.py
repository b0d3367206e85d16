"""`pytools verify`, on wheels with one fault each, and on published ones."""

import zipfile
from functools import partial

import pytest

from support.libraries import calling, link_library
from support.made_wheels import make_wheel
from support.project import Project
from support.sdks import archive, binutil, run

TAG = "manylinux_2_28_x86_64"


@pytest.fixture
def verify(tmp_path):
    def faults_of(wheel, *options, sound=False):
        result = Project(tmp_path).run(
            "verify", "--json", wheel, *options, expect=0 if sound else 4
        )
        (verdict,) = result.json["wheels"]
        return verdict if sound else [f"{f['kind']}: {f['message']}" for f in verdict["faults"]]

    return faults_of


@pytest.fixture
def library(tmp_path):
    return partial(link_library, tmp_path)


def rewritten(wheel, changes):
    """None removes a member."""
    with zipfile.ZipFile(wheel) as source:
        members = {name: source.read(name) for name in source.namelist()} | changes
    with zipfile.ZipFile(wheel, "w") as target:
        for name, data in members.items():
            if data is not None:
                target.writestr(name, data)
    return wheel


def test_record_must_match_the_archive(tmp_path, verify):
    wheel = make_wheel(tmp_path, "a", "1", files={"gone.py": b""})
    assert verify(rewritten(wheel, {"a.py": "2", "gone.py": None, "../new.py": ""})) == [
        "record: the archive would write outside its folder: ../new.py",
        "record: RECORD lacks ../new.py",
        "record: RECORD names files that are missing: gone.py",
        "record: RECORD has a wrong hash or size for a.py",
    ]


def test_a_renamed_wheel_disagrees_with_itself(tmp_path, verify):
    wheel = make_wheel(tmp_path, "a", "1").rename(tmp_path / "a-1+cpu-cp311-none-any.whl")
    assert verify(wheel) == [
        "name: METADATA says a 1, and the file name a 1+cpu",
        "name: the .dist-info folder says a 1, and the file name a 1+cpu",
        "tag: WHEEL has the tags py3-none-any, and the file name cp311-none-any",
    ]


def test_what_is_no_wheel_is_a_fault_and_no_traceback(tmp_path, verify, library):
    wheel = make_wheel(tmp_path, "a", "1", platform=TAG, files={"a.so": library("a.so")[:200]})
    assert "a.so is a damaged ELF file" in verify(wheel)[0]
    assert verify(rewritten(wheel, {"a-1.dist-info/WHEEL": None})) == ["archive: it has no WHEEL"]
    wheel.write_bytes(wheel.read_bytes()[:100])
    assert verify(wheel)[0].startswith("archive: it is damaged")
    assert verify(wheel.rename(tmp_path / "a.zip"))[0].startswith("name: ")


def test_a_tag_must_be_earned(tmp_path, verify, library):
    code = "#include <sys/random.h>\nlong f(void* p) { return getrandom(p, 1, 0); }"
    files = {"a.abi3.so": library("a.so", code=code)}
    assert verify(make_wheel(tmp_path, "a", "1", platform="manylinux2014_x86_64", files=files)) == [
        "tag: it claims manylinux2014_x86_64, and earns manylinux_2_26_x86_64: it needs GLIBC_2.25"
    ]
    assert "tagged for any platform" in verify(make_wheel(tmp_path, "a", "1", files=files))[0]
    sound = verify(make_wheel(tmp_path, "a", "1", platform=TAG, files=files), sound=True)
    assert list(sound) == ["path", "archs", "earned_tag", "binaries_read", "sizes", "faults"]
    assert (sound["earned_tag"], sound["binaries_read"]) == ("manylinux_2_26_x86_64", True)
    exact = make_wheel(tmp_path, "a", "1", platform="manylinux_2_25_x86_64", files=files)
    assert verify(exact, sound=True)["faults"] == []


def test_binaries_for_another_platform_are_not_passed_in_silence(tmp_path, verify, library):
    module = library("a.so", code="void PyInit_a(void) {}")
    assert "for any platform" in verify(make_wheel(tmp_path, "a", "1", files={"a.so": module}))[0]
    files = {"a.abi3.so": module[:18] + b"\xb7\0" + module[20:]}
    assert verify(make_wheel(tmp_path, "a", "1", platform=TAG, files=files)) == [
        "tag: it holds a.abi3.so, which x86-64 cannot load"
    ]
    arm = make_wheel(
        tmp_path, "a", "1", platform="manylinux_2_28_aarch64", files={"a.abi3.so": module}
    )
    assert verify(arm) == ["tag: it holds a.abi3.so, which aarch64 cannot load"]
    power = make_wheel(tmp_path, "a", "1", platform="manylinux_2_28_ppc64le", files=files)
    assert verify(power, sound=True)["binaries_read"] is False
    assert "(not read)" in Project(tmp_path).run("verify", power).stdout
    fixture = make_wheel(tmp_path, "a", "1", files={"cut.bin": files["a.abi3.so"][:200]})
    assert verify(fixture, sound=True)["faults"] == []


def test_a_library_must_be_in_reach_or_from_the_right_requirement(tmp_path, verify, library):
    names = ["libcudart.so.12", "libcurl.so.4", "libdeep.so"]
    files = {"p/deep/libdeep.so": [library(name) for name in names][-1]}
    needs = ["-Wl,--no-as-needed", *(f"-l:{name}" for name in names)]

    def lacking(requirement, *options):
        members = files | {"p/a.so": library("a.so", *needs, *options)}
        field = f"Requires-Dist: {requirement}"
        faults = verify(make_wheel(tmp_path, "a", "1", field, platform=TAG, files=members))
        return [fault.split()[3].rstrip(",") for fault in faults]

    assert lacking("nvidia-cuda-runtime-cu11") == names
    assert lacking("nvidia-cuda-runtime-cu12") == names[1:]
    assert lacking("torch", "-Wl,-rpath,$ORIGIN/deep") == ["libcurl.so.4"]


def test_it_finds_a_bundles_wheels_and_needs_no_sound_project(tmp_path):
    make_wheel(tmp_path / "stack-cpu-py3.11", "a", "1")
    project = Project(tmp_path)
    project.write({"stack-cpu-py3.11/manifest.json": "{}", "pyproject.toml": "[broken"})
    assert "a-1-py3-none-any.whl" in project.run("verify", ".").stdout


def test_bad_runpaths_libraries_drivers_and_labels_are_faults(tmp_path, verify, library):
    files = {"libcuda.so.1": library("libcuda.so.1")}
    library("libcublasLt.so.12")
    library("libown.so")
    needs = ["-Wl,--no-as-needed", "-l:libcublasLt.so.12", "-lown", "-l:libcuda.so.1"]
    files["a.so"] = library("a.so", *needs, "-Wl,-rpath,$ORIGIN:/opt/build")
    assert verify(make_wheel(tmp_path, "a", "1+rocm6.2", platform=TAG, files=files)) == [
        "driver: libcuda.so.1 is a driver or its stub, and only the host's own can work",
        "runpath: a.so looks for libraries in '/opt/build'",
        "library: nothing provides libcublasLt.so.12, which is needed by a.so",
        "library: nothing provides libown.so, which is needed by a.so",
        "label: it is labelled rocm6.2, and has no device code or runtime for that",
    ]
    files = {"a.so": library("a.so", *needs, code=calling("cuInit"))}
    required = "Requires-Dist: nvidia-cublas-cu12"
    wheel = make_wheel(tmp_path, "a", "1+cu124", required, platform=TAG, files=files)
    assert verify(wheel, "--provided=libown*", sound=True)["faults"] == []


@pytest.mark.slow
def test_the_faults_of_the_published_triton_for_rocm(verify):
    faults = verify(archive("pytorch-triton-rocm", "published-wheels"))
    assert [fault.partition(":")[0] for fault in faults] == ["tag", "record", "record", "record"]
    assert "WHEEL has the tags cp311-cp311-linux_x86_64" in faults[0]
    assert "wrong hash or size for triton/_C/libtriton.so" in faults[3]


@pytest.mark.slow
def test_torch_2_7_has_one_absolute_runpath_and_no_other_fault(verify, tmp_path):
    wheel = archive("torch", "torch-2.7.0")
    (fault,) = verify(wheel)
    assert fault.startswith("runpath: functorch/_C.")
    with zipfile.ZipFile(wheel) as members:
        binary = members.extract(fault.split()[1], tmp_path)
    assert ":/usr/local/cuda/lib64" in run(binutil("readelf"), "--dynamic", binary)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("numpy", "published-wheels"),
        ("triton", "published-wheels"),
        ("torch", "torch-2.11.0"),
    ],
)
def test_sound_published_wheels_raise_no_alarm(verify, name, entry):
    verdict = verify(archive(name, entry), sound=True)
    assert ("sm_90" in verdict["archs"]) == (name == "torch")
