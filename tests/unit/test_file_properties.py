"""Properties of the readers of locks, device code and archives."""

import gzip
import io
import json
import lzma
import re
import struct
import tarfile
import zipfile

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from gpuwheel.actions.wheel.binaries import open_elf
from gpuwheel.actions.wheel.device_code import architectures, compiled_by
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.catalog.cells import torch_conflict
from gpuwheel.catalog.lock import ECOSYSTEMS, Package, Pins, TorchFacts, read_lock, write_lock
from gpuwheel.common.errors import FetchError, UsageError, VerificationError
from gpuwheel.fetch.downloads import download_path
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.publish.entries import read_entry
from gpuwheel.publish.verify import verify
from support.made_wheels import make_wheel
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)

#: Each is a place, and the bytes to write there. Without any, the file ends there.
mutations = st.lists(
    st.tuples(
        st.integers(0, 4000),
        st.binary(max_size=4) | st.sampled_from([b"\xff" * 8, b"\0" * 8, b"\x08", b"\x7f" * 6]),
    ),
    min_size=1,
    max_size=3,
)


def mutated(data, changes):
    for place, new in changes:
        place %= len(data) or 1
        data = data[:place] + (new + data[place + len(new) :] if new else b"")
    return data


def outcome(kind, function, *arguments):
    """The result, or the error if it is of that kind."""
    try:
        return function(*arguments)
    except kind as error:
        return error


words = st.text('a1.-+ "\\é', max_size=5)
packages = st.builds(
    Package,
    st.sampled_from(ECOSYSTEMS),
    words,
    words,
    words,
    words.map("pool/{}.deb".format),
    st.integers(0, 10**11),
    st.sampled_from(["0" * 64, "ab" * 32]),
)
facts = st.builds(
    TorchFacts,
    st.sampled_from([None, "12.4"]),
    st.booleans(),
    st.just(17),
    st.lists(words, max_size=1),
    st.lists(words, max_size=1),
)


@settings(max_examples=30)
@given(st.dictionaries(words, st.lists(packages, max_size=2), max_size=2), facts)
def test_a_lock_reads_back_as_written_and_its_order_changes_no_byte(tmp_path, entries, torch):
    lock = {name: Pins(tuple(sorted(listed))) for name, listed in entries.items()}
    lock["torch-2.5.0"] = Pins((), torch)
    write_lock(tmp_path / "one", lock)
    backwards = {name: Pins(lock[name].packages[::-1], lock[name].torch) for name in reversed(lock)}
    write_lock(tmp_path / "other", backwards)
    assert read_lock(tmp_path / "one") == lock
    assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


PACKAGE = {"ecosystem": "pypi", "name": "a", "version": "1", "build": "py3-none-any"}
PACKAGE |= {"file": "a.whl", "size": 1, "sha256": "0" * 64}
TORCH = {"cuda": "12.4", "cxx11_abi": True, "cxx_standard": 17}
TORCH |= {"pybind11_defines": [], "abi_tags": ["cp311"]}


def lock_text(package=PACKAGE, torch=TORCH, name="torch-2.5.0"):
    sdks = {"a==1": {"packages": [package, PACKAGE]}, name: {"torch": torch, "packages": []}}
    return json.dumps({"format": 1, "sdks": sdks})


def use_lock(folder, data):
    """Where its packages would be stored, after all that a build asks of a lock."""
    (folder / "pytools.lock").write_bytes(data)
    lock = read_lock(folder / "pytools.lock")
    catalog = Catalog(CATALOG.table, lock | {"python-3.11": Pins(())}, folder, (), {})
    for version in catalog.torches:
        torch_conflict(catalog, catalog.configs["cu124"], version)
    assert "python-3.11" in catalog.locked_sdks
    return [download_path(package) for pins in lock.values() for package in sorted(pins.packages)]


