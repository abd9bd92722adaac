"""Every later version must open the data folder that each format version left.

`python3 tests/e2e/test_stored_format.py ARCHIVE` makes such an archive with the present build.
A new format gets a new one, and the old ones are never made again.
"""

import struct
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from harness import wire
from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.broker import Broker
from harness.catalog import BAD_PAYLOAD, DOCKED, GOOD_TOPIC, catalog_of
from harness.programs import ROOT, SWITCHYARD, output_of
from harness.streams import Stream
from harness.waiting import wait_until

PUBREC, PUBREL, PUBCOMP = 5, 6, 7
WILL_DELAY = 0x18
FOR_EVER = struct.pack("!BI", wire.SESSION_EXPIRY, 0xFFFFFFFF)
HELD_ID = 7
BACKLOG = [b"%d" % number + b"." * 1000 for number in range(300)]
RETAINED = {f"state/{number}": f"value {number}" for number in range(6)}
FLOW = "streams/plant/flow"
WORK = f"{FLOW}/subscriptions/work"
# Keys and payloads. The stream had two partitions for the first five, and then three.
KEYED = [("a", "dead"), ("a", "done"), ("b", "b1"), ("d", "d1"), ("f", "f1"),
         ("a", "a2"), ("b", "b2"), ("d", "d2"), ("f", "f2")]
PARTITIONS = [["dead", "done", "b1", "f2"], ["d1", "f1", "a2"], ["b2", "d2"]]
# In the order of precedence, with the ranks 1, 3 and 4. The first two want first/0.
VIEWS = [{"name": "older", "spec": "map state/1 to first/0", "within": None},
         {"name": "newer", "spec": "map ?state/ to first/<path(1)>", "within": "first/0"},
         {"name": "slow", "spec": "map event to late delay by 10 seconds", "within": None}]


def ack(packet_type, packet_id):
    return wire.packet(packet_type << 4 | (2 if packet_type == PUBREL else 0), wire.u16(packet_id))


def resume(broker, client_id, will=b""):
    """A session that never expires, and whether it was there. A will is retained, at QoS 1."""
    client = broker.socket()
    client.send(wire.packet(wire.CONNECT << 4, b"".join([
        wire.counted("MQTT"), bytes([5, 0x2C if will else 0]), wire.u16(0),
        wire.varint(len(FOR_EVER)), FOR_EVER, wire.counted(client_id), will])))
    present, reason = client.expect(wire.CONNACK)[:2]
    assert reason == 0
    return client, bool(present)


def delayed_will(topic, seconds):
    return struct.pack("!BBI", 5, WILL_DELAY, seconds) + wire.counted(topic) + wire.counted("gone")


def publish_once(client, topic, payload, packet_id):
    client.send(wire.publish(topic, payload, 2, packet_id))
    assert client.expect(PUBREC)[:2] == wire.u16(packet_id)


def leave(broker, client, client_id):
    client.close()
    wait_until(lambda: Admin(broker).get(f"clients/{client_id}")["connected"],
               lambda connected: not connected, f"{client_id} to be gone")


def fill_streams(broker):
    stream = Stream(broker, partitions=2, key="${topic(3)}")
    work = stream.subscription(type="key_shared",
                               dead_letter={"topic": "dead/${topic()}", "max_attempts": 1})
    publisher, consumer = broker.raw(), broker.raw("consumer").subscribe(work.filter, 1)
    for (key, text), reason in zip(KEYED[:2], (0x80, 0)):
        assert publisher.publish(f"plant/flow/{key}", text.encode()) == 0
        packet_id = consumer.message().packet_id
        consumer.send(wire.packet(wire.PUBACK << 4, wire.u16(packet_id) + bytes([reason])))
    work.wait_for(dead=1, backlog=0)
    consumer.close()
    work.wait_for(consumers=0)
    for index, (key, text) in enumerate(KEYED[2:], 2):
        if index == 5:
            stream.change(partitions=3)
        assert publisher.publish(f"plant/flow/{key}", text.encode()) == 0
    time.sleep(2)  # A subscription's place is stored within a second.


def fill_sessions(broker):
    publisher = broker.raw()
    keeper = resume(broker, "keeper")[0].subscribe("exact/#", 2).subscribe("bulk/+", 1)
    for packet_id, payload in (1, b"received"), (2, b"in flight"):
        publish_once(publisher, "exact/a", payload, packet_id)
    received, _ = keeper.messages(2)
    keeper.send(ack(PUBREC, received.packet_id))
    keeper.expect(PUBREL)
    leave(broker, keeper, "keeper")
    publish_once(resume(broker, "sender")[0], "exact/b", b"not released", HELD_ID)
    for payload in BACKLOG:
        assert publisher.publish("bulk/a", payload) == 0
    for name, seconds in ("overdue", 10), ("patient", 0xFFFFFFF0):
        leave(broker, resume(broker, name, delayed_will(f"wills/{name}", seconds))[0], name)
    for topic, value in {**RETAINED, "state/removed": "soon"}.items():
        assert publisher.publish(topic, value.encode(), retain=True) == 0
    assert publisher.publish("state/removed", retain=True) == 0
    leave(broker, resume(broker, "awaiter")[0].subscribe("late", 1), "awaiter")
    assert publisher.publish("event", b"delayed") == 0  # It is overdue when the folder is opened.


def fill_views(broker):
    admin = Admin(broker)
    for view in VIEWS[0], VIEWS[0] | {"name": "gone"}, *VIEWS[1:], VIEWS[1] | {"name": "last"}:
        admin.put(f"views/{view['name']}", view)
    for name in "gone", "last":
        admin.delete(f"views/{name}")


