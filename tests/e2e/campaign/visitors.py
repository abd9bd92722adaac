"""Clients that leave something in the cluster, and change it some visits later through any node.
A fault that comes in between finds a node with the old state."""
import collections
import contextlib
import itertools
import struct

from campaign.client import CONNECTION_ERRORS, Client
from harness import wire
from harness.raw_client import RawClient
from harness.waiting import wait_until

VISITS_BETWEEN = 8
EXPIRES_SOON = struct.pack("!BI", wire.MESSAGE_EXPIRY, 1)


class _Visitor(Client):
    """Each connection does one step. No step is tried again, since a paused node may yet carry
    out the first try."""
    patience_seconds = 1

    def __init__(self, history, nodes, name):
        super().__init__(nodes, name, None)
        self.history = history
        self.left = collections.deque()
        self._numbers = itertools.count()

    def connect(self, client):
        return True

    def work(self, client, node):
        if len(self.left) > VISITS_BETWEEN:
            self.change(client, self.left.popleft())
        elif self.leave(client, number := next(self._numbers)):
            self.left.append(number)
        self.has_ended.wait(0.1)


class SessionEnder(_Visitor):
    """Begins persistent sessions, and ends them with a clean start."""

    def __init__(self, *visitor):
        super().__init__(*visitor)
        self._ended = []

    def leave(self, client, number):
        return (client.connect(f"visitor{number}", persistent=True) == 0
                and client.subscribe("visitors", 1))

    def change(self, client, number):
        if client.connect(f"visitor{number}") == 0:
            self._ended.append(number)

    def look_for_sessions(self):
        """Once it has ended."""
        nodes = itertools.cycle(self.nodes.values())

        def resume(client_id):
            node = next(nodes)
            with contextlib.suppress(*CONNECTION_ERRORS), \
                    contextlib.closing(RawClient(node.host, node.port)) as client:
                if client.connect(client_id, persistent=True) == 0:
                    return client.session_present
            return None

        for number in *self._ended, *self.left:
            client_id = f"visitor{number}"
            is_present = wait_until(lambda: resume(client_id), lambda found: found is not None,
                                    f"a CONNACK for {client_id}")
            self.history.resumptions.append((client_id, number in self.left, is_present))


class Retainer(_Visitor):
    """Retains a value on a new topic. Later it replaces that, removes it, or replaces it with one
    that expires."""

    def _retain(self, client, number, payload, properties=b""):
        topic = f"state/{number}"
        if client.connect() != 0:
            return False
        due = self.history.retained_due.setdefault(topic, [""])
        due.append("" if properties else payload)
        if client.publish(topic, payload.encode(), retain=True, properties=properties) >= 0x80:
            return False
        del due[:-1]
        return True

    def leave(self, client, number):
        return self._retain(client, number, "old")

    def change(self, client, number):
        self._retain(client, number, *[("new",), ("",), ("brief", EXPIRES_SOON)][number % 3])
