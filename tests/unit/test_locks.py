import re
from dataclasses import replace

import pytest

from gpuwheel.catalog.build_inputs import is_build_input
from gpuwheel.catalog.catalog import Catalog, lock_path
from gpuwheel.catalog.lock import Pins, read_lock, write_lock
from gpuwheel.common.errors import FetchError
from support.sdks import ROOT

SHIPPED = lock_path(ROOT)

# Users have stored this. It must open in every release.
FORMAT_1 = """{"format": 1, "sdks": {
  "torch-2.5.0": {
    "torch": {"cuda": "12.1", "cxx11_abi": true, "cxx_standard": 17, "pybind11_defines": [], "abi_tags": ["cp311"]},
    "packages": [
      {"ecosystem": "pypi", "name": "torch", "version": "2.5.0", "build": "b", "file": "t.whl", "size": 1, "sha256": "%s"}
    ]}
}}
""" % ("0" * 64)  # noqa: E501


def test_the_shipped_lock_holds_exactly_what_the_table_names():
    catalog = Catalog.load(ROOT)
    named = {recipe.pins for recipe in catalog.table.recipes.values() if not recipe.addresses}
    named |= {f"{kind}-{v}" for kind, versions in catalog.table.releases.items() for v in versions}
    named |= {source.release for source in catalog.sources.values() if source.release}
    named |= {*catalog.table.upstream_wheels, "torch==2.6.0"}  # the latter for //wheels:torch_stack
    assert {entry for entry in catalog.lock if not is_build_input(entry)} == named


def test_the_build_requirements_of_our_own_wheels_reach_no_other_project(tmp_path):
    assert "build-requires //wheels:timm 3.11" in Catalog.load(ROOT).lock
    assert not list(filter(is_build_input, Catalog.load(tmp_path).lock))


def test_the_shipped_lock_is_canonical_and_holds_no_address(tmp_path):
    write_lock(tmp_path / "lock", read_lock(SHIPPED))
    assert (tmp_path / "lock").read_text() == SHIPPED.read_text()
    assert "://" not in SHIPPED.read_text()


def test_a_projects_lock_wins_and_changes_the_sdks_folder(tmp_path):
    (tmp_path / "pytools.lock").write_text("\ufeff" + FORMAT_1, newline="\r\n")
    own, shipped = Catalog.load(tmp_path), Catalog.load(ROOT)
    assert (own.torches["2.5.0"].cuda, shipped.torches["2.5.0"].cuda) == ("12.1", "12.4")
    assert own.sdk("torch-2.5.0").folder_name != shipped.sdk("torch-2.5.0").folder_name
    assert own.sdk("gcc").folder_name == shipped.sdk("gcc").folder_name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "is damaged"),
        ("[]", "is damaged"),
        (FORMAT_1.replace("0" * 64, "../x"), "no valid sha256"),
        (FORMAT_1.replace('"pypi"', '"npm"'), "unknown ecosystem"),
        ('{"format": 2}', "Upgrade gpuwheel"),
    ],
)
def test_a_bad_lock_is_refused(tmp_path, text, message):
    (tmp_path / "pytools.lock").write_text(text)
    with pytest.raises(FetchError, match=message):
        Catalog.load(tmp_path)


def test_bazelrc_offers_each_config():
    offered = re.findall(
        r"^build:(\S+) --@gpuwheel//:config=\1$", (ROOT / ".bazelrc").read_text(), re.M
    )
    assert offered == list(Catalog.load(ROOT).configs)


def test_both_origins_of_a_module_are_one_release():
    sdk = Catalog.load(ROOT).sdk("bazel-registry")
    versions = {package.name: package.version.partition("-")[0] for package in sdk.packages}
    origins = sdk.recipe.layout.second_origins
    pairs = {name: (versions[o["replaces"]], versions[name]) for name, o in origins.items()}
    # registry.toml says why.
    assert pairs.pop("bazel_skylib") == ("1.9.1", "1.9.2")
    assert len(pairs) == 5
    assert all(debian == github for debian, github in pairs.values())


def test_every_binary_package_of_debians_has_the_hash_of_its_used_files():
    packages = [package for pins in read_lock(SHIPPED).values() for package in pins.packages]
    assert all(package.files_sha256 for package in packages if package.file.endswith(".deb"))


def test_an_older_lock_of_the_modules_gains_the_second_origins_and_hashes(tmp_path):
    shipped = read_lock(SHIPPED)["bazel-registry"].packages
    older = tuple(replace(p, files_sha256="") for p in shipped if p.ecosystem == "debian")
    write_lock(tmp_path / "pytools.lock", {"bazel-registry": Pins(older)})
    assert "files_sha256" not in (tmp_path / "pytools.lock").read_text()
    assert Catalog.load(tmp_path).sdk("bazel-registry").packages == shipped
