"""The admin port's connections: keep-alive, and requests that wait without a thread."""

import contextlib
import http.client
import json
import os
import re
import resource
import select
import socket
import subprocess
import zlib

import pytest

from harness.admin import Admin, cli
from harness.streams import Stream
from harness.waiting import DEADLINE_SECONDS, wait_until

# It is 128 unless descriptors are scarce.
MOST_WAITING_PULLS = max(16, min(128, resource.getrlimit(resource.RLIMIT_NOFILE)[1] // 128))
# {"role": "read"}, as Brotli stores it: one uncompressed block, and an empty last one.
IN_BROTLI = b'\x8b\x07\x80{"role": "read"}\x03'


class Kept:
    """One connection, which fails where http.client would open another."""

    def __init__(self, broker):
        self._headers = {"Authorization": f"Bearer {broker.token()}"}
        self.connection = http.client.HTTPConnection(broker.admin, timeout=DEADLINE_SECONDS)
        self.connection.connect()
        self.connection.auto_open = False

    def send(self, method, path, body=None):
        self.connection.request(method, path, body, self._headers)
        return self

    def answer(self):
        response = self.connection.getresponse()
        return response.status, response.read()


@pytest.fixture
def keep(any_broker):
    with contextlib.ExitStack() as stack:
        def make():
            kept = Kept(any_broker)
            stack.callback(kept.connection.close)
            return kept

        yield make


def statuses_for(broker, *pieces):
    """Of all that comes before the broker closes the connection."""
    with socket.create_connection(broker.admin.rsplit(":", 1), DEADLINE_SECONDS) as connection, \
            connection.makefile("rb") as answers:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for piece in pieces:
            connection.sendall(piece.encode())
            if len(pieces) > 1:
                broker.get("/healthz")  # The broker has read the piece by now.
        return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", answers.read())]


def test_one_connection_carries_many_requests(keep):
    kept = keep()
    for method, path, body, status in [
        ("PUT", "/v1/users/a", b"{}", 201),
        ("PUT", "/v1/users/a", iter([b"{", b"}"]), 200),
        ("PUT", "/v1/users/a", b"{", 400),
        ("HEAD", "/v1/users/a", None, 200),
        ("DELETE", "/v1/users/a", None, 204),
        ("GET", "/v1/users/a", None, 404),
        ("GET", "/metrics", None, 200),
    ]:
        assert kept.send(method, path, body).answer()[0] == status, (method, path)


def test_pipelined_requests_are_answered_in_order_until_one_asks_to_close(any_broker):
    token = f"Authorization: Bearer {any_broker.token()}\r\n"
    assert statuses_for(
        any_broker,
        f"PUT /v1/users/a HTTP/1.1\r\n{token}Content-Length: 2\r\n\r\n{{}}\r\n"
        f"DELETE /v1/users/a HTTP/1.1\r\n{token}\r\n"
        f"GET /v1/users/a HTTP/1.1\r\n{token}Connection: close\r\n\r\n"
        "GET /healthz HTTP/1.1\r\n\r\n") == [201, 204, 404]
    assert statuses_for(any_broker, "GET /healthz HTTP/1.0\r\n\r\n" * 2) == [200]


def test_a_token_holds_for_one_request_and_an_unread_body_is_no_request(any_broker):
    inner = "GET /healthz HTTP/1.1\r\n\r\n"
    assert statuses_for(
        any_broker,
        f"GET /v1/status HTTP/1.1\r\nAuthorization: Bearer {any_broker.token()}\r\n\r\n"
        "GET /v1/status HTTP/1.1\r\n\r\n"
        f"GET /healthz HTTP/1.1\r\nContent-Length: {len(inner)}\r\n\r\n{inner}") == [200, 401, 200]


def test_a_chunked_body_may_come_a_byte_at_a_time(any_broker):
    head = (f"PUT /v1/users/a HTTP/1.1\r\nAuthorization: Bearer {any_broker.token()}\r\n"
            "Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n")
    assert statuses_for(any_broker, head, *"0\r\n\r\n") == [400]
    assert statuses_for(any_broker, head, *"1;a=b\r\n{\r\n1\r\n}\r\n0\r\nA: b\r\n\r\n") == [201]


def test_a_body_may_be_in_deflate_or_brotli(any_broker):
    admin = Admin(any_broker)
    for coding, body in ("deflate", zlib.compress(b'{"role": "read"}')), ("br", IN_BROTLI):
        assert admin.put("tokens/a", body, headers={"Content-Encoding": coding})["role"] == "read"
        admin.put("tokens/a", body[:-1], 400, {"Content-Encoding": coding})


def test_idle_connections_stay_open_and_do_not_delay_a_stop(any_broker, keep):
    crowd = [keep().send("GET", "/healthz") for _ in range(100)]
    for kept in crowd:
        assert kept.answer()[0] == 200
    for kept in crowd:
        kept.send("GET", "/v1/status")
    assert {kept.answer()[0] for kept in crowd} == {200}
    any_broker.stop()


def test_waiting_pulls_hold_no_thread_and_leave_room_for_other_requests(any_broker, keep):
    def threads():
        return len(os.listdir(f"/proc/{any_broker.pid}/task"))

    subscription, other = Stream(any_broker).subscription(), keep()
    before, pulls = threads(), []
    for _ in range(MOST_WAITING_PULLS + 4):
        pulls.append(keep().send("POST", f"/v1/{subscription.path}/pull",
                                 json.dumps({"max": 1, "wait": "30s"})))
        assert other.send("GET", "/v1/status").answer()[0] == 200
    sockets = [pull.connection.sock for pull in pulls]
    wait_until(lambda: len(select.select(sockets, [], [], 0)[0]), (4).__eq__, "the refusals")
    assert threads() - before < 16
    subscription.admin.post("publish", [{"topic": "plant/flow"}] * MOST_WAITING_PULLS)
    answers = [pull.answer() for pull in pulls]
    assert sorted(len(json.loads(body)["items"]) if status == 200 else status
                  for status, body in answers) == [1] * MOST_WAITING_PULLS + [429] * 4


def test_a_pull_waits_on_any_node_of_a_cluster(cluster):
    nodes = cluster.start("ab")
    subscription = Stream(nodes[0]).subscription()
    for node in nodes:
        subscription.wait_for(consumers=0)
        kept = Kept(node).send("POST", f"/v1/{subscription.path}/pull", '{"wait": "30s"}')
        with contextlib.closing(kept.connection):
            subscription.wait_for(consumers=1)
            node.api.post("publish", {"topic": "plant/flow", "payload": node.name})
            items = json.loads(kept.answer()[1])["items"]
        assert [item["payload"] for item in items] == [node.name]
        subscription.acknowledge(items)


def test_the_verbs_use_no_proxy_from_the_environment(any_broker):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        subprocess.run(cli(any_broker, "status"), check=True, capture_output=True,
                       env={**os.environ, "http_proxy": proxy, "all_proxy": proxy, "no_proxy": "",
                            "NO_PROXY": ""})
