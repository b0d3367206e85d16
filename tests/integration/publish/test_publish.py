"""`pytools publish`, to the real pypiserver."""

import base64
import hashlib
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml

from gpuwheel.common.errors import UsageError
from gpuwheel.publish.upload import UploadTarget, check_for_pypi
from support.made_wheels import make_wheel
from support.project import Project
from support.sdks import ROOT, run
from support.servers import Server

PASSWORD = "password-that-is-secret"
# As warehouse/forklift/legacy.py words it.
CLOSED_RELEASE = "Uploading new files to releases older than 14 days is not allowed."


class PypiServer(Server):
    def command(self):
        digest = base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
        passwords = self.write("passwords", f"user:{{SHA}}{digest}\n")
        (self.folder / "packages").mkdir()
        options = ["--interface=127.0.0.1", f"--port={self.port}", "--disable-fallback"]
        options += ["--hash-algo=sha256", f"--passwords={passwords}"]
        options += ["--authenticate=update,download,list"]
        return [sys.executable, "-m", "pypiserver", "run", *options, self.folder / "packages"]

    @property
    def wheels(self):
        return sorted(path.name.split("-py3")[0] for path in self.folder.glob("packages/*.whl"))


@pytest.fixture
def server(tmp_path):
    with PypiServer(tmp_path / "server") as started:
        started.address = f"http://127.0.0.1:{started.port}/"
        yield started


@pytest.fixture
def project(tmp_path, server):
    made = Project(tmp_path)
    made.environment = {
        "HOME": str(tmp_path),
        "TWINE_REPOSITORY_URL": server.address,
        "TWINE_USERNAME": "user",
        "TWINE_PASSWORD": PASSWORD,
    }
    for label in ("cpu", "1a2b3c4"):
        make_wheel(tmp_path / "dist", "ops", f"1.0+{label}")
    return made


def test_a_second_run_goes_on_where_the_first_failed(project, server, tmp_path):
    refused = project.run("publish", "dist", env={"TWINE_PASSWORD": "not-that-is-secret"}, expect=1)
    assert "failed, after 0 of 2. Run this again" in refused.stderr
    project.run("publish", "dist/ops-1.0+cpu-py3-none-any.whl")
    again = project.run("publish", "dist", f"--repository={server.address}").stderr
    assert "ops-1.0+cpu-py3-none-any.whl is there already" in again
    assert "Uploaded 1 wheel." in again
    assert "that-is-secret" not in refused.stderr + again
    assert server.wheels == ["ops-1.0+1a2b3c4", "ops-1.0+cpu"]
    pip = [sys.executable, "-m", "uv", "pip", "install", "--no-config", "--no-cache"]
    pip += [f"--python={sys.executable}", f"--target={tmp_path / 'target'}", "ops==1.0+cpu"]
    run(*pip, f"--index-url=http://user:{PASSWORD}@127.0.0.1:{server.port}/simple/", env={})
    assert (tmp_path / "target/ops.py").read_text() == "1.0+cpu"


class RefusingIndex(BaseHTTPRequestHandler):
    """Lists no file, and answers each upload with 400 and its server's `refusal`."""

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(400, *self.server.refusal)


@pytest.mark.parametrize(
    ("status_line", "body", "is_closed"),
    [
        (CLOSED_RELEASE, CLOSED_RELEASE, True),
        ("Bad Request", CLOSED_RELEASE, True),
        ("The digest supplied does not match", "", False),
    ],
)
def test_a_release_that_is_too_old_needs_a_new_version(tmp_path, status_line, body, is_closed):
    make_wheel(tmp_path / "dist", "ops", "1.0")
    with HTTPServer(("127.0.0.1", 0), RefusingIndex) as index:
        index.refusal = (status_line, body)
        threading.Thread(target=index.serve_forever, daemon=True).start()
        address = f"--repository=http://user:{PASSWORD}@127.0.0.1:{index.server_port}/"
        error = Project(tmp_path).run("publish", "dist", address, expect=1).stderr
        index.shutdown()
    assert ("over 14 days old, as ops 1.0 is.\n  Give the project a new" in error) == is_closed
    assert ("Run this again" in error) != is_closed
    assert status_line in error
    assert PASSWORD not in error


def test_every_check_comes_before_the_first_upload(project, server):
    dist = project.folder / "dist"
    project.run("publish", dist / "ops-1.0+cpu-py3-none-any.whl")
    last = make_wheel(dist, "zzz", "1.0+cu124")
    assert "it is labelled cu124" in project.run("publish", "dist", expect=4).stderr
    last.unlink()
    make_wheel(dist, "ops", "1.0+cpu", text="other bytes")
    assert "the repository has another" in project.run("publish", "dist", expect=2).stderr
    assert server.wheels == ["ops-1.0+cpu"]


def test_two_wheels_with_one_name_must_be_the_same(project, server):
    make_wheel(project.folder / "other", "ops", "1.0+cpu", text="other")
    assert "differ, and have one name" in project.run("publish", "dist", "other", expect=2).stderr
    assert server.wheels == []
    make_wheel(project.folder / "other", "ops", "1.0+cpu")
    assert "Uploaded 2 wheels." in project.run("publish", "dist", "other").stderr


def test_what_pypi_would_refuse_is_refused_here(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("TWINE_REPOSITORY", "TWINE_REPOSITORY_URL"):
        monkeypatch.delenv(name, raising=False)
    kinds = [
        UploadTarget.choose(name, None).is_pypi for name in (None, "testpypi", "http://127.0.0.1")
    ]
    assert kinds == [True, True, False]
    with pytest.raises(UsageError, match="--config=cu124 --local-version="):
        check_for_pypi([make_wheel(tmp_path, "a", "1+cpu")], any_size=True)
    with pytest.raises(UsageError, match="needs a manylinux tag"):
        check_for_pypi([make_wheel(tmp_path, "a", "1", platform="linux_x86_64")], any_size=True)
    big = make_wheel(tmp_path, "a", "1", files={"weights": bytes(101 << 20)})
    check_for_pypi([big], any_size=True)
    with pytest.raises(UsageError, match="over PyPI's limit"):
        check_for_pypi([big], any_size=False)


def test_the_workflow_publishes_a_tag_once_all_has_built(project, server):
    job = yaml.safe_load((ROOT / ".github/workflows/wheels.yml").read_text())["jobs"]["publish"]
    assert "build" in job["needs"]
    assert job["if"] == "inputs.publish-to != '' && github.ref_type == 'tag'"
    (project.folder / "dist").rename(project.folder / "wheels")
    script = job["steps"][-1]["run"].replace("pytools", '"$@"', 1)
    project.command = ("sh", "-c", script, "sh", *project.command)
    project.run(env={"REPOSITORY": server.address, "ARGUMENTS": "--provided 'lib *'"})
    assert len(server.wheels) == 2


def test_a_build_tag_is_another_file_of_the_release(project, server):
    make_wheel(project.folder / "dist", "ops", "1.0+cpu", text="built again", build="7")
    assert "Uploaded 3 wheels." in project.run("publish", "dist").stderr
    assert server.wheels == ["ops-1.0+1a2b3c4", "ops-1.0+cpu", "ops-1.0+cpu-7"]
    assert "Uploaded 0 wheels." in project.run("publish", "dist").stderr
