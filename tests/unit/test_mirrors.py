"""Addresses come from each client's own settings. The servers here answer 404 to everything."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class Recorder(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Recorder) as started:
        started.paths, started.address = [], f"http://127.0.0.1:{started.server_port}"
        threading.Thread(target=started.serve_forever, daemon=True).start()
        yield started
        started.shutdown()


def fail_to_fetch(name, folder, **variables):
    """Returns the error."""
    done = subprocess.run(
        [sys.executable, "-m", "gpuwheel.fetch", name],
        cwd=folder,
        env={
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.environ["PYTHONPATH"],
            "HOME": str(folder),
        }
        | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3, done.stderr
    return done.stderr


def apt_sources(folder, text):
    (folder / "sources.list").write_text(text)
    (folder / "none").mkdir()
    (folder / "apt.conf").write_text(
        f'Dir::Etc::SourceList "{folder}/sources.list"; Dir::Etc::SourceParts "{folder}/none";'
    )
    return str(folder / "apt.conf")


def test_conda_follows_condarc(server, tmp_path):
    (tmp_path / ".condarc").write_text(f"channel_alias: {server.address}/company/\n")
    fail_to_fetch("buildifier", tmp_path)
    assert server.paths[0].startswith("/company/conda-forge/linux-64/buildifier-")


def test_pypi_follows_pips_settings(server, tmp_path):
    variables = {"PIP_INDEX_URL": f"{server.address}/company", "PIP_CONFIG_FILE": os.devnull}
    assert "`mirrors.pypi`" in fail_to_fetch("sphericart", tmp_path, **variables)
    assert server.paths == ["/company/sphericart/"]


def test_debian_follows_apts_sources_and_passes_over_other_vendors(server, tmp_path):
    sources = f"deb {server.address}/vendor stable main\n"
    sources += "".join(
        f"deb {server.address}/company {s} main\n" for s in ("trixie", "trixie-updates")
    )
    error = fail_to_fetch(
        "torch-scatter-tests", tmp_path, APT_CONFIG=apt_sources(tmp_path, sources)
    )
    assert server.paths[0].startswith("/company/pool/main/p/pytorch-scatter/")
    assert "pytools lock --refresh=torch-scatter-tests" in error


def test_a_host_with_no_debian_mirror_is_told_to_set_one(server, tmp_path):
    sources = apt_sources(tmp_path, f"deb {server.address}/ubuntu noble main\n")
    assert "`mirrors.debian`" in fail_to_fetch("torch-scatter-tests", tmp_path, APT_CONFIG=sources)
    assert server.paths == []
