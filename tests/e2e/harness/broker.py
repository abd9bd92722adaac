"""A real broker on ports of the kernel's choice, and the clients that a test opens to it."""

import contextlib
import http.client
import os
import signal
from typing import NamedTuple

from harness.paho_client import PahoClient
from harness.programs import SWITCHYARD, Background
from harness.raw_client import RawClient
from harness.waiting import DEADLINE_SECONDS, wait_until


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


def serve_command(backend, data_dir, *flags, listen=None, admin="127.0.0.1:0", shards=None,
                  public=False, config=None, program=SWITCHYARD):
    """Clients are admitted as on loopback, unless the listener is to be public or a file's."""
    host = backend.public_host if public else backend.host
    admits = not public and not config and host == backend.public_host
    listeners = ["--config", config] if config else ["--listen", listen or f"{host}:0"]
    return [program, "serve", *backend.flags_for(shards), *listeners,
            "--admin", admin, "--data-dir", data_dir, *(["--allow-anonymous"] if admits else []),
            *(["--shards", shards] if shards else []), *flags]


class Broker:
    def __init__(self, backend, data_dir, *flags, wrapper=(), **options):
        self.backend = backend
        self.data_dir = data_dir
        self.shards = options.get("shards")
        self.host = backend.host
        self._clients = contextlib.ExitStack()
        self._killed = False
        self._terminated = False
        self._program = Background(*wrapper, *serve_command(backend, data_dir, *flags, **options))
        self.pid = self._program.process.pid
        self.log = self._program.errors

    def wait_until_ready(self):
        self.log.wait_for(" info ready")
        self.ports = [int(line.rpartition(":")[2]) for line in self.log.containing(" info MQTT")]
        self.port = self.ports[0]
        self.address = f"{self.host}:{self.port}"
        self.admin = self.log.wait_for("admin on http").partition("://")[2]

    @contextlib.contextmanager
    def paused(self):
        """Stops the process for a while, so that it finds all that was sent meanwhile at once."""
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        try:
            yield
        finally:
            os.kill(self.pid, signal.SIGCONT)

    def reload(self):
        """Sends SIGHUP, and returns the line that says how it went."""
        before = len(self.log.containing("SIGHUP: "))
        os.kill(self.pid, signal.SIGHUP)
        return wait_until(lambda: self.log.containing("SIGHUP: ")[before:], bool, "a reload")[0]

    def terminate(self):
        if not self._terminated:
            self._terminated = True
            self._program.process.terminate()

    def stop(self):
        self.terminate()
        assert self._program.exit_code() == 0, "\n".join(self.log.all())

    def kill(self):
        self._killed = True
        self._program.close()

    def close(self):
        try:
            self.close_clients()
        finally:
            if not self._killed:
                self.stop()
            print(*self.log.all(), sep="\n")  # Shown when the test has failed.

    def close_clients(self):
        self._clients.close()

    def own(self, client):
        """Closes it before the broker stops."""
        self._clients.callback(client.close)
        return client

    def paho(self, client_id="", **options):
        """A real client, connected."""
        client = self.own(PahoClient(client_id, **options))
        client.connect(self.host, self.port)
        return client

    def socket(self, port=None, **options):
        """A raw connection that has sent nothing."""
        return self.own(RawClient(self.host, port or self.port, **options))

    def raw(self, client_id="", *, version=5, small_window=False, port=None, **fields):
        """A raw connection that has been admitted."""
        client = self.socket(port, version=version, small_window=small_window)
        assert client.connect(client_id, **fields) == 0
        return client

    def spawn(self, *command):
        return self.own(Background(*command))

    def mosquitto(self, tool, version="5"):
        """The start of a command line for mosquitto_pub or mosquitto_sub."""
        return [f"mosquitto_{tool}", "-h", self.host, "-p", self.port, "-V", version]

    def switchyard(self, tool):
        """The start of a command line for pub, sub or bench."""
        return [SWITCHYARD, tool, "--broker", self.address]

    def get(self, path, headers=None):
        connection = http.client.HTTPConnection(self.admin, timeout=DEADLINE_SECONDS)
        with contextlib.closing(connection):
            connection.request("GET", path, headers=headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())

    def token(self):
        return (self.data_dir / "admin.token").read_text().strip()

    def metric(self, name, **labels):
        """The sum of the series of switchyard_NAME that have these labels."""
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        values = []
        for line in self.get("/metrics").text.splitlines():
            series, _, value = line.rpartition(" ")
            if series.partition("{")[0] == f"switchyard_{name}":
                if all(label in series for label in wanted):
                    values.append(float(value))
        assert values, f"/metrics has no switchyard_{name} with {labels}"
        return sum(values)

    def wait_for_metric(self, name, value, **labels):
        wait_until(lambda: self.metric(name, **labels), lambda reading: reading == value,
                   f"switchyard_{name} {labels} to be {value}")

    def assert_crossed_shards(self):
        assert (self.metric("messages_forwarded_total") > 0) == (self.shards > 1)
