"""A real Remote Execution cluster, on loopback: BuildGrid, PostgreSQL and a buildbox worker."""

import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.sdks import run, sdk
from support.servers import BuildGrid, Server, debian_program


def bubblewrap(*options):
    return [sdk("bubblewrap") / "bin/bwrap", "--die-with-parent", "--unshare-pid", *options]


class PostgreSql(Server):
    @property
    def address(self):
        return f"postgresql+psycopg://test@127.0.0.1:{self.port}/postgres"

    def command(self):
        programs, data = sdk("postgresql") / "bin", self.folder / "data"
        # It refuses to run as root.
        nobody = bubblewrap("--dev-bind", "/", "/", "--unshare-user", "--uid", "65534")
        options = ["--username=test", "--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync"]
        run(*nobody, programs / "initdb", *options, data)
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        return [*nobody, programs / "postgres", "-D", data, "-F", *listen]

    def is_ready(self):
        command = [sdk("postgresql") / "bin/pg_isready", "-h", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run(command, capture_output=True).returncode == 0


class Worker(Server):
    """Of the host, it sees /bin/sh and glibc alone: no compiler, no Python and no cache."""

    def __init__(self, folder, grid, has_namespaces):
        super().__init__(folder)
        self.grid, self.has_namespaces = grid, has_namespaces

    def sandbox(self):
        glibc = "ld-linux-x86-64.so.2 libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1"
        glibc += " libutil.so.1"
        host = ["/bin/sh", "/lib64/ld-linux-x86-64.so.2"]
        host += [Path("/lib/x86_64-linux-gnu", name) for name in glibc.split()]
        options = ["--proc", "/proc", "--dev", "/dev", "--bind", self.folder, "/tmp"]
        options += [word for path in host for word in ("--ro-bind", path, path)]
        # Linux lets a sandbox mount /proc only where one is mounted with no part hidden.
        options += ["--bind", "/proc", "/whole-proc"] if self.has_namespaces else []
        return bubblewrap(*options, "--ro-bind", sdk("buildbox"), "/buildbox", "--chdir", "/tmp")

    def command(self):
        def inside(program):
            words = debian_program("buildbox", program)
            return [str(word).replace(str(sdk("buildbox")), "/buildbox") for word in words]

        script = f'#!/bin/sh\nexec {shlex.join(inside("buildbox-run-hosttools"))} "$@"\n'
        self.write("runner", script).chmod(0o755)
        return [
            *self.sandbox(),
            *inside("buildbox-worker"),
            f"--remote=http://127.0.0.1:{self.grid.port}",
            "--buildbox-run=/tmp/runner",
            "--runner-arg=--disable-localcas",
            "--concurrent-jobs=2",
            "--max-wait-time=1",
            "worker",
        ]

    def is_ready(self):
        return True  # it listens nowhere, and jobs wait for it


@contextmanager
def cluster(folder, bgd, has_namespaces=False):
    with PostgreSql(folder / "database") as database:
        run(bgd, "migrate", "apply", database.address)
        with (
            BuildGrid(folder / "grid", bgd, database.address) as grid,
            Worker(folder / "worker", grid, has_namespaces) as worker,
        ):
            yield grid, worker
