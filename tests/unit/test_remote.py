import pytest

from gpuwheel.bazel.remote import Remote, read_headers
from gpuwheel.common.errors import UsageError
from gpuwheel.project.settings.load import load_settings


@pytest.mark.parametrize(
    "address", ["cache.test:9092", "grpcs://cache.test", "unix:/run/cache", "http://[::1]:80/a"]
)
def test_bazels_own_spellings_pass_unchanged(tmp_path, address):
    settings = load_settings(tmp_path, {}, {"remote_cache": address})
    assert Remote(settings.remote_cache).flags() == [f"--remote_cache={address}"]


@pytest.mark.parametrize("address", ["http://u:secret/x@host", "s3://u:secret@host", "http://"])
def test_a_bad_address_is_refused_and_not_shown(tmp_path, address):
    with pytest.raises(UsageError, match="PYTOOLS_REMOTE_CACHE must be an address") as raised:
        load_settings(tmp_path, {"PYTOOLS_REMOTE_CACHE": address}, {})
    assert "secret" not in str(raised.value)


def test_headers_come_one_on_each_line():
    variables = {"PYTOOLS_REMOTE_HEADERS": "A: b: c\r\n\nd=e==\n", "PYTOOLS_REMOTE_TOKEN": "t\n"}
    assert read_headers(variables) == {"a": ["b: c"], "d": ["e=="], "authorization": ["Bearer t"]}


@pytest.mark.parametrize(
    "variables", [{"PYTOOLS_REMOTE_HEADERS": "secret"}, {"PYTOOLS_REMOTE_TOKEN": "secret\nmore"}]
)
def test_bad_credentials_are_refused_and_not_shown(variables):
    with pytest.raises(UsageError, match=next(iter(variables))) as raised:
        read_headers(variables)
    assert "secret" not in str(raised.value)


def test_a_password_goes_only_to_its_own_host():
    remote = Remote("grpcs://u:secret@cache.test", "grpcs://executor.test")
    helpers = [flag.split("=")[1] for flag in remote.flags() if "credential_helper=" in flag]
    assert helpers == ["cache.test"]
    assert "secret" not in str(remote.flags())


def test_offline_uses_no_server(tmp_path):
    assert not load_settings(tmp_path, {}, {"remote_cache": "cache.test", "offline": True}).remote


def test_an_executor_cannot_use_an_http_cache():
    with pytest.raises(UsageError, match="needs a gRPC cache"):
        Remote("https://cache.test", "grpcs://executor.test").flags()


def test_a_helper_is_never_offered_to_every_host():
    assert Remote(credential_helper="helper").flags() == []
    with pytest.raises(UsageError, match="host name"):
        Remote("unix:/run/cache", credential_helper="helper").flags()
