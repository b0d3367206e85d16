"""Matrices and archives past the limits, and members that escape, at each way in."""

import gzip
import random
import re
import struct
import tarfile
import tracemalloc
import zipfile

import pytest
import pyzstd

from gpuwheel.actions.pep517.tree import copy_project
from gpuwheel.bazel.query import WheelTarget
from gpuwheel.catalog.catalog import Catalog
from gpuwheel.common import limits
from gpuwheel.common.errors import FetchError, GpuwheelError, UsageError, VerificationError
from gpuwheel.common.extract import extract
from gpuwheel.fetch.torch import read_facts
from gpuwheel.project.axes import Axes
from gpuwheel.project.existing.source import ExistingProject
from gpuwheel.project.plan import make_plan
from gpuwheel.project.settings.model import Settings
from gpuwheel.publish.index import add_to_index
from gpuwheel.publish.verify import verify
from support.made_wheels import make_wheel
from support.sdks import ROOT

CATALOG = Catalog.load(ROOT)
TARBALLS = ["a.tar.gz", "a.conda", "gz.deb", "zst.deb"]


def header(name, kind=tarfile.REGTYPE, size=0, target=""):
    member = tarfile.TarInfo(name)
    member.type, member.size, member.linkname, member.mtime = kind, size, target, 1000
    return member.tobuf()


def file(name, data=b""):
    return header(name, size=len(data)) + data + bytes(-len(data) % 512)


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def packed(path, tar):
    """The blocks of a tarball, in the format that the name says."""
    tar += bytes(1024)
    if path.suffix == ".conda":
        return zipped(path, {"metadata.json": "{}", "pkg-a.tar.zst": pyzstd.compress(tar)})
    data = pyzstd.compress(tar) if path.stem == "zst" else gzip.compress(tar, 1)
    if path.suffix == ".deb":
        parts = {"debian-binary": b"2.0", f"data.tar.{path.stem}": data, "_signature": b"x"}
        data = b"!<arch>\n" + b"".join(
            f"{name:48}{len(part):<10}`\n".encode() + part + b"\n" * (len(part) % 2)
            for name, part in parts.items()
        )
    path.write_bytes(data)
    return path


def archive_of(path, members):
    if path.suffix in (".zip", ".whl"):
        return zipped(path, members)
    return packed(path, b"".join(file(name, data) for name, data in members.items()))


def as_sdk(archive):
    extract(archive, archive.with_name("root"), lambda _: True)
    return archive.with_name("root")


def as_sdist(archive):
    return ExistingProject.open(archive).folder


def in_an_action(archive):
    copy_project([str(archive)], archive.with_name("project"))
    return archive.with_name("project")


WAYS = [(as_sdk, name) for name in [*TARBALLS, "a.whl"]]
WAYS += [(way, name) for way in (as_sdist, in_an_action) for name in ("a.tar.gz", "a.zip")]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTOOLS_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MOST_MEMBERS", 4)
    monkeypatch.setattr(limits, "MOST_UNPACKED_BYTES", 1000)


@pytest.fixture
def peak_memory():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_the_docs_state_the_limits():
    page = (ROOT / "docs/reference/status.md").read_text()
    section = page.split("## Sizes\n")[1].split("\n## ")[0]
    units = {"": 1, " MB": 10**6, " GB": 10**9}
    rows = re.findall(r"^\| (\w+) .*\| ([\d,]+)( [MG]B)? \|$", section, re.MULTILINE)
    assert {what: int(number.replace(",", "")) * units[unit] for what, number, unit in rows} == {
        "cells": limits.MOST_CELLS,
        "members": limits.MOST_MEMBERS,
        "unpacked": limits.MOST_UNPACKED_BYTES,
        "names": limits.MOST_LISTING_BYTES,
    }


