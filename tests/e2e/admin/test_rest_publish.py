"""What POST /v1/publish and its verb promise, and the admin port while publishes are held."""

import contextlib
import http.client
import json
import os
import select

import pytest

from harness import wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.programs import error_of, output_of
from harness.streams import Stream
from harness.waiting import DEADLINE_SECONDS, wait_until


def leave_a_session(broker, topic):
    broker.raw("away", persistent=True).subscribe(topic, 1).close()
    broker.wait_for_metric("clients_connected", 0)


def test_an_absent_session_gets_what_has_no_qos_and_qos_0_counts_as_dropped(any_broker):
    def publish(*words):
        return json.loads(output_of(*cli(any_broker, "publish", "t", *words, "--json")))

    leave_a_session(any_broker, "t")
    assert publish("verb") == {"published": 1, "dropped": 0}
    assert publish("lost", "--qos", 0)["dropped"] == 1
    answer = Admin(any_broker).post("publish", [
        {"topic": "t", "payload": "rest"}, {"topic": "t", "qos": 0}, {"topic": "other", "qos": 0}])
    assert (answer["published"], answer["dropped"]) == (3, 1)
    assert [(each["index"], each["status"]) for each in answer["undelivered"]] == [(1, 200)]
    output_of(*any_broker.switchyard("pub"), "t", "pub")
    assert any_broker.raw("away", persistent=True).payloads(3) == [b"verb", b"rest", b"pub"]


def test_a_refusal_names_each_message_that_failed_and_why(launch):
    broker = launch(AUTOMATIC, "--overflow", "refuse", "--max-backlog-size", "4KiB", shards=2)
    admin = Admin(broker)
    admin.put("views/copy", {"spec": "map source to reference"})
    admin.post("publish", {"topic": "source", "payload": "1", "retain": True})
    leave_a_session(broker, "full")
    large = {"topic": "full", "payload": "x" * 3000}
    admin.post("publish", large)
    problem = admin.post("publish", [{"topic": "reference"}, {"topic": "free"}, large], expect=503)
    assert (problem["published"], problem["dropped"]) == (1, 0)
    reference, full = problem["undelivered"]
    assert (reference["index"], reference["status"], full["index"], full["status"]) == (
        0, 409, 2, 503)
    assert "reference topic" in reference["detail"] and full["detail"] in problem["detail"]
    assert "reference topic" in error_of(*cli(broker, "publish", "reference"))


def test_a_stream_below_min_in_sync_gives_503(cluster):
    a, _ = cluster.start("ab")
    stream = Stream(a, replicas=2, min_in_sync=2)
    cluster.wait_in_sync(stream.name, 2)
    a.api.post("publish", {"topic": stream.name})
    cluster.kill("b")
    problem = a.api.post("publish", [{"topic": "free"}, {"topic": stream.name}], expect=503)
    assert [each["index"] for each in problem["undelivered"]] == [1]


def begin_publish(broker, body):
    connection = http.client.HTTPConnection(broker.admin, timeout=DEADLINE_SECONDS)
    connection.request("POST", "/v1/publish", body, {"Authorization": f"Bearer {broker.token()}"})
    return contextlib.closing(connection)


@pytest.mark.parametrize("count, most_refused", [(40, 0), (300, 300 - 40)])
def test_held_publishes_hold_up_no_other_request(launch, count, most_refused):
    broker = launch(AUTOMATIC, "--overflow", "hold_publishers", "--hold-timeout", "1h",
                    "--max-queue-size", "1KiB", shards=1)
    admin = Admin(broker)
    window_of_one = wire.u16_property(0x21, 1)
    broker.raw("slow", properties=window_of_one).subscribe("t", 1)
    # On one shard, the first message that finds the queue full holds the rest of its request.
    body = json.dumps([{"topic": "t", "payload": "x" * 100, "qos": 1}] * 1000)
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(begin_publish(broker, body)) for _ in range(count)]
        wait_until(lambda: broker.metric("publisher_holds_total"), lambda holds: holds >= 32,
                   "the publishes to be held")
        assert broker.get("/healthz").status == 200
        poll = select.poll()
        for connection in held:
            poll.register(connection.sock, select.POLLIN)
        assert len(poll.poll(0)) <= most_refused
        admin.delete("clients/slow")
        statuses = [connection.getresponse().status for connection in held]
    assert set(statuses) <= {200, 503} and statuses.count(503) <= most_refused


def test_held_publishes_hold_no_thread_and_are_answered_when_the_broker_stops(launch):
    def threads():
        return len(os.listdir(f"/proc/{broker.pid}/task"))

    broker = launch(AUTOMATIC, "--overflow", "hold_publishers", "--hold-timeout", "1h",
                    "--max-queue-size", "1KiB", shards=1)
    broker.raw("slow", properties=wire.u16_property(0x21, 1)).subscribe("t", 1)
    body = json.dumps([{"topic": "t", "payload": "x" * 100, "qos": 1}] * 100)
    with contextlib.ExitStack() as stack:
        before, held = threads(), []
        for _ in range(48):
            held.append(stack.enter_context(begin_publish(broker, body)))
            wait_until(lambda: broker.metric("publisher_holds_total"),
                       lambda holds: holds >= len(held), "the publish to be held")
        assert threads() - before < 16
        broker.stop()
        assert {connection.getresponse().status for connection in held} <= {200, 503}
