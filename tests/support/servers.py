"""Real cache servers, on loopback."""

import socket
import subprocess
import textwrap

from support.processes import wait_until
from support.sdks import sdk

TOKEN = "t0ken-that-is-secret"
USER_AND_PASSWORD = "user:p%40ssword-that-is-secret"
_BASIC = "dXNlcjpwQHNzd29yZC10aGF0LWlzLXNlY3JldA=="
SECRETS = ["that-is-secret", _BASIC]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def debian_program(name, program):
    """These need a newer glibc than the host's, so they start through their own."""
    libraries = sdk(name) / "lib"
    loader = libraries / "ld-linux-x86-64.so.2"
    return [loader, "--library-path", libraries, sdk(name) / "bin" / program]


class Server:
    """A process that listens on `port` while in a `with` block."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.log = folder / f"{type(self).__name__}.log"

    def __enter__(self):
        with self.log.open("a") as log:
            command = list(map(str, self.command()))
            self._process = subprocess.Popen(command, stdout=log, stderr=log, env={})
        try:
            wait_until(self._is_ready)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _is_ready(self):
        assert self._process.poll() is None, self.log.read_text()
        return self.is_ready()

    def is_ready(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))
        return self.folder / name


class Cache(Server):
    def blobs(self):
        return {path for path in (self.folder / "cas").rglob("*") if path.is_file()}


class Nginx(Cache):
    """`address` is open to all. Below it, /guarded has the same cache, and wants credentials."""

    @property
    def address(self):
        return f"http://127.0.0.1:{self.port}"

    def command(self):
        kinds = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"]
        settings = f"""
            daemon off; master_process off; pid pid; events {{}}
            http {{
              access_log off;
              {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
              map_hash_bucket_size 128;
              map $http_authorization$http_x_api_key $known {{
                "Bearer {TOKEN}" 1; "Basic {_BASIC}" 1; "{TOKEN}" 1; default 0;
              }}
              server {{
                listen 127.0.0.1:{self.port};
                root .; dav_methods PUT; create_full_put_path on; client_max_body_size 0;
                location /guarded/ {{
                  if ($known = 0) {{ return 401; }}
                  rewrite ^/guarded(/.*) $1 last;
                }}
              }}
            }}
        """
        options = ["-e", "stderr", "-p", self.folder, "-c", self.write("nginx.conf", settings)]
        return [*debian_program("nginx", "nginx"), *options]


class BuildGrid(Cache):
    """A gRPC cache, and with a `database` also a scheduler for workers."""

    def __init__(self, folder, bgd, database=None):
        super().__init__(folder)
        self.bgd, self.database = bgd, database

    @property
    def address(self):
        return f"grpc://127.0.0.1:{self.port}"

    def command(self):
        scheduler = f"""
            connections:
              - !sql-connection &sql {{connection-string: "{self.database}"}}
            schedulers:
              - !sql-scheduler &scheduler
                sql: *sql
                storage: *storage
                action-cache: *actions
                assigners:
                  - !priority-age-assigner {{count: 1, interval: 0.1}}
        """
        settings = f"""
            server:
              - !channel {{address: "127.0.0.1:{self.port}", insecure-mode: true}}
            thread-pool-size: 100
            maximum-concurrent-rpcs: 100000
            storages:
              - !disk-storage &storage {{path: "{self.folder}"}}
            caches:
              - !lru-action-cache &actions {{storage: *storage, max-cached-refs: 10000}}
            {scheduler if self.database else ""}
            instances:
              - name: ""
                services:
                  - !action-cache {{cache: *actions}}
                  - !cas {{storage: *storage}}
                  - !bytestream {{storage: *storage}}
                  {"- !execution {scheduler: *scheduler}" if self.database else ""}
        """
        return [self.bgd, "server", "start", self.write("buildgrid.yml", settings)]
