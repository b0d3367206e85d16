"""Each client trusts a company's authority that is only in the system's store."""

import shutil
import sysconfig

import pytest

from gpuwheel.common.files import sha256_of
from support.clients import CLIENTS, assert_fetched, fetch
from support.git import git_variables
from support.project import PYTOOLS
from support.sdks import ROOT, run, sdk
from support.tls import FileServer, Host


@pytest.fixture
def inside(tmp_path, company, other):
    return Host(tmp_path / "inside", other, company)


@pytest.fixture
def outside(tmp_path, other):
    return Host(tmp_path / "outside", other)


def assert_refused(done, mirror):
    assert done.returncode == 3, done.stderr
    assert "certificate" in done.stderr.lower()
    assert mirror.requests == []


@pytest.mark.parametrize("client", CLIENTS)
def test_a_server_is_trusted_only_if_the_store_has_its_authority(client, mirror, inside, outside):
    assert_refused(fetch(outside, client, mirror), mirror)
    assert_fetched(fetch(inside, client, mirror))


@pytest.mark.parametrize(
    ("client", "version"),
    [
        ("pypi", sysconfig.get_python_version()),
        ("url", sysconfig.get_python_version()),
        # It checks strictly, and the authority here states no key usage.
        ("url", "3.13"),
    ],
)
def test_a_python_with_its_own_openssl_trusts_the_store(client, version, mirror, inside):
    python = sdk(f"python-{version}") / "bin/python3"
    path = f"{ROOT / 'pytools'}:{sysconfig.get_path('purelib')}"
    variables = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": 1}
    assert_fetched(fetch(inside, client, mirror, python, **variables))


def test_a_git_with_its_own_bundle_trusts_the_store(mirror, inside):
    assert_fetched(fetch(inside, "git", mirror, **git_variables()))


@pytest.mark.parametrize("client", ["pypi", "uv", "url", "git"])
def test_a_host_with_no_store_still_uses_a_plain_mirror(client, files, tmp_path):
    with FileServer(files) as plain:
        assert_fetched(fetch(Host(tmp_path / "bare"), client, plain))


@pytest.mark.parametrize(
    ("client", "variable"),
    [
        ("pypi", "PIP_CERT"),
        ("pypi", "SSL_CERT_FILE"),
        ("uv", "PIP_CERT"),
        ("uv", "SSL_CERT_FILE"),
        ("conda-download", "SSL_CERT_FILE"),
        ("url", "SSL_CERT_FILE"),
        ("git", "GIT_SSL_CAINFO"),
    ],
)
def test_a_bundle_that_the_user_names_is_used(client, variable, mirror, company, outside):
    assert_fetched(fetch(outside, client, mirror, **{variable: company.certificate}))


@pytest.mark.parametrize(
    ("client", "variable"), [("pypi", "PIP_CERT"), ("uv", "PIP_CERT"), ("url", "SSL_CERT_FILE")]
)
def test_a_named_bundle_takes_the_place_of_the_systems(client, variable, mirror, other, inside):
    assert_refused(fetch(inside, client, mirror, **{variable: other.certificate}), mirror)


@pytest.mark.parametrize("client", ["pypi", "uv"])
def test_pips_cert_may_be_a_folder(client, mirror, company, outside):
    shutil.copy(company.certificate, outside.home)
    run("openssl", "rehash", outside.home)
    assert_fetched(fetch(outside, client, mirror, PIP_CERT=outside.home))


@pytest.mark.parametrize("section", ["http", 'http "{}"'])
def test_the_bundle_in_gits_settings_is_used(section, mirror, company, outside):
    text = f"[{section.format(mirror.address)}]\nsslCAInfo = {company.certificate}\n"
    (outside.home / ".gitconfig").write_text(text)
    assert_fetched(fetch(outside, "git", mirror))


@pytest.mark.parametrize(("text", "cause"), [(None, "No such file"), ("a key", "not a bundle")])
def test_a_bad_bundle_is_refused_by_name(text, cause, mirror, inside):
    bundle = inside.home / "bundle.pem"
    if text:
        bundle.write_text(text)
    error = fetch(inside, "pypi", mirror, PIP_CERT=bundle).stderr
    assert error.startswith(f"FetchError pip's `cert` names {bundle}")
    assert cause in error


def test_locking_from_an_untrusted_index_says_what_to_do(mirror, outside):
    (outside.home / "pyproject.toml").write_text("[tool.pytools]\n")
    shutil.copy(ROOT / "examples/softmax/MODULE.bazel", outside.home)
    index = mirror.address.replace("//", "//user:secret@") + "/simple"
    done = outside.run(*PYTOOLS, "lock", "--upstream=widget==1", PYTOOLS_MIRRORS_PYPI=index)
    assert_refused(done, mirror)
    assert "system's store" in done.stderr
    assert "secret" not in done.stderr


@pytest.mark.parametrize("client", CLIENTS)
def test_https_proxy_is_followed(client, mirror, inside, tmp_path):
    with FileServer(tmp_path) as proxy:
        assert_fetched(fetch(inside, client, mirror, https_proxy=proxy.address))
    assert f"CONNECT 127.0.0.1:{mirror.server_port}" in proxy.requests


def test_the_bootstrap_gives_the_store_to_an_old_pip(files, mirror, company, inside, outside):
    """Python 3.10 comes with pip 23.0, which trusts only its own bundle."""
    requirements = inside.home / "requirements.txt"
    wheel = next(files.glob("simple/widget/*.whl"))
    requirements.write_text(f"widget==1 --hash=sha256:{sha256_of(wheel)}\n")
    command = [sdk("python-3.10") / "bin/python3", "-IB", ROOT / "tools/bootstrap.py", requirements]
    settings = {"PIP_INDEX_URL": f"{mirror.address}/simple", "PIP_RETRIES": 0}
    (outside.home / ".pip").mkdir()
    (outside.home / ".pip/pip.conf").write_text(f"[global]\ncert = {company.certificate}\n")
    for host in (inside, outside):
        done = host.run(*command, **settings)
        assert done.returncode == 0, done.stderr
        assert list(host.home.rglob("site-packages/widget.py"))
