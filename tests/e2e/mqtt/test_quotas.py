"""Slow and absent subscribers under the default policy, which drops nothing acknowledged."""

import pytest

from harness import wire
from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.waiting import wait_until
from limits.trial import take

MIB = 1024 * 1024
NO_SUBSCRIBERS = 0x10
WINDOW = 500


def payload_of(number):
    return b"%08d" % number * 128


def publish_all(broker, count):
    """Gives the reason of each PUBACK."""
    publisher, reasons = broker.raw("publisher"), []
    for first in range(0, count, WINDOW):
        numbers = range(first, min(count, first + WINDOW))
        publisher.send(*(wire.publish("feed", payload_of(number), 1, number + 1)
                         for number in numbers))
        reasons += [publisher.puback() for _ in numbers]
    return reasons


def leave_sessions(broker, *client_ids, topic_filter="feed"):
    for client_id in client_ids:
        broker.raw(client_id, persistent=True).subscribe(topic_filter, 1).close()
    broker.wait_for_metric("clients_connected", 0)


def resume(broker, client_id, version=5):
    """A client, and its Session Present flag."""
    client = broker.socket(version=version)
    client.send(wire.connect(client_id, version, persistent=True))
    return client, bool(client.expect(wire.CONNACK)[0])


def spilled_files(broker):
    return list(broker.data_dir.glob("log/backlog-*"))


@pytest.mark.parametrize("topic_filter", ["feed", "$share/workers/feed"])
def test_a_slow_clean_session_gets_every_message(start, topic_filter):
    broker = start()
    slow = broker.raw("slow", small_window=True).subscribe(topic_filter, 1)
    assert publish_all(broker, 40_000) == [0] * 40_000
    assert spilled_files(broker)
    assert take(slow, 40_000) == [payload_of(number) for number in range(40_000)]
    slow.ping()
    assert broker.metric("messages_dropped_total") == 0
    wait_until(lambda: spilled_files(broker), [].__eq__, "the backlog's files to go")


@pytest.mark.parametrize("topic_filter", ["feed", "$share/workers/feed"])
def test_a_connected_client_at_its_quota_gets_what_it_holds_and_then_0x97(launch, topic_filter):
    broker = launch(AUTOMATIC, "--max-queue-size", "256KiB", "--max-backlog-size", "1MiB", shards=2)
    slow = broker.raw("slow", small_window=True).subscribe(topic_filter, 1)
    reasons = publish_all(broker, 10_000)
    owed = reasons.count(0)
    assert reasons == [0] * owed + [NO_SUBSCRIBERS] * (10_000 - owed) and 900 < owed < 10_000
    assert take(slow, owed) == [payload_of(number) for number in range(owed)]
    reason, text = slow.disconnection()
    assert reason == wire.QUOTA_EXCEEDED and "quota" in text
    assert broker.metric("sessions_cut_off_total") == 1
    broker.log.wait_for('"slow"', "reached its quota")


@pytest.mark.parametrize("version", [4, 5])
def test_a_client_that_was_away_gets_session_present_0_and_its_backlog(launch, version):
    broker = launch(AUTOMATIC, "--max-backlog-size", "1MiB", shards=2)
    leave_sessions(broker, "away")
    reasons = publish_all(broker, 2000)
    owed = reasons.count(0)
    assert reasons == [0] * owed + [NO_SUBSCRIBERS] * (2000 - owed) and 900 < owed < 1100
    broker.kill()

    broker = launch(AUTOMATIC, "--max-backlog-size", "1MiB", data_dir=broker.data_dir, shards=1)
    assert Admin(broker).get("clients/away")["subscriptions"] == 0
    client, is_present = resume(broker, "away", version)
    assert not is_present
    assert take(client, owed) == [payload_of(number) for number in range(owed)]
    client.subscribe("feed", 1)
    assert broker.raw().publish("feed", b"fresh") == 0
    assert take(client, 1) == [b"fresh"]
    assert resume(broker, "away", version)[1]


def test_at_the_total_quota_publishers_are_refused_with_the_reason(launch):
    broker = launch(AUTOMATIC, "--max-total-backlog-size", "1MiB", shards=2)
    leave_sessions(broker, "away")
    reasons = publish_all(broker, 2000)
    assert set(reasons) == {0, wire.QUOTA_EXCEEDED}
    late = broker.raw()
    late.send(wire.publish("feed", b"x" * 100_000, qos=1))
    assert b"max_total_backlog_size" in late.expect(wire.PUBACK)
    client, is_present = resume(broker, "away")
    assert is_present
    assert take(client, reasons.count(0)) == [
        payload_of(number) for number, reason in enumerate(reasons) if reason == 0]
    client.ping()


def test_a_large_message_for_a_hundred_absent_sessions_is_kept_once_a_shard(launch):
    broker = launch(AUTOMATIC, "--max-memory", "256MiB", shards=2)
    client_ids = [f"device-{number}" for number in range(100)]
    leave_sessions(broker, *client_ids)
    payload = bytes(range(256)) * (16 * MIB // 256 - 1)
    assert broker.raw().publish("feed", payload) == 0
    assert broker.metric("session_backlog_bytes") < 33 * MIB
    assert sum(path.stat().st_size for path in broker.data_dir.glob("log/*")) < 70 * MIB

    # A shard has 128 MiB in both runs. In the second it may hold both earlier shards' copies.
    for shards, memory in (2, 256 * MIB), (3, 384 * MIB):
        broker.kill()
        broker = launch(AUTOMATIC, "--max-memory", memory, data_dir=broker.data_dir, shards=shards)
        clients = [resume(broker, client_id)[0] for client_id in client_ids]
        for client in clients:
            assert client.next_type() == wire.PUBLISH
        assert broker.metric("memory_bytes") < memory
    for client in clients[::10]:
        assert take(client, 1) == [payload]