@given(mutations.map(lambda changes: mutated(lock_text().encode(), changes)))
@example(b"[" * 100_000)
@example(lock_text(name="torch-new").encode())
@example(lock_text(torch=TORCH | {"cuda": "twelve"}).encode())
@example(lock_text(PACKAGE | {"build": "any"}).encode())
@example(lock_text(PACKAGE | {"file": "pool/.."}).encode())
@example(lock_text(PACKAGE | {"file": "a\0.whl"}).encode())
def test_any_bytes_are_a_usable_lock_or_are_refused_with_the_fix(tmp_path, data):
    found = outcome(FetchError, use_lock, tmp_path, data)
    if isinstance(found, FetchError):
        assert "pytools lock" in str(found) or "Upgrade gpuwheel" in str(found)
    else:
        assert all(len(path.resolve().parent.name) == 64 for path in found)


@given(st.sampled_from([*PACKAGE, *TORCH]), st.sampled_from([None, True, 1, 1.5, "1", [], [1], {}]))
def test_a_value_of_the_wrong_type_in_a_lock_is_refused_by_its_key(tmp_path, key, value):
    is_right = type(value) is type((PACKAGE | TORCH)[key]) and value != [1]
    assume(not is_right and (key, value) != ("cuda", None))
    changed = [fields | {key: value} if key in fields else fields for fields in (PACKAGE, TORCH)]
    with pytest.raises(FetchError, match=rf"pytools\.lock is damaged.*`{key}`"):
        use_lock(tmp_path, lock_text(*changed).encode())


def elf(sections, kind=1, flags=0, stated_size=None):
    """The least ELF file that has these sections."""
    names = b"\0" + "\0".join([*sections, ".shstrtab", ""]).encode()
    body, headers = b"", bytes(64)
    for name, data in [*sections.items(), (".shstrtab", names)]:
        own = (3, 0, len(data)) if data is names else (kind, flags, stated_size or len(data))
        place = names.index(f"\0{name}\0".encode()) + 1
        headers += struct.pack("<IIQ8xQQ24x", place, *own[:2], 64 + len(body), own[2])
        body += data
    count = len(sections) + 2
    fields = (3, 62, 1, 64 + len(body), 64, 64, count, count - 1)
    return b"\x7fELF\2\1\1" + struct.pack("<9xHHI16xQ4xH4xHHH", *fields) + body + headers


def fatbin(archs, code):
    entries = b""
    for arch in archs:
        kind, number, suffix = re.fullmatch(r"(\w+)_(\d+)(\w?)", arch).groups()
        flags = {"": 0, "a": 1 << 20, "f": 1 << 21}[suffix]
        fields = (2 if kind == "sm" else 1, 64, len(code), int(number), flags)
        entries += struct.pack("<H2xIQ12xI8xQ16x", *fields) + code
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def bundle(archs, code):
    ids = [
        b"host-x86_64-unknown-linux-",
        *(b"hipv4-amdgcn-amd-amdhsa--" + a.encode() for a in archs),
    ]
    offset = 32 + sum(24 + len(each) for each in ids)
    entries = b"".join(struct.pack("<QQQ", offset, len(code), len(each)) + each for each in ids)
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids)) + entries + code


def device_code(data):
    opened = open_elf("a.so", data)
    return architectures(opened), compiled_by(opened)


def units_for(config):
    return st.lists(
        st.lists(st.sampled_from(CATALOG.configs[config].archs), max_size=2), max_size=2
    )


# Code that looks like a header must not be taken for one.
codes = st.sampled_from([b"", b"code", fatbin(["sm_35"], b""), bundle(["gfx803"], b"")])


@given(units_for("cu130"), units_for("rocm6.1"), codes, st.integers(0, 9).map(bytes))
def test_exactly_the_device_code_that_was_packed_is_found(cuda, hip, code, padding):
    sections = {
        ".nv_fatbin": b"".join(fatbin(archs, code) + padding for archs in cuda),
        ".hip_fatbin": b"".join(bundle(archs, code) + padding for archs in hip),
        ".data": code,
    }
    assert device_code(elf(sections))[0] == {arch for archs in cuda + hip for arch in archs}


