"""`pytools publish`, to a repository whose certificate is from a company's authority."""

import pytest

from support.made_wheels import make_wheel
from support.project import PYTOOLS
from support.tls import Authority, FileServer, Host


@pytest.fixture
def repository(tmp_path, company):
    with FileServer(tmp_path, company) as server:
        yield server


def publish(host, repository, settings="", **variables):
    login = f"repository = {repository.address}/\nusername = user\npassword = password\n"
    pypirc = f"[distutils]\nindex-servers = company\n[company]\n{login}{settings}\n"
    (host.home / ".pypirc").write_text(pypirc)
    make_wheel(host.home / "dist", "ops", "1.0")
    done = host.run(*PYTOOLS, "publish", "dist", TWINE_REPOSITORY="company", **variables)
    assert done.returncode == 0, done.stderr


def assert_published(host, repository, settings="", **variables):
    publish(host, repository, settings, **variables)
    assert repository.requests == ["GET /simple/ops/", "POST /"]


def test_an_authority_in_the_systems_store_is_trusted(repository, company, tmp_path):
    assert_published(Host(tmp_path / "host", company), repository)


@pytest.mark.parametrize("setting", ["ca_cert", "TWINE_CERT", "REQUESTS_CA_BUNDLE"])
def test_a_bundle_that_the_user_names_wins_over_the_store(setting, repository, company, tmp_path):
    host = Host(tmp_path / "host", Authority(tmp_path / "other"))
    # The look at the index goes by pip's settings.
    variables = {"PIP_CERT": company.certificate}
    if setting == "ca_cert":
        assert_published(host, repository, f"ca_cert = {company.certificate}", **variables)
    else:
        assert_published(host, repository, **variables, **{setting: company.certificate})


def test_twines_bundle_is_enough_when_the_index_cannot_be_read(repository, company, tmp_path):
    host = Host(tmp_path / "host", Authority(tmp_path / "other"))
    publish(host, repository, TWINE_CERT=company.certificate)
    assert repository.requests == ["POST /"]