def fill_events(broker):
    Admin(broker).put("events/docked", DOCKED)


def fill_version_2(broker):
    admin, publisher = Admin(broker), broker.raw()
    for name in "twin1", "twin2", "twin3":  # Two of them are on one shard, and share their copy.
        leave(broker, resume(broker, name)[0].subscribe("twins", 1), name)
    reasons = [publisher.publish("twins", payload) for payload in 2 * BACKLOG]
    assert 0 < reasons.count(0) < len(reasons)  # The quota ends their subscriptions.
    broker.raw("crane", version=4).publish(GOOD_TOPIC, b"rejected")
    admin.put("views/values",
              {"spec": "map readings to last/<expand()> with properties RETAIN:true"})
    assert publisher.publish("readings", b'{"heat":91}') == 0


def make_archive(path):
    """Several runs, so that some of it is in segments and some only in the journals."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "data"
        for fill in fill_events, fill_views, fill_streams, fill_version_2, fill_sessions:
            with closing(Broker(AUTOMATIC, folder, "--max-backlog-size", "500KiB",
                                shards=2)) as broker:
                broker.wait_until_ready()
                fill(broker)
                broker.kill()
        (folder / "admin.token").unlink()
        with tarfile.open(path, "w:xz") as archive:
            archive.add(folder, "data")


def check_retained_and_wills(broker):
    def retained():
        return {each["topic"]: each["payload"] for each in Admin(broker).items("retained")}

    expected = RETAINED | {"first/0": "value 1", "wills/overdue": "gone"}
    wait_until(retained, expected.__eq__, "the will whose delay has passed")
    broker.raw("patient")  # A clean start ends the session, which sends its will.
    wait_until(retained, (expected | {"wills/patient": "gone"}).__eq__, "the other will")


def check_sessions(broker):
    sender, is_present = resume(broker, "sender")
    assert is_present
    publish_once(sender, "exact/b", b"not released", HELD_ID)
    sender.send(ack(PUBREL, HELD_ID))
    assert sender.expect(PUBCOMP) in (wire.u16(HELD_ID), wire.u16(HELD_ID) + b"\0")

    keeper, is_present = resume(broker, "keeper")
    assert is_present
    assert keeper.expect(PUBREL)[:2] == wire.u16(1)
    again, waiting = keeper.messages(2)
    assert (again.payload, again.packet_id, again.duplicate) == (b"in flight", 2, True)
    assert waiting.payload == b"not released"
    for payload in BACKLOG:
        message = keeper.message()
        assert message.payload == payload
        keeper.send(wire.puback(message.packet_id))
    for topic in "bulk/b", "exact/c":
        assert broker.raw().publish(topic) == 0
        assert keeper.message().topic == topic


def check_streams(broker):
    admin = Admin(broker)
    assert [[message["payload"] for message in admin.items(f"{FLOW}/messages?partition={part}")]
            for part in range(3)] == PARTITIONS
    letter, = admin.items(f"{WORK}/dead")
    assert (letter["payload"], letter["attempts"], letter["reason"]) == ("dead", 1, "refused")

    consumer = broker.raw().subscribe("$sub/plant/flow/work", 1)

    def consume(count):
        payloads = []
        for _ in range(count):
            message = consumer.message()
            consumer.send(wire.puback(message.packet_id))
            payloads.append(message.payload.decode())
        return sorted(payloads)

    assert consume(3) == ["b1", "d1", "f1"]  # All from before the growth comes first.
    assert consume(4) == ["a2", "b2", "d2", "f2"]
    assert admin.post(f"{WORK}/redrive")["redriven"] == 1
    assert consume(1) == ["dead"]


def check_views(broker, next_rank):
    admin = Admin(broker)
    assert admin.get("config")["views"] == VIEWS
    admin.put("views/next", {"spec": "map a to b"})
    assert {view["name"]: view["rank"] for view in admin.items("views")} == {
        "older": 1, "newer": 3, "slow": 4, "next": next_rank}
    assert resume(broker, "awaiter")[0].message()[:2] == ("late", b"delayed")


def check_events(broker):
    assert catalog_of(Admin(broker)) == {"docked": DOCKED}
    assert broker.raw().publish(GOOD_TOPIC, b"{}") == BAD_PAYLOAD


def check_version_2(broker):
    admin = Admin(broker)
    for name in "twin1", "twin2", "twin3":
        twin, is_present = resume(broker, name)
        assert not is_present
        for payload in BACKLOG:
            message = twin.message()
            assert message.payload == payload
            twin.send(wire.puback(message.packet_id))
    assert [each["payload"] for each in admin.items("quarantine")] == ["rejected"]
    assert broker.raw().subscribe("last/heat", 1).message().payload == b"91"
    admin.delete("views/values")


@pytest.mark.parametrize("shard_count", [1, 3])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_folder_opens_with_all_that_it_held(launch, tmp_path, version, shard_count):
    with tarfile.open(ROOT / "tests" / "fixtures" / f"data-v{version}.tar.xz") as archive:
        archive.extractall(tmp_path)
    output_of(SWITCHYARD, "storage", "verify", "--data-dir", tmp_path / "data")
    broker = launch(AUTOMATIC, data_dir=tmp_path / "data", shards=shard_count)
    assert list(broker.data_dir.glob("log/backlog-*"))
    if version >= 2:
        check_version_2(broker)
    check_retained_and_wills(broker)
    check_sessions(broker)
    check_streams(broker)
    check_views(broker, next_rank=6 if version == 1 else 7)
    check_events(broker)


if __name__ == "__main__":
    make_archive(sys.argv[1])
