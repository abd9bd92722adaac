"""A client on a thread of its own, which connects again whenever its connection ends."""
import contextlib
import itertools
import random
import threading

from harness.raw_client import RawClient

# What a raw client raises when its connection ends or falls silent, or when no node is running.
CONNECTION_ERRORS = OSError, AssertionError, ValueError, IndexError


def running(nodes):
    """By name, those that have said where they listen."""
    return {name: node for name, node in list(nodes.items()) if hasattr(node, "port")}


class Client(threading.Thread):
    """It prefers one node, so that every node has clients when a fault comes. One that does not
    roam waits for that node."""
    patience_seconds = 7  # With a silent node.

    def __init__(self, nodes, name, home, roams=True):
        super().__init__(name=name, daemon=True)
        self.nodes = nodes
        self.home = home
        self.roams = roams
        self.has_ended = threading.Event()
        self._client = None

    def run(self):
        choices = random.Random(self.name)
        for attempt in itertools.count():
            nodes = running(self.nodes)
            stays = not self.roams or attempt % 2 == 0 and self.home in nodes
            with contextlib.suppress(*CONNECTION_ERRORS):
                node = choices.choice([node for name, node in nodes.items()
                                       if not stays or name == self.home])
                self._client = RawClient(node.host, node.port, patience=self.patience_seconds)
                with contextlib.closing(self._client) as client:
                    if not self.has_ended.is_set() and self.connect(client):
                        self.work(client, node)
            if self.has_ended.wait(0.05):
                return

    def connect(self, client):
        return client.connect(self.name) == 0

    def end(self):
        self.has_ended.set()
        with contextlib.suppress(OSError, AttributeError):
            self._client.shut_down()


def end_all(clients):
    for client in clients:
        client.end()
    for client in clients:
        if client.ident is not None:
            client.join()
