import tempfile

import pytest
from hypothesis import HealthCheck, configuration, settings

from support.clients import fill_mirror
from support.tls import Authority, FileServer

# Even with no database, hypothesis would keep caches in the checkout.
_HOME = tempfile.TemporaryDirectory(prefix="hypothesis-")
configuration.set_hypothesis_home_dir(_HOME.name)
# A busy host must not fail a test. Examples share a tmp_path, and each writes its files anew.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_unconfigure():
    _HOME.cleanup()


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("other"))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return fill_mirror(tmp_path_factory.mktemp("mirror"))


@pytest.fixture
def mirror(files, company):
    with FileServer(files, company) as server:
        yield server
