"""Sites of a mesh, a cable between them that a test can cut, and a real Mosquitto."""

import contextlib
import shutil
import socket
import tarfile
import threading

from harness import wire
from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.paho_client import PahoClient
from harness.programs import ROOT, Background
from harness.waiting import wait_until

ALL = {"allow": ["#"]}
LINKING = {"publish": ALL, "subscribe": {"allow": ["#", "$SYS/#", "$sub/#", "$SYS/mesh"]}}
QUOTA_EXCEEDED = 0x97


def numbered(topic, count, first=0):
    return [(topic, str(number).encode()) for number in range(first, first + count)]


def pairs(messages):
    return [(message.topic, message.payload) for message in messages]


def rest_of(reader, writer, topic):
    """What reaches the reader ahead of a last message from the writer."""
    writer.publish(topic, b"end", qos=2)
    return pairs(reader.messages_until(b"end"))


def released_sites(folder, version=1):
    """A release left these. "near" dials "far", and has 100 messages in its spool for the
    persistent session "reader" there.

    Format 1: it dials as an anonymous client, and "backup" is a backup of "near".
    Format 2: ten of the messages have arrived, unknown to "near", which has also removed the
    retained topic "kept" that "far" still has. "stranded" is the links.db of another run of "near",
    which crashed with 100 other messages of 30,000 bytes."""
    with tarfile.open(ROOT / "tests" / "fixtures" / f"links-v{version}.tar.xz") as archive:
        archive.extractall(folder)
    return folder / "near", folder / "far", folder / ("backup" if version == 1 else "stranded")


def log_files(data):
    """The segments of the links' log."""
    return sorted((data / "log").glob("links-*.log"))


def grant_linking(admin):
    for profile in "anonymous", "default":
        admin.put(f"profiles/{profile}", LINKING)


def publish_until_refused(writer, topic, size, most):
    """The payloads that were acknowledged."""
    taken = []
    while (reason := writer.publish(topic, payload := (b"%d" % len(taken)).ljust(size))) == 0:
        taken.append(payload)
        assert len(taken) <= most
    assert reason == QUOTA_EXCEEDED
    return taken


class Cable:
    """A TCP relay on loopback. Its port stays, while the one behind it may change."""

    def __init__(self, far_port):
        self.far_port = far_port
        self._lock = threading.Lock()
        self._ends = []
        self._is_cut = False
        self._is_deaf = False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError), self._listener:
            while True:
                near, _ = self._listener.accept()
                with self._lock:
                    self._join(near)

    def _join(self, near):
        far = socket.socket()
        if self._is_cut or far.connect_ex(("127.0.0.1", self.far_port)) != 0:
            near.close()
            far.close()
            return
        self._ends += [near, far]
        for ends in (near, far, False), (far, near, True):
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink, is_reply):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not (is_reply and self._is_deaf):
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def lose_replies(self):
        """Until it is cut."""
        self._is_deaf = True

    def cut(self):
        with self._lock:
            self._is_cut = True
            for end in self._ends:
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._is_cut = self._is_deaf = False

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        for end in self._ends:
            end.close()


class Site:
    def __init__(self, launch, *flags, grants=True, **options):
        self._launch = lambda **more: launch(AUTOMATIC, *flags, **{"shards": 2, **options, **more})
        self.broker = self._launch()
        self.admin = Admin(self.broker)
        if grants:
            grant_linking(self.admin)

    def restart(self, crashes=False):
        self.broker.close_clients()
        if crashes:
            self.broker.kill()
        else:
            self.broker.stop()
        self.broker = self._launch(data_dir=self.broker.data_dir)
        self.admin = Admin(self.broker)

    @property
    def url(self):
        return f"mqtt://{self.broker.address}"

    def link(self, name, url, exports=ALL, imports=ALL, **fields):
        return self.admin.put(f"links/{name}",
                              {"url": url, "export": exports, "import": imports, **fields})

    def find(self, name):
        """A name that ends in @ is that of a link which has dialled in."""
        return next((link for link in self.admin.items("links") if link["name"] == name
                     or name.endswith("@") and link["name"].startswith(name)), {})

    def status(self, name):
        return self.find(name).get("status", {})

    def wait_for(self, name, **wanted):
        return wait_until(lambda: self.status(name), lambda seen: wanted.items() <= seen.items(),
                          f"the link {name} to have {wanted}")

    def error_of(self, name):
        return wait_until(lambda: self.status(name)["error"], bool, f"the link {name} to fail")

    def retained(self):
        return {item["topic"]: item["payload"] for item in self.admin.items("retained")}

    def wait_for_retained(self, values):
        wait_until(self.retained, values.__eq__, f"the retained values {values}")

    def wait_for_filters(self, *filters):
        """Until the links' own session has just these, which is when messages start to leave."""
        wait_until(lambda: self.admin.items("clients?search=%24mesh"), bool, "that session")
        wanted = {"$mesh/marker", *(f"$smart/{each}" for each in filters)}
        wait_until(lambda: {item["filter"] for item in self.admin.items(
            "clients/%24mesh/subscriptions")}, wanted.__eq__, f"the filters {filters}")


class Mosquitto:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as holder:
            self.port = holder.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(f"user root\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n"
                                "set_tcp_nodelay true\n")
        self._clients = contextlib.ExitStack()
        self._program = Background(shutil.which("mosquitto") or "/usr/sbin/mosquitto",
                                   "-c", self._config)
        self._program.errors.wait_for(" running")

    def paho(self):
        client = PahoClient("")
        self._clients.callback(client.close)
        client.connect("127.0.0.1", self.port)
        return client

    def retained(self):
        reader = self.paho().subscribe("#")
        reader.publish("end", b"end")
        return {each.topic: each.payload.decode() for each in reader.messages_until(b"end")
                if each.retain}

    def wait_for_retained(self, values):
        wait_until(self.retained, values.__eq__, f"the retained values {values}")

    def close(self):
        self._clients.close()
        self._program.close()


def frame(kind, body=b""):
    return bytes([kind]) + len(body).to_bytes(4, "big") + body


def hello(name="stranger", version=1, spool_size=1 << 20):
    numbers = b"".join(number.to_bytes(8, "big") for number in (7, 7, spool_size))
    return frame(1, wire.u16(version) + numbers + wire.counted(name))


def tunnelled(stream, is_first=False):
    return wire.packet(0xF0, b"SYL" + bytes([is_first]) + stream)
