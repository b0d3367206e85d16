"""conda's settings are found where conda finds them, and rattler follows them."""

import base64
import os
import shutil

import pytest

from gpuwheel.common.errors import FetchError
from gpuwheel.fetch.condarc import Condarc
from support.clients import assert_fetched, fetch
from support.sdks import run
from support.tls import FileServer, Host

#: The weakest first, as `conda config --show-sources` lists them.
FILES = [
    "root/.condarc",
    "root/condarc",
    "root/condarc.d/a.yml",
    "root/condarc.d/b.yaml",
    "xdg/conda/.condarc",
    "xdg/conda/condarc.d/a.yml",
    "home/.config/conda/condarc",
    "home/.conda/.condarc",
    "home/.conda/condarc.d/a.yml",
    "home/.condarc",
    "prefix/.condarc",
    "prefix/condarc.d/a.yml",
    "named.yml",
]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Points conda's variables into an empty folder, and writes files there."""
    for name in [name for name in os.environ if name.startswith(("CONDA", "MAMBA"))]:
        monkeypatch.delenv(name)
    places = {"HOME": "home", "CONDA_ROOT": "root", "CONDA_PREFIX": "prefix", "PATH": "path"}
    for name, place in (places | {"XDG_CONFIG_HOME": "xdg", "CONDARC": "named.yml"}).items():
        monkeypatch.setenv(name, str(tmp_path / place))

    def write_file(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_file


def address():
    return Condarc.load().channel_address()


def test_each_place_wins_over_those_before_it_and_a_variable_over_all(write, monkeypatch):
    write("prefix/condarc.d/z.txt", "channel_alias: file:///not-yaml")
    for name in FILES:
        write(name, f"channel_alias: file:///{name}/")
        assert address() == f"file:///{name}/conda-forge"
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", "file:///variable")
    assert address() == "file:///variable/conda-forge"


def test_an_active_base_environment_does_not_win_over_the_users_file(write, monkeypatch):
    monkeypatch.setenv("CONDA_PREFIX", os.environ["CONDA_ROOT"])
    write("root/.condarc", "channel_alias: file:///base")
    write("home/.condarc", "channel_alias: file:///user")
    assert address() == "file:///user/conda-forge"


@pytest.mark.parametrize(("variable", "value"), [("CONDA_EXE", "bin/conda"), ("PATH", "bin")])
def test_the_root_is_found_from_condas_program(variable, value, write, monkeypatch, tmp_path):
    monkeypatch.delenv("CONDA_ROOT")
    monkeypatch.setenv(variable, str(tmp_path / "root" / value))
    write("root/bin/conda", "").chmod(0o755)
    write("root/.condarc", "channel_alias: file:///base")
    assert address() == "file:///base/conda-forge"


def test_the_mappings_of_several_files_are_merged(write):
    write("root/.condarc", "custom_channels: {conda-forge: 'file:///company'}")
    write("home/.condarc", "custom_channels: {other: '${UNSET}'}\nchannel_alias: file:///alias")
    assert address() == "file:///company/conda-forge"


@pytest.mark.parametrize(
    "text",
    [
        "channel_alias: file:///${TOKEN}/pa$word",
        "custom_channels:\n  conda-forge: file:///$TOKEN/pa$word",
        "mirrored_channels:\n  conda-forge:\n    - file:///${TOKEN}/pa$word/conda-forge/",
    ],
)
def test_variables_are_expanded_after_the_file_is_parsed(text, write, monkeypatch):
    monkeypatch.setenv("TOKEN", "a: #b")
    write("home/.condarc", text)
    assert address() == "file:///a: #b/pa$word/conda-forge"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("channel_alias: file:///${UNSET}/secret", "uses ${UNSET}, which is not set"),
        ("a: 1\nchannel_alias: secret: x", "Correct line 2"),
        ("- secret", "must be a mapping"),
        ("channel_alias: [secret]", "must be text"),
        ("custom_channels: {conda-forge: [secret]}", "must be text"),
        ("mirrored_channels: {conda-forge: secret}", "must be a list"),
        ("ssl_verify: [secret]", "true, false or a path"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_never_quoted(text, cause, write):
    path = write("prefix/condarc.d/a.yml", text)
    with pytest.raises(FetchError) as refusal:
        address()
    assert str(path) in str(refusal.value)
    assert cause in str(refusal.value)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("client", ["conda-solve", "conda-download"])
def test_a_token_in_an_environments_settings_reaches_the_mirror(client, mirror, company, tmp_path):
    host, alias = Host(tmp_path, company), mirror.address.replace("//", "//user:${TOKEN}@")
    (tmp_path / "condarc.d").mkdir()
    (tmp_path / "condarc.d/company.yml").write_text(f"channel_alias: {alias}\n")
    # Should the file be missed, the proxy keeps the request from leaving this host.
    fence = {"https_proxy": mirror.address, "no_proxy": "127.0.0.1"}
    assert_fetched(fetch(host, client, CONDA_PREFIX=tmp_path, TOKEN="secret", **fence))
    assert set(mirror.logins) == {f"Basic {base64.b64encode(b'user:secret').decode()}"}


@pytest.mark.parametrize("value", ["false", "${FILE}", "${HOME}"])
def test_ssl_verify_lets_in_a_server_that_the_store_lacks(value, mirror, company, other, tmp_path):
    host = Host(tmp_path, other)
    shutil.copy(company.certificate, host.home)
    run("openssl", "rehash", host.home)
    (host.home / ".condarc").write_text(f"ssl_verify: {value}\n")
    assert_fetched(fetch(host, "conda-download", mirror, FILE=company.certificate))


def test_ssl_verify_adds_to_the_store(mirror, company, other, tmp_path):
    host = Host(tmp_path, company)
    assert_fetched(fetch(host, "conda-solve", mirror, CONDA_SSL_VERIFY=other.certificate))


def test_a_missing_bundle_is_refused_by_name(mirror, company, tmp_path):
    done = fetch(Host(tmp_path, company), "conda-download", mirror, CONDA_SSL_VERIFY="/none.pem")
    assert done.stderr.startswith("FetchError CONDA_SSL_VERIFY names /none.pem")


def test_proxy_servers_is_followed_but_for_the_hosts_of_no_proxy(mirror, company, tmp_path):
    host = Host(tmp_path, company)
    with FileServer(tmp_path) as proxy:
        (host.home / ".condarc").write_text(f"proxy_servers:\n  https: {proxy.address}\n")
        assert_fetched(fetch(host, "conda-download", mirror, no_proxy="localhost,127.0.0.1"))
        assert proxy.requests == []
        assert_fetched(fetch(host, "conda-download", mirror))
        assert proxy.requests == [f"CONNECT 127.0.0.1:{mirror.server_port}"]
