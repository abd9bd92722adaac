"""A client on a bare socket. It reads and acknowledges only when it is told to."""

import io
import select
import socket
import struct
from typing import NamedTuple

from harness import wire
from harness.waiting import DEADLINE_SECONDS


class Message(NamedTuple):
    topic: str
    payload: bytes
    packet_id: int
    duplicate: bool
    retain: bool
    properties: bytes
    qos: int


def _read_varint(stream):
    number = shift = 0
    while True:
        byte, = stream.read(1)
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number


def _read_u16(stream):
    return int.from_bytes(stream.read(2), "big")


class RawClient:
    def __init__(self, host, port, version=5, small_window=False, patience=DEADLINE_SECONDS):
        self.version = version
        self._socket = socket.socket()
        self._socket.settimeout(patience)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if small_window:  # So that what it leaves unread backs up into the broker sooner.
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 128 * 1024)
        self._socket.connect((host, port))
        self._input = self._socket.makefile("rb")

    def close(self):
        self._input.close()
        self._socket.close()

    def abort(self):
        """Closes with a reset."""
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def own_address(self):
        return self._socket.getsockname()

    def finish_sending(self):
        self._socket.shutdown(socket.SHUT_WR)

    def shut_down(self):
        """Another thread that waits on it then sees the end."""
        self._socket.shutdown(socket.SHUT_RDWR)

    def send(self, *packets):
        self._socket.sendall(b"".join(packets))

    def at_end(self):
        """Waits for the next byte or for the broker's close, and says which came."""
        return self._input.peek(1) == b""

    def has_input(self, seconds):
        """Whether bytes or the broker's close come within that time. All else must be read."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def next_type(self):
        assert not self.at_end(), "the broker closed the connection"
        return self._input.peek(1)[0] >> 4

    def _read(self, packet_type):
        found = self.next_type()
        first_byte, = self._input.read(1)
        size = _read_varint(self._input)
        body = self._input.read(size)
        assert len(body) == size, "the connection ended inside a packet"
        assert found == packet_type, f"a packet of type {found} came, with {body[:200]!r}"
        return first_byte, body

    def expect(self, packet_type):
        """The body of the next packet."""
        return self._read(packet_type)[1]

    def connect(self, client_id="", **fields):
        """Returns the CONNACK's reason code."""
        self.send(wire.connect(client_id, self.version, **fields))
        flags, reason = self.expect(wire.CONNACK)[:2]
        self.session_present = bool(flags & 1)
        return reason

    def subscribe(self, topic_filter, qos=0):
        self.send(wire.subscribe(topic_filter, qos, self.version))
        assert self.expect(wire.SUBACK)[-1] == qos
        return self

    def publish(self, topic, payload=b"", **fields):
        """Publishes at QoS 1, and returns the PUBACK's reason code."""
        self.send(wire.publish(topic, payload, qos=1, version=self.version, **fields))
        return self.puback()

    def puback(self):
        body = self.expect(wire.PUBACK)
        return body[2] if len(body) > 2 else 0

    def acknowledgement(self):
        """The type, packet id and reason code of a PUBACK, PUBREC, PUBREL or PUBCOMP."""
        kind = self.next_type()
        assert wire.PUBACK <= kind <= wire.PUBCOMP, f"a packet of type {kind} came"
        body = self.expect(kind)
        return kind, int.from_bytes(body[:2], "big"), body[2] if len(body) > 2 else 0

    def ping(self):
        """Shows that the connection works, and that no other packet was waiting."""
        self.send(wire.pingreq())
        self.expect(wire.PINGRESP)

    def message(self):
        first_byte, body = self._read(wire.PUBLISH)
        fields = io.BytesIO(body)
        topic = fields.read(_read_u16(fields)).decode()
        packet_id = _read_u16(fields) if first_byte & 0x06 else 0
        properties = fields.read(_read_varint(fields)) if self.version == 5 else b""
        return Message(topic, fields.read(), packet_id, bool(first_byte & 0x08),
                       bool(first_byte & 0x01), properties, first_byte >> 1 & 3)

    def messages(self, count):
        return [self.message() for _ in range(count)]

    def payloads(self, count):
        return [message.payload for message in self.messages(count)]

    def disconnection(self):
        """The reason code and string of the DISCONNECT that must be the last packet."""
        body = self.expect(wire.DISCONNECT)
        assert self.at_end()
        fields = io.BytesIO(body[1:] or b"\0")
        has_string = _read_varint(fields) != 0 and fields.read(1) == b"\x1f"
        return body[0], fields.read(_read_u16(fields)).decode() if has_string else ""