SECTIONS = {
    ".nv_fatbin": fatbin(["sm_90a", "compute_90"], b"code"),
    ".hip_fatbin": bundle(["gfx90a:xnack-"], b"code"),
    ".comment": b"gpuwheel-sdk cuda 12.4\0",
}


@given(st.sampled_from([".nv_fatbin", ".hip_fatbin"]), st.integers(1, 100))
def test_device_code_that_is_cut_short_is_refused(name, lost):
    with pytest.raises(VerificationError, match=f"{name} is damaged"):
        device_code(elf({name: SECTIONS[name][:-lost]}))


@settings(max_examples=150)
@given(mutations.map(lambda changes: mutated(elf(SECTIONS), changes)))
@example(elf(SECTIONS, kind=8, stated_size=1 << 50))  # takes no room in the file
@example(elf(SECTIONS, flags=0x800))  # compressed
@example(elf({".comment": b""}, stated_size=1 << 63))
def test_any_bytes_give_device_code_or_are_called_damaged(data):
    found = outcome(VerificationError, device_code, data)
    assert "damaged" in str(found) if isinstance(found, Exception) else len(found[0]) <= 3


def test_a_version_count_past_its_section_is_refused_and_not_followed():
    needs = struct.pack("<HHIII", 1, 1, 1, 16, 0) + bytes(16)
    data = bytearray(elf({".gnu.version_r": needs}, kind=0x6FFFFFFE))
    struct.pack_into("<II", data, len(data) - 128 + 40, 2, 0xFFFFFFFF)  # its strings and its count
    with pytest.raises(VerificationError, match="counts more versions than it holds"):
        open_elf("a.so", bytes(data))


def test_a_binary_that_only_auditwheel_trips_over_is_a_fault(tmp_path):
    data = bytearray(elf({}))
    struct.pack_into("<Q", data, 32, len(data))
    struct.pack_into("<HH", data, 54, 56, 1)
    data += struct.pack("<I4xQ16xQ16x", 3, 1 << 63, 1)  # an interpreter's name, far past the end
    wheel = make_wheel(tmp_path, "a", "1", platform="linux_x86_64", files={"a.so": bytes(data)})
    (fault,) = verify(wheel, CATALOG.configs, []).faults
    assert "auditwheel cannot read" in fault.message


@given(mutations, st.sampled_from([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
def test_a_damaged_wheel_is_a_fault_unless_its_files_are_whole(tmp_path, changes, method):
    wheel = make_wheel(tmp_path, "a", "1")
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    wheel.write_bytes(mutated(wheel.read_bytes(), changes))
    entry = outcome(VerificationError, read_entry, wheel, "any")
    if not verify(wheel, CATALOG.configs, []).faults:
        assert entry[1] == members["a-1.dist-info/METADATA"]
        with zipfile.ZipFile(wheel) as archive:
            assert archive.read("a.py") == members["a.py"]
    elif isinstance(entry, VerificationError):
        assert wheel.name in str(entry)


@settings(max_examples=40)
@given(mutations, st.sampled_from([gzip, lzma]))
def test_a_damaged_sdist_is_unpacked_whole_or_refused(tmp_path, monkeypatch, changes, library):
    monkeypatch.setenv("PYTOOLS_CACHE_DIR", str(tmp_path / "cache"))
    packed, text = io.BytesIO(), b"import setuptools\nsetuptools.setup(name='a', version='1')\n"
    with tarfile.open(fileobj=packed, mode="w") as tar:
        member = tarfile.TarInfo("a-1/setup.py")
        member.size = len(text)
        tar.addfile(member, io.BytesIO(text))
    options = {"mtime": 0} if library is gzip else {"preset": 0}
    sdist = tmp_path / "a-1.tar.gz"
    sdist.write_bytes(mutated(library.compress(packed.getvalue(), **options), changes))
    found = outcome(UsageError, ExistingProject.open, sdist)
    if isinstance(found, UsageError):
        assert f"cannot unpack {sdist}" in str(found)
    else:
        assert (found.folder / "setup.py").read_bytes() == text
