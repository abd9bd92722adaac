"""What a stream records, in which partition, and for how long."""

import json
import resource

from harness import wire
from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.streams import Stream
from harness.waiting import wait_until

KIB = 1024


def publish_many(broker, count, payload=b"", **options):
    """From one new client, without a key."""
    client = broker.raw(**options)
    assert [client.publish("plant/flow", payload) for _ in range(count)] == [0] * count


def test_a_stream_records_its_topics_while_subscribers_get_them_live(any_broker):
    stream = Stream(any_broker, topics=["plant/>", "!plant/test/>"])
    live = any_broker.paho().subscribe("plant/#", 1)
    publisher = any_broker.paho()
    publisher.publish("plant/a", b"\xff", 0, ContentType="raw")
    publisher.publish("plant/test/a", b"excepted", 1)
    publisher.publish("plant/b", b"two", 2, UserProperty=("unit", "l"))
    any_broker.paho(version="311").publish("plant/c", b"three", 1)
    stream.admin.post("publish", {"topic": "plant/d", "payload": "four"})
    assert len(live.messages(5)) == 5
    stored = stream.messages(limit=3)
    assert [(each["offset"], each["topic"], each["key"]) for each in stored] == [
        (offset, f"plant/{name}", None) for offset, name in enumerate("abcd")]
    assert stored[0]["payload_base64"] == "/w=="
    assert stored[0]["properties"] == {"content_type": "raw"}
    assert stored[1]["properties"] == {"user_properties": [["unit", "l"]]}
    assert stream.admin.get(f"{stream.path}/messages?offset=2")["items"] == stored[2:]
    assert stream.admin.get(f"{stream.path}/messages?offset=9") == {"items": [], "next": None}

    stream.change(topics=["other"])
    publisher.publish_all([("plant/a", b"no longer"), ("other", b"now")], 1)
    assert [each["payload"] for each in stream.messages()[4:]] == ["now"]


def test_a_key_gives_the_partition_that_kafka_would(any_broker):
    stream = Stream(any_broker, partitions=12, key="${topic(3)}")
    old, new = any_broker.paho(version="311"), any_broker.paho()
    partitions = {"21": 0, "foobar": 6, "abc": 3}
    for key in partitions:
        old.publish(f"plant/flow/{key}", b"by expression", 1)
        new.publish("plant/flow/overridden", b"by property", 1, UserProperty=("key", key))
    for key, partition in partitions.items():
        assert [(each["key"], each["payload"]) for each in stream.messages(partition)] == [
            (key, "by expression"), (key, "by property")]


def test_messages_without_a_key_follow_the_routing_of_the_stream_or_the_producer(any_broker):
    stream = Stream(any_broker, partitions=4)

    def spread(routing=None):
        before = stream.status("next_offset")
        publish_many(any_broker, 8,
                     properties=wire.user_property("routing", routing) if routing else b"")
        return sorted(after - start for start, after in zip(before, stream.status("next_offset")))

    assert spread() == [2, 2, 2, 2]
    assert spread("single_partition") == [0, 0, 0, 8]
    stream.change(routing="single_partition")
    assert spread("round_robin") == [2, 2, 2, 2]
    before = stream.status("next_offset")
    assert all(spread() == [0, 0, 0, 8] for _ in range(16))
    assert sum(map(int.__ne__, before, stream.status("next_offset"))) > 1


def test_retention_by_size_removes_the_oldest(any_broker):
    stream = Stream(any_broker, retention={"max_bytes": 1024 * KIB})
    publish_many(any_broker, 64, b"x" * 64 * KIB)
    wait_until(lambda: stream.status("bytes")[0], lambda size: size <= 1024 * KIB, "retention")
    offsets = [message["offset"] for message in stream.messages()]
    assert 0 < offsets[0] < 63 and offsets == list(range(offsets[0], 64))
    assert stream.status("first_offset") == offsets[:1]


def test_retention_by_age_empties_an_idle_stream(any_broker):
    stream = Stream(any_broker, retention={"max_age": "100ms"})
    publish_many(any_broker, 3)
    wait_until(lambda: stream.status("first_offset"), [3].__eq__, "retention")
    assert stream.messages() == []


def test_a_full_namespace_refuses_until_there_is_room(any_broker):
    stream = Stream(any_broker)
    filler = Stream(any_broker, "plant/filler")
    outside = Stream(any_broker, "other/flow")
    stream.admin.put("namespaces/plant", {"max_bytes": "64KiB"})
    client = any_broker.raw()
    wait_until(lambda: client.publish(filler.name, b"x" * 16 * KIB), bool, "a refusal")
    assert client.publish(stream.name) == wire.QUOTA_EXCEEDED
    problem = stream.admin.post("publish", {"topic": stream.name}, expect=503)
    assert "max_bytes" in problem["detail"]
    assert client.publish(outside.name) == 0
    assert stream.messages() == []
    stream.admin.delete(filler.path)
    wait_until(lambda: client.publish(stream.name, b"at last"), (0).__eq__, "room")
    assert stream.payloads() == ["at last"]


def test_the_admin_port_tells_of_a_full_disk_and_claims_nothing_as_stored(any_broker):
    stream = Stream(any_broker)
    admin = stream.admin
    usual = resource.prlimit(any_broker.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(any_broker.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
    try:
        recorded, retained = {"topic": stream.name}, {"topic": "a", "payload": "b", "retain": True}
        for message in recorded, recorded, retained:
            assert "disk is full" in admin.post("publish", message, expect=503)["detail"]
        assert admin.post("publish", {"topic": "a"}) == {"published": 1, "dropped": 0}
        health = any_broker.get("/healthz")
        assert (health.status, json.loads(health.text)) == (503, {"status": "disk_full"})
        assert admin.get("status")["storage"]["health"] == "disk_full"
        assert any_broker.metric("storage_health", state="disk_full") == 1
        admin.put(stream.path, {"partitions": 2}, expect=503)
    finally:
        resource.prlimit(any_broker.pid, resource.RLIMIT_FSIZE, usual)
    wait_until(lambda: any_broker.get("/healthz").status, (200).__eq__, "room")
    admin.post("publish", {"topic": stream.name, "payload": "at last"})
    assert len(stream.status("shard")) == 1 and stream.payloads()[-1] == "at last"


def test_the_admin_port_tells_of_a_failed_disk_until_a_restart(launch):
    broker = launch(AUTOMATIC, shards=1)
    stream = Stream(broker)
    # No room that is freed could mend this, so the broker does not try again.
    obstacle = broker.data_dir / "log" / f"stream-1-0-{0:020}.log"
    obstacle.mkdir()
    # The journal takes it, and an idle broker copies it to that file. A large one may go straight
    # there, and is then refused.
    first = "first"
    stream.admin.post("publish", {"topic": stream.name, "payload": first})
    broker.log.wait_for(obstacle.name, "until a restart")
    obstacle.rmdir()
    assert "has failed" in stream.admin.post("publish", {"topic": stream.name}, 503)["detail"]
    health = broker.get("/healthz")
    assert (health.status, json.loads(health.text)) == (503, {"status": "disk_failed"})
    assert stream.admin.get("status")["storage"]["health"] == "disk_failed"
    assert broker.metric("storage_health", state="disk_failed") == 1
    broker.stop()
    broker = launch(AUTOMATIC, data_dir=broker.data_dir, shards=1)
    assert broker.get("/healthz").status == 200
    assert broker.raw().publish(stream.name, b"second") == 0
    stored = Admin(broker).items(f"{stream.path}/messages")
    assert [message["payload"] for message in stored] == [first, "second"]
