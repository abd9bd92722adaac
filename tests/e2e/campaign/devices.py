"""Publishers and subscribers that keep what is in flight across connections, as MQTT asks."""
import collections

from campaign.client import Client
from harness import wire

IN_FLIGHT = 2


class _Device(Client):
    patience_seconds = 4  # A CONNECT may wait for a failover.

    def __init__(self, history, nodes, name, home, roams, persistent=True):
        super().__init__(nodes, name, home, roams)
        self.history = history
        self.persistent = persistent
        self.has_session = False

    def connect(self, client):
        if client.connect(self.name, persistent=self.persistent) != 0:
            return False
        if self.has_session:
            self.history.resumptions.append((self.name, True, client.session_present))
            if not client.session_present:
                self.forget()
        self.has_session = self.persistent
        return True


class Publisher(_Device):
    """A message that is refused is not sent again."""

    def __init__(self, flow, rest_seconds, *device, **options):
        super().__init__(*device, **options)
        self.flow = self.history.flows[self.name] = flow
        self.rest_seconds = rest_seconds
        self.goes_on = True
        self.is_done = False
        self._unanswered = {}  # By packet id: the number.
        self._releasing = []  # Packet ids.

    def forget(self):
        self._unanswered.clear()
        self._releasing.clear()

    def _send(self, client, duplicate):
        client.send(*(wire.publish(f"mail/{self.flow.reader}/{self.name}", b"%d" % number,
                                   self.flow.qos, packet_id, duplicate=duplicate)
                      for packet_id, number in self._unanswered.items()))

    def _take_answer(self, client):
        kind, packet_id, reason = client.acknowledgement()
        if kind == wire.PUBCOMP:
            self._releasing.remove(packet_id)
            return
        number = self._unanswered.pop(packet_id, None)
        if number is not None and reason < 0x80:
            self.flow.acknowledged.append(number)
            if kind == wire.PUBREC:
                self._releasing.append(packet_id)
                client.send(wire.acknowledgement(wire.PUBREL, packet_id))

    def work(self, client, node):
        self.flow.resent += self._unanswered.values()
        client.send(*(wire.acknowledgement(wire.PUBREL, each) for each in self._releasing))
        self._send(client, duplicate=self.persistent)
        while True:
            while self._unanswered or self._releasing:
                self._take_answer(client)
            self.is_done = not self.goes_on
            if self.has_ended.wait(None if self.is_done else self.rest_seconds):
                return
            for _ in range(IN_FLIGHT):
                # Few ids, so that one which the broker wrongly holds on to is soon met again.
                self._unanswered[self.flow.sent % 16 + 1] = self.flow.sent
                self.flow.sent += 1
            self._send(client, duplicate=False)


class Subscriber(_Device):
    """`take` gets each message, a repeat at QoS 2 apart. It may return a function, which is called
    once a PINGRESP has shown that the broker has read the message's PUBACK."""

    def __init__(self, topic_filter, qos, take, *device):
        super().__init__(*device)
        self.subscription = topic_filter, qos
        self.take = take
        self.is_subscribed = False
        self._unreleased = set()

    def forget(self):
        self.is_subscribed = False
        self._unreleased.clear()

    def _take_message(self, client, pings):
        message = client.message()
        if message.qos == 2:
            if message.packet_id not in self._unreleased:
                self._unreleased.add(message.packet_id)
                self.take(message)
            client.send(wire.acknowledgement(wire.PUBREC, message.packet_id))
        else:
            pings.append(self.take(message))
            client.send(wire.puback(message.packet_id), wire.pingreq())

    def work(self, client, node):
        pings = collections.deque()
        if not self.is_subscribed:
            client.send(wire.subscribe(*self.subscription))
        while True:
            kind = client.next_type()
            if kind == wire.PUBLISH:
                self._take_message(client, pings)
            elif kind == wire.SUBACK:
                self.is_subscribed = client.expect(kind)[-1] == self.subscription[1]
                assert self.is_subscribed
            elif kind == wire.PINGRESP:
                client.expect(kind)
                if confirm := pings.popleft():
                    confirm()
            else:
                _, packet_id, _ = client.acknowledgement()
                self._unreleased.discard(packet_id)
                client.send(wire.acknowledgement(wire.PUBCOMP, packet_id))