def test_a_matrix_may_reach_the_limit_and_not_pass_it():
    settings = Settings(config=("cpu", "cu124"), python=("3.10", "3.11"))
    axes = Axes.parse(settings, CATALOG, {})
    targets = [WheelTarget(f"//:w{number}", has_extensions=True) for number in range(251)]
    assert len(make_plan(targets[:250], axes, settings, CATALOG).cells) == 1000
    with pytest.raises(UsageError, match=r"1,004 cells, and the limit is 1,000\. Split"):
        make_plan(targets, axes, settings, CATALOG)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(("way", "name"), WAYS)
def test_an_archive_at_the_limits_is_unpacked(tmp_path, way, name):
    members = dict.fromkeys(["setup.py", "b", "c", "d"], bytes(250))
    root = way(archive_of(tmp_path / name, members))
    assert {path.name: path.read_bytes() for path in root.iterdir()} == members


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(("way", "name"), WAYS)
@pytest.mark.parametrize(
    ("members", "message"),
    [
        (dict.fromkeys(["a", "b", "c", "d", "last"], b""), "past the limit of 4 members"),
        ({"a": bytes(500), "last": bytes(501)}, "past the limit of .* unpacked"),
        ({"../last": b""}, "leads outside its folder"),
        ({"a/../../last": b""}, "leads outside its folder"),
        ({"{}/last": b""}, "leads outside its folder"),
    ],
)
def test_an_archive_past_a_limit_or_its_folder_is_refused(tmp_path, way, name, members, message):
    members = {member.format(tmp_path): data for member, data in members.items()}
    with pytest.raises(GpuwheelError, match=f"{name} .*{message}"):
        way(archive_of(tmp_path / name, members))
    assert not list(tmp_path.rglob("last"))


@pytest.mark.parametrize(("way", "name"), [pair for pair in WAYS if pair[1] in TARBALLS])
def test_no_member_is_written_through_a_link_that_was_turned_outwards(tmp_path, way, name):
    inwards = file("in/a") + header("link", tarfile.SYMTYPE, target="in") + file("link/b")
    outwards = header("link", tarfile.SYMTYPE, target=str(tmp_path)) + file("link/escaped")
    with pytest.raises(GpuwheelError, match=r"outside its folder|link to an absolute path"):
        way(packed(tmp_path / name, inwards + outwards))
    assert not (tmp_path / "escaped").exists()


def test_an_sdist_cannot_take_in_files_of_this_host_by_a_link(tmp_path):
    own = file("a/setup.py", b"pass") + header("a/own", tarfile.SYMTYPE, target="setup.py")
    assert (as_sdist(packed(tmp_path / "a.tar.gz", own)) / "own").read_text() == "pass"
    foreign = own + header("a/foreign", tarfile.SYMTYPE, target=str(tmp_path))
    with pytest.raises(UsageError, match=r"'a/foreign' of a\.tar\.gz leads outside"):
        as_sdist(packed(tmp_path / "a.tar.gz", foreign))
    assert not list((tmp_path / "cache").rglob("setup.py"))


def test_a_damaged_header_is_not_taken_for_the_end(tmp_path):
    tar = file("setup.py") + file("lost").replace(b"lost", b"last")
    with pytest.raises(UsageError, match=r"cannot unpack .*: bad checksum"):
        as_sdist(packed(tmp_path / "a.tar.gz", tar))


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize("name", TARBALLS)
def test_hard_links_become_copies_and_count_as_such(tmp_path, name):
    links = [header(link, tarfile.LNKTYPE, target="a") for link in "bc"]
    archive = packed(tmp_path / name, file("a", b"x" * 400) + links[0])
    extract(archive, tmp_path / "some", lambda member: member != "a")
    assert [path.read_bytes() for path in (tmp_path / "some").iterdir()] == [b"x" * 400]
    assert (as_sdk(archive) / "b").read_bytes() == b"x" * 400
    with pytest.raises(GpuwheelError, match="unpacked"):
        as_sdk(packed(archive, file("a", b"x" * 400) + b"".join(links)))


