"""A real etcd, and brokers that join it."""
import base64
import contextlib
import http.client
import json
import os
import socket
import uuid

from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.broker import Broker
from harness.programs import Background
from harness.waiting import wait_until


def free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def encoded(text):
    """As etcd's gateway takes keys and values."""
    return base64.b64encode(text.encode()).decode()


class Etcd:
    """One member. It keeps its port and its data when it is started again."""

    def __init__(self, folder, host="127.0.0.1", flags=(), scheme="http"):
        port, peer_port = free_ports(2)
        self.address = f"{host}:{port}"
        self.url = f"{scheme}://{self.address}"
        peer = f"http://127.0.0.1:{peer_port}"
        self._command = ["etcd", "--data-dir", folder, "--logger", "zap",
                         "--listen-client-urls", self.url, "--advertise-client-urls", self.url,
                         "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
                         "--initial-cluster", f"default={peer}",
                         "--heartbeat-interval", 20, "--election-timeout", 200, *flags]
        self.start()

    def start(self, *more_flags):
        self._program = Background(*self._command, *more_flags)
        self._program.errors.wait_for("serving client traffic")
        # Its gateway connects to it a moment later.
        if "https" not in self.url and "--enable-grpc-gateway=false" not in more_flags:
            wait_until(lambda: self.call("kv/range", key="AA=="), lambda answer: "header" in answer,
                       "etcd's gateway")

    def close(self):
        self._program.close()

    def call(self, path, **body):
        with contextlib.closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request("POST", f"/v3/{path}", json.dumps(body))
            return json.load(connection.getresponse())


class Cluster:
    """Nodes by name. A prefix of its own sets it apart from others in the same etcd."""

    def __init__(self, etcd, folder, proof=None):
        self.etcd = etcd
        self.folder = folder
        self.nodes = {}
        self.runs = []  # Also those that have ended.
        folder.mkdir(exist_ok=True)
        self.secret = folder / "secret"
        self.secret.write_text(os.urandom(32).hex() + "\n")
        self.proof = proof or ["--cluster-secret-file", self.secret]
        self.prefix = f"/{uuid.uuid4().hex}/"
        self._all = contextlib.ExitStack()

    def __getitem__(self, name):
        return self.nodes[name]

    def close(self):
        for node in self.nodes.values():
            node.close_clients()
            node.terminate()
        self._all.close()

    def put(self, key, value):
        self.etcd.call("kv/put", key=encoded(self.prefix + key), value=encoded(value))

    def value_of(self, key):
        found = self.etcd.call("kv/range", key=encoded(self.prefix + key))
        return base64.b64decode(found["kvs"][0]["value"]).decode() if "kvs" in found else None

    def flags(self, name, proof=None, host="127.0.0.1"):
        return ["--etcd", self.etcd.url, "--etcd-prefix", self.prefix, "--node", name,
                "--advertise", f"{host}:0", *(proof or self.proof)]

    def launch(self, name, *flags, backend=AUTOMATIC, proof=None, **options):
        """It is not ready yet. The nodes differ in their number of shards."""
        options.setdefault("shards", 1 + ord(name[0]) % 2)
        host = backend.host if backend.device is None else "127.0.0.1"
        node = Broker(backend, self.folder / name, *self.flags(name, proof, host), *flags,
                      **options)
        node.name = name
        self._all.callback(node.close)
        self.nodes[name] = node
        self.runs.append(node)
        return node

    def start(self, names, *flags, **options):
        """Each letter is a node. It returns once they reach all the others."""
        started = [self.launch(name, *flags, **options) for name in names]
        for node in started:
            node.wait_until_ready()
            node.api = Admin(node)
        self.wait_until_whole()
        return started

    def wait_until_whole(self):
        for node in self.nodes.values():
            wait_until(lambda: {each["name"] for each in node.api.items("nodes")
                                if each["connected"] and each["state"] != "down"},
                       lambda names: names >= self.nodes.keys(), f"{node.name} to reach the others")

    def wait_until_replicated(self):
        """Until every replica is in sync, those of sessions too, and every node has some. All are
        asked, since one that was cut off may not know yet that it has fallen out."""
        def is_replicated(nodes):
            return (all(each["replicas"] and not each["out_of_sync"] for each in nodes)
                    and sum(each["replicas"] for each in nodes)
                    == min(3, len(nodes)) * sum(each["leads"] for each in nodes))

        wait_until(lambda: [node.api.items("nodes") for node in list(self.nodes.values())],
                   lambda views: all(map(is_replicated, views)), "every replica to be in sync")

    def kill(self, name):
        self.nodes.pop(name).kill()

    def stop(self, name):
        node = self.nodes.pop(name)
        node.close_clients()
        node.stop()

    def any(self):
        return next(iter(self.nodes.values()))

    def wait_for_partitions(self, stream, accept, what):
        return wait_until(lambda: self.any().api.get(f"streams/{stream}")["partition_status"],
                          lambda partitions: all(map(accept, partitions)), what)

    def wait_in_sync(self, stream, count=3):
        """Until each partition has that many replicas, all of them running and in sync."""
        return self.wait_for_partitions(
            stream, lambda each: each["leader"] and each["replicas"] == each["in_sync"]
            and len(self.nodes.keys() & each["in_sync"]) == len(each["in_sync"]) == count,
            f"{count} replicas in sync")
