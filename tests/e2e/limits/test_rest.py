"""The limits of docs/rest.md."""

import contextlib
import gzip
import socket
import time

import pytest

from harness.waiting import DEADLINE_SECONDS
from limits.cap import GIB, KIB, MIB
from limits.trial import (Limit, Refused, begin_request, call, compact, each, listed, nested,
                          publish_all, stored, text)

ASYNCAPI = "asyncapi: 3.0.0\ninfo: {title: t, version: '1'}\nchannels: {c: {address: a/b}}"
SUBSCRIPTION = "streams/n/s/subscriptions/w"
LINK = {"url": "mqtt://OWN"}
BODIES = [
    ("PUT", "config", {}, 256 * MIB),
    ("POST", "asyncapi", {"document": ASYNCAPI}, 256 * MIB),
    ("POST", "publish", {"topic": "a"}, 32 * MIB),
    ("POST", "views:preview", {"spec": "map a to b", "topic": "a"}, 32 * MIB),
    ("PUT", "profiles/p", {}, 8 * MIB),
    ("PUT", "events/e", {"template": "a/{b}"}, 4 * MIB),
    ("POST", "lint", {"topics": ["a"]}, 4 * MIB),
    ("PUT", "streams/n/s", {}, MIB),
    ("PUT", SUBSCRIPTION, {}, MIB),
    ("POST", f"{SUBSCRIPTION}/ack", {"ack_ids": []}, MIB),
    ("PUT", "users/u", {}, 256 * KIB),
    ("PUT", "views/v", {"spec": "map a to b"}, 256 * KIB),
    ("PUT", "links/l", LINK, 256 * KIB),
    ("POST", "explain", {"action": "connect"}, 256 * KIB),
    ("POST", "clients/c/subscriptions", {"filter": "a"}, 128 * KIB),
    ("POST", "watches", {"filter": "a"}, 128 * KIB),
    ("PUT", "tokens/t", {"role": "read"}, 64 * KIB),
    ("PUT", "namespaces/n", {}, 64 * KIB),
    ("POST", f"{SUBSCRIPTION}/pull", {}, 64 * KIB),
]
FRAMINGS = {
    "plain": lambda data: (data, {}),
    "chunked": lambda data: ((data[at:at + 4000] for at in range(0, len(data), 4000)), {}),
    "gzip": lambda data: (gzip.compress(data, 1), {"Content-Encoding": "gzip"}),
}


def filled_in(broker, document):
    return compact(document).replace(b"OWN", broker.address.encode())


def body(method, path, document, framing="plain"):
    def trial(broker, size):
        broker.raw("c")
        for needed in "streams/n/s", SUBSCRIPTION:
            call(broker, "PUT", needed, {})
        # The last byte closes the document, so one that is cut short cannot pass.
        data = filled_in(broker, document)[:-1].ljust(size - 1) + b"}"
        call(broker, method, path, *FRAMINGS[framing](data))

    return trial


def parsed(value_of):
    """No route takes a value of any shape, but one that names an unknown field has parsed it."""
    def trial(broker, amount):
        try:
            call(broker, "PUT", "config", b'{"spare":' + value_of(amount) + b"}")
        except Refused as refusal:
            if "spare: unknown field" not in str(refusal):
                raise

    return trial


def exchange(broker, head):
    host, port = broker.admin.split(":")
    with socket.create_connection((host, port), DEADLINE_SECONDS) as connection:
        connection.sendall(head.encode())
        answer = b"closed"
        with contextlib.suppress(OSError):  # It may have been reset.
            connection.shutdown(socket.SHUT_WR)
        with contextlib.suppress(ConnectionResetError), connection.makefile("rb") as reader:
            answer = reader.read() or answer
    if not answer.startswith(b"HTTP/1.1 200"):
        raise Refused(answer)


def request_line(broker, size):
    line = text(size - len(" HTTP/1.1\r\n"), "GET /v1/clients?search=") + " HTTP/1.1\r\n"
    exchange(broker, f"{line}Authorization: Bearer {broker.token()}\r\n\r\n")


def header_line(broker, size):
    exchange(broker, f"GET /healthz HTTP/1.1\r\n{text(size - 2, 'Cookie: ')}\r\n\r\n")


def head(broker, size):
    start = "GET /healthz HTTP/1.1\r\n" + (text(1000, "Cookie: ") + "\r\n") * 32
    exchange(broker, start + text(size - len(start) - 4, "Cookie: ") + "\r\n\r\n")


def messages(broker, count):
    reader = broker.raw().subscribe("many")
    try:
        answer = call(broker, "POST", "publish",
                      [{"topic": "many", "payload": str(n)} for n in range(count)])
    except Refused:
        reader.ping()
        raise
    assert answer == {"published": count, "dropped": 0}
    assert reader.payloads(count) == [b"%d" % n for n in range(count)]


