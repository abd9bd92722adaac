"""A limit as a row of a table, and the steps that trials share."""

import contextlib
import http.client
import json
import socket
from dataclasses import dataclass
from typing import Callable

import pytest

from harness import wire
from harness.waiting import DEADLINE_SECONDS
from limits.cap import DEFAULT_CAP


class Refused(Exception):
    """What the broker said: a status or a reason code, and then its words."""


@dataclass(frozen=True)
class Limit:
    """`trial(broker, amount)` asserts that the amount works in full, or raises Refused."""

    name: str
    most: int
    trial: Callable
    refusal: str  # A pattern for what is said just past it.
    flags: tuple = ()
    cap: int = DEFAULT_CAP
    shards: int = 2
    step: int = 1  # Negative for a lower bound.

    def try_both_sides(self, capped):
        broker = capped("--allow-anonymous", *self.flags, cap=self.cap, shards=self.shards)
        with bystander(broker):
            self.trial(broker, self.most)
            with pytest.raises(Refused, match=self.refusal):
                self.trial(broker, self.most + self.step)


def each(*limits):
    return pytest.mark.parametrize("limit", limits, ids=lambda limit: limit.name)


@contextlib.contextmanager
def bystander(broker):
    """A client that must keep its connection, its subscription and its retained message."""
    client = broker.raw()
    assert client.publish("bystander", b"kept", retain=True) < 0x80
    assert client.subscribe("bystander").message().payload == b"kept"
    yield
    assert client.subscribe("bystander").message().payload == b"kept"
    client.send(wire.publish("bystander", b"live"))
    assert client.message().payload == b"live"
    assert broker.get("/healthz").status == 200


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def call(broker, method, path, body=None, headers=(), patience=2 * DEADLINE_SECONDS):
    """Unlike `Admin`, it checks nothing against openapi.json, which is slow for large bodies."""
    data = compact(body) if isinstance(body, (dict, list)) else body
    headers = {"Authorization": f"Bearer {broker.token()}", **dict(headers)}
    connection = http.client.HTTPConnection(broker.admin, timeout=patience)
    with contextlib.closing(connection):
        connection.request(method, f"/v1/{path}", data, headers)
        response = connection.getresponse()
        answer = json.loads(response.read() or "null")
    if response.status >= 400:
        raise Refused(f"{response.status} {answer['detail']}")
    return answer


def begin_request(broker, method, path, body_size=0):
    """A socket that has sent a head. If a body is to come, the broker has asked for it."""
    connection = socket.create_connection(broker.admin.split(":"), DEADLINE_SECONDS)
    body = f"Content-Length: {body_size}\r\nExpect: 100-continue\r\n" if body_size else ""
    connection.sendall(f"{method} /v1/{path} HTTP/1.1\r\n{body}"
                       f"Authorization: Bearer {broker.token()}\r\n\r\n".encode())
    assert not body_size or connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    return connection


def listed(broker, path):
    first = f"{path}{'&' if '?' in path else '?'}limit=10000"
    pages = [call(broker, "GET", first)]
    while pages[-1]["next"] is not None:
        pages.append(call(broker, "GET", f"{first}&cursor={pages[-1]['next']}"))
    return [item for page in pages for item in page["items"]]


def holds(answer, given):
    if isinstance(given, dict):
        return all(holds(answer[name], value) for name, value in given.items())
    return answer == given


def stored(path, body_of, needs=()):
    """A trial that PUTs a document. It must be read back whole, also after one that is refused."""
    def trial(broker, amount):
        for needed in needs:
            call(broker, "PUT", needed, {})
        before = None
        with contextlib.suppress(Refused):
            before = call(broker, "GET", path)
        body = body_of(amount)
        try:
            call(broker, "PUT", path, body)
        except Refused:
            if before is not None:
                after = call(broker, "GET", path)
                assert all(after[name] == before[name] for name in body)
            raise
        assert holds(call(broker, "GET", path), body)

    return trial


def population(section, path_of, body_of, listing=None, besides=lambda count: {}):
    """A trial that has that many of a kind: all but the last from the rules document."""
    def trial(broker, count):
        members = {path_of(number): body_of(number) for number in range(count - 1)}
        if section == "views":
            members = [{"name": name, **body} for name, body in members.items()]
        call(broker, "PUT", "config", {section: members, **besides(count)})
        try:
            call(broker, "PUT", f"{section}/{path_of(count - 1)}", body_of(count - 1))
        except Refused:
            assert len(listed(broker, listing or section)) == count - 1
            raise
        assert len(listed(broker, listing or section)) == count

    return trial


def text(size, start=""):
    return start.ljust(size, "x")


def levels(count, level="a"):
    return "/".join([level] * count)


def nested(depth, core=b"1"):
    return b"[" * depth + core + b"]" * depth


def expect(client, packet_type):
    """The body of the next packet, unless the client is disconnected."""
    if client.next_type() == wire.DISCONNECT:
        raise Refused("disconnected {:#x} {}".format(*client.disconnection()))
    return client.expect(packet_type)


def require(code, body):
    if code >= 0x80:
        raise Refused(f"{code:#x} {body!r}")


def connect(client, client_id="", **fields):
    client.send(wire.connect(client_id, **fields))
    client.connack = expect(client, wire.CONNACK)
    require(client.connack[1], client.connack)
    return client


def puback_code(body):
    return body[2] if len(body) > 2 else 0


def publish(client, topic, payload=b"", **fields):
    client.send(wire.publish(topic, payload, qos=1, **fields))
    body = expect(client, wire.PUBACK)
    require(puback_code(body), body)


def subscribe(client, *filters, qos=0):
    entries = b"".join(wire.counted(each) + bytes([qos]) for each in filters)
    client.send(wire.packet(wire.SUBSCRIBE << 4 | 2, wire.u16(1) + b"\0" + entries))
    body = expect(client, wire.SUBACK)
    require(max(body[-len(filters):]), body[:200])
    return client


def publish_all(client, messages, **fields):
    """Sends (topic, payload) pairs at QoS 1, in batches, and returns the reason codes."""
    messages, codes = list(messages), []
    for start in range(0, len(messages), 1000):
        batch = messages[start:start + 1000]
        client.send(*(wire.publish(topic, payload, 1, number + 1, **fields)
                      for number, (topic, payload) in enumerate(batch)))
        codes += [puback_code(expect(client, wire.PUBACK)) for _ in batch]
    return codes


def receive_maximum(count):
    return wire.u16_property(0x21, count)


def take(client, count):
    """The payloads of that many messages, each of which is acknowledged as it comes."""
    payloads = []
    for _ in range(count):
        message = client.message()
        client.send(wire.puback(message.packet_id))
        payloads.append(message.payload)
    return payloads
