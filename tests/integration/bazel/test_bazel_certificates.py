"""Bazel's JVM trusts a company's authority that is only in the system's store."""

import base64
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from gpuwheel.bazel import trust_store
from gpuwheel.common.files import sha256_of
from gpuwheel.fetch.certificates import read_certificates
from support.hosts import cache_with
from support.project import PYTOOLS, Project
from support.sdks import BAZEL, ROOT, run, sdk
from support.tls import Authority, FileServer, Host

pytestmark = pytest.mark.slow

MODULE = 'module(name = "widget", version = "1")'
WIDGET = {
    "MODULE.bazel": MODULE,
    "BUILD": 'load(":touch.bzl", "touch")\ntouch(name = "widget")',
    "touch.bzl": """
        def _touch(ctx):
            out = ctx.actions.declare_file("out")
            ctx.actions.run(executable = "/bin/touch", arguments = [out.path], outputs = [out])
            return DefaultInfo(files = depset([out]))

        touch = rule(_touch)
    """,
}


@pytest.fixture
def server(tmp_path, company):
    """A registry with one module, and a remote cache that is always empty."""
    files = Project(tmp_path / "server")
    files.write(WIDGET, "widget")
    archive = shutil.make_archive(files.folder / "widget", "tar", files.folder / "widget")
    digest = base64.b64encode(bytes.fromhex(sha256_of(Path(archive)))).decode()
    with FileServer(files.folder, company) as started:
        source = {"url": f"{started.address}/widget.tar", "integrity": f"sha256-{digest}"}
        files.write({"MODULE.bazel": MODULE, "source.json": json.dumps(source)}, "modules/widget/1")
        yield started


@contextmanager
def bazel_on(host, server, version):
    """Yield a function that runs Bazel in a project that needs the server's module."""
    module = (ROOT / "examples/softmax/MODULE.bazel").read_text()
    Project(host.home).write(
        {
            ".bazelversion": version,
            ".bazelrc": f"common --registry={server.address}\ntry-import %workspace%/user.bazelrc",
            "MODULE.bazel": module + 'bazel_dep(name = "widget", version = "1")',
        }
    )
    cache = cache_with(host.home.parent / "cache", *(["bazel"] if version == "7.7.1" else []))

    def bazel(*arguments):
        return host.run(*PYTOOLS, "bazel", *arguments, PYTOOLS_CACHE_DIR=cache)

    try:
        yield bazel
    finally:
        bazel("clean", "--expunge")


@pytest.mark.parametrize("version", ["8.7.0", "7.7.1"])
def test_a_registry_an_archive_and_a_remote_cache_are_trusted(version, server, company, tmp_path):
    with bazel_on(Host(tmp_path / "host", company), server, version) as bazel:
        done = bazel("build", "@widget", f"--remote_cache={server.address}/cache")
        assert done.returncode == 0, done.stderr
        assert "GET /widget.tar" in server.requests
        assert [each for each in server.requests if each.startswith("PUT /cache/ac/")]
        again = bazel("info", "release")
        assert again.returncode == 0, again.stderr
        assert "Starting local Bazel server" in done.stderr
        assert "Starting local Bazel server" not in again.stderr


def test_a_trust_store_in_an_imported_bazelrc_wins(server, company, tmp_path):
    host, own = Host(tmp_path / "host", Authority(tmp_path / "other")), tmp_path / "own.p12"
    keytool = [sdk(BAZEL) / "lib/jvm/bin/keytool", "-importcert", "-noprompt"]
    run(*keytool, "-file", company.certificate, "-keystore", own, "-storepass", "password")
    with bazel_on(host, server, "") as bazel:
        flag = "startup --host_jvm_args=-Djavax.net.ssl.trustStore"
        (host.home / "user.bazelrc").write_text(f"{flag}={own}\n{flag}Password=password\n")
        done = bazel("query", "@widget")
        assert done.returncode == 0, done.stderr
        assert "GET /widget.tar" in server.requests


def test_certificates_that_java_refuses_do_not_spoil_the_others(company, tmp_path, monkeypatch):
    bundle, key = tmp_path / "bundle.pem", tmp_path / "key"
    request = ["openssl", "req", "-x509", "-config", os.devnull, "-subj", "/CN=odd", "-key", key]
    texts = ["-----BEGIN CERTIFICATE-----\nA\n-----END CERTIFICATE-----\n"]
    for form in ("explicit", "named_curve"):
        run("openssl", "ecparam", "-genkey", "-name", "P-256", "-param_enc", form, "-out", key)
        texts.append(run(*request))
    bundle.write_text("".join(texts) + company.certificate.read_text())
    bazel = sdk(BAZEL)
    monkeypatch.setenv("PYTOOLS_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(trust_store, "system_bundle", lambda: bundle)
    trust_store.trust_store_flags(bazel)
    (store,) = tmp_path.glob("settings/*.jks")
    keytool = [bazel / "lib/jvm/bin/keytool", "-list", "-rfc", "-storepass", "changeit"]
    (tmp_path / "listing").write_text(run(*keytool, "-keystore", store))
    listed = set(read_certificates([tmp_path / "listing"]))
    public = read_certificates([bazel / "ssl/cacert.pem"])
    assert len(listed) == len(public) + 2
