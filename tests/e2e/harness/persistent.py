"""MQTT 3.1.1 clients that keep their side of a session across brokers, each on a thread."""
import contextlib
import itertools
import threading

from harness import wire

PUBREC, PUBREL, PUBCOMP = 5, 6, 7


def _ack(packet_type, packet_id):
    return wire.packet(packet_type << 4 | (2 if packet_type == PUBREL else 0), wire.u16(packet_id))


def _packet_id(client, packet_type):
    return int.from_bytes(client.expect(packet_type)[:2], "big")


class _Persistent:
    def __init__(self, client_id):
        self.client_id = client_id
        self.sessions_lost = -1  # The first connection finds none.
        self._thread = None

    def resume(self, broker):
        """Connects, and works until the connection ends."""
        self._client = client = broker.socket(version=4)
        client.send(wire.connect(self.client_id, version=4, persistent=True))
        self.sessions_lost += client.expect(wire.CONNACK) != b"\1\0"
        self.begin(client)

        def work():
            with contextlib.suppress(OSError, AssertionError, ValueError):
                self.work(client)

        self._thread = threading.Thread(target=work, daemon=True)
        self._thread.start()

    def begin(self, client):
        pass

    def join(self):
        self._thread.join()

    def leave(self):
        self._client.shut_down()
        self.join()


class Publisher(_Persistent):
    """Publishes 0, 1, 2 and so on to one topic, and sends again only what was not acknowledged."""

    WINDOW = 64

    def __init__(self, topic, qos):
        super().__init__(topic)
        self.topic = topic
        self.qos = qos
        self.sent = 0
        self.acknowledged = 0
        self.goes_on = True
        self._ids = itertools.cycle(range(1, 65536))
        self._open = {}  # By packet id, in order: the packet to send again.

    def is_done(self):
        return not self._open

    def work(self, client):
        client.send(*self._open.values())
        while True:
            if self.goes_on and len(self._open) <= self.WINDOW // 2:
                client.send(*(self._next() for _ in range(self.WINDOW // 2)))
            kind = client.next_type()
            packet_id = _packet_id(client, kind)
            self.acknowledged += kind != PUBCOMP
            if kind == PUBREC:
                self._open[packet_id] = _ack(PUBREL, packet_id)
                client.send(self._open[packet_id])
            else:
                del self._open[packet_id]

    def _next(self):
        packet_id = next(self._ids)
        packet = wire.publish(self.topic, b"%-200d" % self.sent, self.qos, packet_id, version=4)
        self.sent += 1
        self._open[packet_id] = bytes([packet[0] | 0x08]) + packet[1:]
        return packet


class Reader(_Persistent):
    """Subscribes once, at QoS 2, and notes the numbers that come on each topic."""

    def __init__(self, client_id, topic_filter):
        super().__init__(client_id)
        self.numbers = {}
        self._filter = topic_filter
        self._unreleased = set()

    def begin(self, client):
        if self._filter:
            client.subscribe(self._filter, 2)
            self._filter = None

    def work(self, client):
        while True:
            if client.next_type() == PUBREL:
                packet_id = _packet_id(client, PUBREL)
                self._unreleased.discard(packet_id)
                client.send(_ack(PUBCOMP, packet_id))
                continue
            message = client.message()
            if message.packet_id not in self._unreleased:
                self.numbers.setdefault(message.topic, []).append(int(message.payload))
            if message.qos == 2:
                self._unreleased.add(message.packet_id)
            client.send(_ack(PUBREC if message.qos == 2 else wire.PUBACK, message.packet_id))
