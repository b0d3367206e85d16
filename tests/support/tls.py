"""A company's certificate authority, its servers on loopback, and hosts that may trust it."""

import os
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.hosts import bubblewrap
from support.sdks import ROOT, run

_STORE = Path("/etc/ssl/certs")
_HOST_SETTINGS = ("/etc/pip.conf", "/etc/gitconfig")


class Authority:
    """A certificate authority. The file `server` holds a key and a certificate for 127.0.0.1."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.certificate, self.server = folder / "authority.pem", folder / "server.pem"
        key = folder / "authority.key"
        request = ["openssl", "req", "-x509", "-config", os.devnull, "-nodes", "-days", "2"]
        request += ["-newkey", "rsa:2048"]
        own = ["-subj", f"/CN={folder.name}", "-addext", "basicConstraints=critical,CA:true"]
        run(*request, *own, "-keyout", key, "-out", self.certificate)
        signed = ["-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1"]
        signed += ["-CA", self.certificate, "-CAkey", key]
        self.server.write_text(run(*request, *signed, "-keyout", "-"))


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, request, client, server):
        super().__init__(request, client, server, directory=server.folder)

    def parse_request(self):
        if parsed := super().parse_request():
            self.server.requests.append(f"{self.command} {self.path}")
            self.server.logins.append(self.headers["Authorization"])
        return parsed

    def do_CONNECT(self):
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as target:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=_relay, args=(target, self.connection), daemon=True).start()
            _relay(self.connection, target)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def do_PUT(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def _relay(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


class FileServer(ThreadingHTTPServer):
    """Serves a folder, over TLS if it has an authority. It accepts uploads and drops them.

    It is also a proxy to loopback.
    """

    def __init__(self, folder, authority=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.requests, self.logins = folder, [], []
        self.address = f"http{'s' if authority else ''}://127.0.0.1:{self.server_port}"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(authority.server)
            self.socket = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that refuses the certificate is expected."""


class Host:
    """This host with none of its settings, and with only these authorities in its store."""

    def __init__(self, folder, *authorities):
        self.home, store = folder / "home", folder / "store"
        self.home.mkdir(parents=True)
        store.mkdir()
        self.bundle = store / "ca-certificates.crt"
        if authorities:
            self.bundle.write_text("".join(each.certificate.read_text() for each in authorities))
        (folder / "empty").touch()
        options = ["--ro-bind", store, _STORE]
        for path in filter(os.path.exists, _HOST_SETTINGS):
            options += ["--ro-bind", folder / "empty", path]
        self.prefix = bubblewrap(*options)
        self.variables = {
            "PATH": "/usr/bin:/bin",
            "HOME": self.home,
            "PYTHONPATH": ROOT / "pytools",
        }

    def run(self, *command, **variables):
        return subprocess.run(
            list(map(str, [*self.prefix, *command])),
            cwd=self.home,
            env={name: str(value) for name, value in (self.variables | variables).items()},
            capture_output=True,
            errors="replace",
        )