def page(broker, count):
    publish_all(broker.raw(), ((f"p/{n}", b"1") for n in range(count + 1)), retain=True)
    assert len(call(broker, "GET", f"retained?limit={count}")["items"]) == count


def named(path, document):
    def trial(broker, size):
        call(broker, "PUT", "streams/n/s", {})
        call(broker, "PUT", path.format(text(size)), filled_in(broker, document))
        assert text(size) in str(call(broker, "GET", path.format(text(size))))

    return trial


def tokens(broker, count):
    for number in range(len(listed(broker, "tokens")), count):
        secret = call(broker, "PUT", f"tokens/t{number}", {"role": "read"})["token"]
    assert broker.get("/v1/status", {"Authorization": f"Bearer {secret}"}).status == 200
    call(broker, "PUT", f"tokens/t{count - 1}", {"role": "admin"})


def passwords(broker, count):
    users = {f"u{number}": {"password": f"p{number}"} for number in range(count)}
    # Each hash takes tens of milliseconds of a CPU.
    answer = call(broker, "PUT", "config?dry_run=true", {"users": users}, patience=600)
    assert len(answer["users"]["added"]) == count


def linted(broker, count):
    answer = call(broker, "POST", "lint", {"topics": [f"a b/{n}" for n in range(count)]})
    assert len({finding["topic"] for finding in answer["findings"]}) == count


NAMED = {"profiles/{}": {}, "tokens/{}": {"role": "read"}, "namespaces/{}": {}, "streams/n/{}": {},
         "streams/{}/s": {}, "streams/n/s/subscriptions/{}": {}, "views/{}": {"spec": "map a to b"},
         "events/{}": {"template": "a/{b}"}, "links/{}": LINK}


@each(
    *(Limit(f"body of {path}", most, body(method, path, document),
            f"413 .*at most {most // KIB} KiB", cap=2 * GIB if most > 32 * MIB else GIB)
      for method, path, document, most in BODIES),
    *(Limit(f"body in {framing}", 8 * MIB, body("PUT", "profiles/p", {}, framing), "413 .*8192 KiB")
      for framing in ("chunked", "gzip")),
    Limit("JSON depth", 128, parsed(lambda depth: nested(depth - 1)), "400 .*over 128 deep"),
    Limit("JSON values", 10_000_000, parsed(lambda count: b"[" + b"0," * (count - 3) + b"0]"),
          "413 .*over 10000000 values", cap=2 * GIB),
    Limit("request line", 8 * KIB, request_line, "414 .*longer than 8 KiB"),
    Limit("head", 32 * KIB, head, "closed"),
    Limit("header line", 8 * KIB, header_line, "400 .*header line is longer than 8 KiB"),
    Limit("messages in a request", 10_000, messages, "400 .*over 10000 items"),
    Limit("passwords in a request", 1000, passwords, "400 .*over 1000 have a password"),
    Limit("items of a page", 10_000, page, "400 .*limit.*10000"),
    *(Limit(f"name in {path}", 128, named(path, document), "400 .*1 to 128")
      for path, document in NAMED.items()),
    Limit("tokens", 1000, tokens, "409 .*1000"),
    Limit("attributes", 64,
          stored("users/u", lambda count: {"attributes": {f"a{n}": "v" for n in range(count)}}),
          "400 attributes: .*over 64"),
    Limit("linted topics", 10_000, linted, "400 topics: .*over 10000"),
)
def test_limit(capped, limit):
    limit.try_both_sides(capped)


def test_the_audit_trail_keeps_the_last_changes(capped):
    broker = capped()
    for number in range(10_001):
        call(broker, "PUT", "namespaces/n", {"max_bytes": MIB + number})
        if number == 9_999:
            full = listed(broker, "audit?kind=change")
    last = listed(broker, "audit?kind=change")
    assert len(full) == len(last) == 10_000
    assert last[1:] == full[:-1]


@pytest.mark.parametrize("count", [256, 257])
def test_the_audit_trail_keeps_the_last_denials(capped, count):
    broker = capped(shards=1)
    assert set(publish_all(broker.raw(), ((f"$no/{n}", b"") for n in range(count)))) == {0x87}
    assert [item["subject"] for item in listed(broker, "audit?kind=denial")] == [
        f"$no/{n}" for n in reversed(range(count - 256, count))]


@pytest.mark.parametrize("count", [32, 33])
def test_the_connection_past_the_most_takes_the_place_of_the_slowest(capped, count):
    broker, began = capped(), time.monotonic()
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(begin_request(broker, "PUT", f"namespaces/n{number}", 2))
                   for number in range(count)]
        assert count == 32 or time.monotonic() - began >= 0.24
        answers = []
        for connection in stalled:
            connection.sendall(b"{}")
            with contextlib.suppress(ConnectionResetError):
                answers.append(connection.recv(12))
    assert [answer for answer in answers if answer] == [b"HTTP/1.1 201"] * 32
    assert {item["name"] for item in listed(broker, "namespaces")} == {
        f"n{number}" for number in range(count - 32, count)}
