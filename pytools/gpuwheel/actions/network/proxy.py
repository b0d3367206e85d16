"""Run a command with a proxy on loopback that serves the build's `downloads`, and nothing else.

It ends TLS itself, under an authority that is made for this one run, so it serves any client that
heeds the usual variables and sees each whole address.
"""

import os
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from gpuwheel.actions.network import supply

#: Below the root. Some clients heed no variable, and look in /etc.
_AUTHORITY = "system/etc/ssl/certs/ca-certificates.crt"
_TRUST_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class _Proxy(ThreadingHTTPServer):
    root: Path

    def handle_error(self, *_: object) -> None:
        """Say nothing, since the client reports its own failure."""

    def certify(self, name: str, certificate: Path, key: Path, *options: str) -> None:
        openssl = Path(sys.executable).with_name("openssl")
        command = [str(openssl), "req", "-x509", "-config", os.devnull, "-subj", f"/CN={name}"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc"]
        command += ["-out", str(certificate), "-keyout", str(key), *options]
        subprocess.run(command, capture_output=True, check=True)

    @property
    def folder(self) -> Path:
        return self.root / supply.FOLDER

    def make_authority(self) -> None:
        (self.root / _AUTHORITY).parent.mkdir(parents=True, exist_ok=True)
        uses = ["-addext", "basicConstraints=critical,CA:true", "-addext", "keyUsage=keyCertSign"]
        self.certify("gpuwheel", self.root / _AUTHORITY, self.folder / "key", *uses)

    def context_for(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        signer = ["-CA", str(self.root / _AUTHORITY), "-CAkey", str(self.folder / "key")]
        kind = "IP" if host.replace(".", "").isdigit() else "DNS"
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            files = Path(scratch, "certificate"), Path(scratch, "key")
            self.certify("download", *files, *signer, "-addext", f"subjectAltName={kind}:{host}")
            context.load_cert_chain(*files)
        return context


class _ProxyHandler(BaseHTTPRequestHandler):
    server: _Proxy
    #: Inside a tunnel, a request has only the path.
    _origin = ""

    def do_CONNECT(self) -> None:
        context = self.server.context_for(self.path.rpartition(":")[0])
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self._origin = f"https://{self.path.removesuffix(':443')}"
        self.request = context.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.handle_one_request()
        self.request.close()

    def do_GET(self) -> None:
        address = self._origin + self.path
        if path := supply.find(str(self.server.folder), supply.FILE, address):
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Length", str(os.path.getsize(path)))
            self.end_headers()
            if self.command == "GET":
                with open(path, "rb") as contents:
                    shutil.copyfileobj(contents, self.wfile)
        elif supply.is_wheel(address):
            # Projects that first look for a published wheel build their own only after a 404.
            self.send_error(HTTPStatus.NOT_FOUND)
        elif self.headers.get("User-Agent", "").startswith("Python-urllib"):
            # It raises URLError for this, as with no network. Other clients might take the reply
            # for the file, so they get none.
            self.send_error(HTTPStatus.BAD_GATEWAY, "Network is unreachable")

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        """Keep requests out of the build's output."""


def main(root: str, *command: str) -> None:
    with _Proxy(("127.0.0.1", 0), _ProxyHandler) as proxy:
        proxy.root = Path(root)
        proxy.make_authority()
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_port}"
        variables = dict.fromkeys(("http_proxy", "https_proxy"), address)
        variables["no_proxy"] = "localhost,127.0.0.1"
        variables |= dict.fromkeys(_TRUST_VARIABLES, f"{root}/{_AUTHORITY}")
        sys.exit(subprocess.call(command, env=os.environ | variables))
