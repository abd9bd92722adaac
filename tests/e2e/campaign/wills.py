"""Clients with wills, which connect to every node before a fault and are gone after it."""
import contextlib
import itertools
import time

from campaign.client import CONNECTION_ERRORS, Client, end_all
from harness import wire
from harness.raw_client import RawClient
from harness.waiting import wait_until

FILTER = "wills/#"
# The cluster waits so long for a client whose connection it has ended itself.
GRACE_SECONDS = 3
NEVER, PERHAPS, ONCE = (0, 0), (0, 1), (1, 1)


class _Returner(Client):
    """When its first connection ends, it connects again to any node, without a will."""

    def __init__(self, wills, home, persistent):
        self._since = time.monotonic()
        self._first, name = wills.connect(home, "returns", persistent)
        super().__init__(wills.nodes, name, home)
        self._wills = wills
        self._persistent = persistent

    def run(self):
        with contextlib.closing(self._first):
            while not self.has_ended.is_set() and not self._first.has_input(0.1):
                pass
            if not self._first.has_input(0):
                return self._wills.disconnect(self._first, self.name)
        super().run()

    def connect(self, client):
        return client.connect(self.name, persistent=self._persistent) == 0

    def work(self, client, node):
        if time.monotonic() < self._since + GRACE_SECONDS:
            self._wills.due[self.name] = NEVER
        self.has_ended.set()


class Wills:
    def __init__(self, history, nodes):
        self.nodes = nodes
        self.due = history.wills_due
        self._numbers = itertools.count()

    def connect(self, home, kind, persistent, delay_seconds=0):
        """Returns the connection and its client id. Each try has a new id."""
        def attempt():
            name = f"{kind}-{'persistent' if persistent else 'clean'}-{home}{next(self._numbers)}"
            self.due[name] = NEVER if delay_seconds else PERHAPS
            client = RawClient(self.nodes[home].host, self.nodes[home].port)
            with contextlib.suppress(*CONNECTION_ERRORS):
                if client.connect(name, persistent=persistent, will=(f"wills/{name}", name),
                                  will_qos=2, will_delay=delay_seconds) == 0:
                    return client, name
            return client.close()

        return wait_until(attempt, bool, f"{home} to accept a client with a will")

    def disconnect(self, client, name):
        """The PINGRESP shows that the connection still worked."""
        with contextlib.suppress(*CONNECTION_ERRORS), contextlib.closing(client):
            client.send(wire.pingreq(), wire.disconnect())
            client.expect(wire.PINGRESP)
            if client.at_end():
                self.due[name] = NEVER

    @contextlib.contextmanager
    def at_stake(self):
        """A connection that outlasts the fault is then dropped, so its will is due either way."""
        kinds = list(itertools.product(self.nodes, (False, True)))
        with contextlib.ExitStack() as stack:
            for home, persistent in kinds:
                self.disconnect(*self.connect(home, "leaves", persistent))
            for home, persistent in kinds:
                client, name = self.connect(home, "vanishes", persistent)
                stack.callback(client.close)
                self.due[name] = ONCE
                if persistent:
                    stack.callback(self.connect(home, "delays", True, 3600)[0].close)
            returners = [_Returner(self, *kind) for kind in kinds]
            stack.callback(end_all, returners)
            for returner in returners:
                returner.start()
            yield