def test_a_conda_package_keeps_its_times(tmp_path):
    assert (as_sdk(packed(tmp_path / "a.conda", file("a.py"))) / "a.py").stat().st_mtime == 1000


@pytest.mark.parametrize("name", TARBALLS)
@pytest.mark.parametrize(
    ("kind", "size", "message"),
    [
        (tarfile.REGTYPE, limits.MOST_UNPACKED_BYTES + 1, "100 GB unpacked"),
        (tarfile.GNUTYPE_LONGNAME, limits.MOST_LISTING_BYTES + 1, "64 MB of names"),
        (tarfile.XHDTYPE, limits.MOST_LISTING_BYTES + 1, "64 MB of names"),
    ],
)
def test_a_tarball_is_refused_by_its_header_alone(tmp_path, name, kind, size, message):
    with pytest.raises(GpuwheelError, match=message):
        as_sdk(packed(tmp_path / name, header("a", kind, size)))


@pytest.fixture(scope="module")
def big_packages(tmp_path_factory):
    folder, tar = tmp_path_factory.mktemp("big"), file("a", random.Random(0).randbytes(8 << 20))
    return {name: packed(folder / name, tar) for name in TARBALLS}


@pytest.mark.parametrize("name", TARBALLS)
def test_a_package_is_not_held_in_memory(big_packages, peak_memory, name):
    assert (as_sdk(big_packages[name]) / "a").stat().st_size == 8 << 20
    assert peak_memory() < 6 << 20


@pytest.mark.parametrize(
    ("entries", "stated_count", "stated_size", "message"),
    [
        (0, limits.MOST_MEMBERS + 1, 0, "250,000 members"),
        (0, 1, limits.MOST_LISTING_BYTES + 1, "64 MB of names"),
        (limits.MOST_MEMBERS + 1, 1, 46 * (limits.MOST_MEMBERS + 1), "250,000 members"),
    ],
)
def test_a_zip_is_refused_before_its_directory_is_parsed(
    tmp_path, peak_memory, entries, stated_count, stated_size, message
):
    counts = (stated_count, stated_count, stated_size)
    end = struct.pack("<4sQ12xQQQ8x", b"PK\6\6", 44, *counts)
    end += struct.pack("<4s4xQI", b"PK\6\7", 46 * entries, 1) + b"PK\5\6" + bytes(18)
    (tmp_path / "a.zip").write_bytes((b"PK\1\2" + bytes(42)) * entries + end)
    with pytest.raises(GpuwheelError, match=message):
        as_sdk(tmp_path / "a.zip")
    assert peak_memory() < 32 << 20


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"more.py": b""}, "4 members"),
        ({"a.py": bytes(1000)}, "unpacked"),
    ],
)
def test_a_wheel_past_a_limit_is_neither_sound_nor_indexed_nor_locked(tmp_path, files, message):
    assert verify(make_wheel(tmp_path, "a", "1"), CATALOG.configs, []).faults == []
    wheel = make_wheel(tmp_path, "a", "1", files=files)
    (fault,) = verify(wheel, CATALOG.configs, []).faults
    assert (fault.kind, message in fault.message) == ("archive", True)
    with pytest.raises(VerificationError, match=message):
        add_to_index([wheel], tmp_path / "index", [])
    with pytest.raises(FetchError, match=message):
        read_facts(wheel, [])


def test_a_wheel_with_huge_metadata_or_a_member_that_escapes_is_not_indexed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_LISTING_BYTES", 1000)
    for wheel, message in [
        (make_wheel(tmp_path, "a", "1", "Summary: " + "x" * 1000), "of names and metadata"),
        (make_wheel(tmp_path, "b", "1", files={"../b.py": b""}), "leads outside its folder"),
    ]:
        with pytest.raises(VerificationError, match=message):
            add_to_index([wheel], tmp_path / "index", [])
    assert not (tmp_path / "index").exists()
