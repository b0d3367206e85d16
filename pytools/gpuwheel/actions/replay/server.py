"""Run a project's build while a session answers its compilers' wrappers.

One process serves them all, so that each header is read once. It is inside the sandbox, so that
it sees each path as the compilers would.
"""

import json
import os
import socketserver
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

from gpuwheel.actions.replay.command import Command
from gpuwheel.actions.replay.places import Places
from gpuwheel.actions.replay.session import Session, SessionSettings


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 1024
    session: Session


class _Handler(socketserver.StreamRequestHandler):
    """Answers one request from wrapper.py."""

    server: _Server

    def handle(self) -> None:
        compiler, folder, arguments, environment = json.loads(self.rfile.readline())
        command = Command.parse(compiler, folder, arguments)
        answer = self.server.session.answer(command, environment, self._run)
        self.wfile.write(json.dumps(asdict(answer)).encode() + b"\n")

    def _run(self) -> int:
        self.wfile.write(b"null\n")
        return int(self.rfile.readline() or 1)


def main(settings_file: str, *build: str) -> None:
    settings = json.loads(Path(settings_file).read_bytes())
    places = Places(**settings["places"])
    root = Path(places.root)
    (root / "blobs").mkdir()
    # The path itself may be too long for a socket.
    with _Server(f"/proc/self/fd/{os.open(root, os.O_PATH)}/socket", _Handler) as server:
        server.session = Session(places, SessionSettings(**settings["rules"]), root / "blobs")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = subprocess.call(build)
    log = vars(server.session.log)
    # The order of parallel compiles must not reach the next round's key.
    lists = {name: sorted(each, key=str) for name, each in log.items() if isinstance(each, list)}
    (root / "log.json").write_text(json.dumps(log | lists), encoding="utf-8")
    sys.exit(code)
