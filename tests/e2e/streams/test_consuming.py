"""Named subscriptions, consumed over MQTT and over HTTP."""

import concurrent.futures

import pytest

from harness import wire
from harness.admin import cli
from harness.programs import output_of
from harness.streams import Stream
from harness.waiting import wait_until

AT_ONCE = {"min": "1ms", "max": "1ms"}
KEYS = [f"pump{number}" for number in range(16)]
UNSPECIFIED_ERROR = 0x80


@pytest.fixture
def stream(any_broker):
    """Its key is the topic's last level."""
    return Stream(any_broker, partitions=4, key="${topic(-1)}")


def readings(numbers, keys=KEYS):
    return [(f"plant/flow/{key}", b"%d" % number) for number in numbers for key in keys]


def pairs(messages):
    return [(message.topic, message.payload) for message in messages]


def by_key(sent):
    """Stable, so each key's order stays."""
    return sorted(sent, key=lambda pair: pair[0])


def added(message):
    return dict(message.properties.UserProperty)


def shares(subscription, consumers, count):
    """What each got of the next `count` messages."""
    got = [[] for _ in consumers]

    def gather():
        for share, consumer in zip(got, consumers):
            share += consumer.messages_so_far()
        return sum(map(len, got))

    wait_until(gather, count.__le__, f"{count} messages")
    subscription.wait_for(backlog=0)
    assert gather() == count
    return got


def test_exclusive_has_one_consumer_and_keeps_its_place_without_any(any_broker, stream):
    subscription = stream.subscription(type="exclusive")
    publisher = any_broker.paho()
    publisher.publish_all(readings(range(3)), 1)
    assert subscription.wait_for(backlog=48, consumers=0)["oldest_unacknowledged_age"]
    assert any_broker.metric("subscription_oldest_unacknowledged_seconds") > 0
    first = any_broker.paho().subscribe(subscription.filter, 1)
    messages = first.messages(48)
    assert by_key(pairs(messages)) == by_key(readings(range(3)))
    assert added(messages[0]).keys() == {"partition", "offset", "attempt"}
    second = any_broker.raw()
    second.send(wire.subscribe(subscription.filter, 1), wire.subscribe("$sub/plant/flow/none", 1))
    assert [second.expect(wire.SUBACK)[-1] for _ in range(2)] == [wire.QUOTA_EXCEEDED, 0x8F]
    subscription.post("pull", expect=409)
    subscription.wait_for(backlog=0, consumers=1, acknowledged=48, oldest_unacknowledged_age=None)
    first.close()
    subscription.wait_for(consumers=0)
    publisher.publish_all(readings([3]), 1)
    later = any_broker.paho(version="311").subscribe(subscription.filter, 1)
    assert by_key(pairs(later.messages(16))) == by_key(readings([3]))


def test_a_standby_takes_over_at_the_first_unacknowledged_message(any_broker):
    subscription = Stream(any_broker).subscription(type="failover", retry=AT_ONCE)
    active = any_broker.raw().subscribe(subscription.filter, 1)
    standby = any_broker.paho().subscribe(subscription.filter, 1)
    any_broker.paho().publish_all(readings(range(4), ["a"]), 1)
    active.send(wire.puback(active.messages(4)[0].packet_id))
    subscription.wait_for(backlog=3, consumers=2)
    assert standby.messages_so_far() == []
    active.close()
    assert [(message.payload, added(message)["attempt"]) for message in standby.messages(3)] == [
        (b"1", "2"), (b"2", "2"), (b"3", "2")]
    subscription.wait_for(backlog=0, redeliveries=3)
    assert any_broker.metric("subscription_redeliveries_total", subscription="work") == 3


@pytest.mark.parametrize("kind", ["shared", "key_shared"])
def test_each_message_goes_to_one_of_the_consumers(any_broker, stream, kind):
    subscription = stream.subscription(type=kind)
    consumers = [any_broker.paho(name).subscribe(subscription.filter, 1) for name in "abc"]
    sent = readings(range(10))
    any_broker.paho().publish_all(sent, 1)
    got = [pairs(share) for share in shares(subscription, consumers, len(sent))]
    assert sum(map(bool, got)) > 1
    assert sorted(sum(got, [])) == sorted(sent)
    if kind == "key_shared":
        assert by_key(sum(got, [])) == by_key(sent)
        assert sum(len(dict(share)) for share in got) == len(KEYS)


@pytest.mark.parametrize("kind", ["exclusive", "key_shared"])
def test_growth_under_load_keeps_each_keys_order(any_broker, stream, kind):
    subscription = stream.subscription(type=kind)
    publisher = any_broker.paho()
    sent = []
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for partitions in 5, 7, 12:
            if partitions == 7:  # So that it meets one growth in its backlog, and two live.
                consumer = any_broker.paho().subscribe(subscription.filter, 1)
            growth = pool.submit(stream.change, partitions=partitions)
            for is_last in iter(growth.done, None):
                batch = readings(range(len(sent), len(sent) + 4))
                publisher.publish_all(batch, 1)
                sent += batch
                if is_last:
                    break
            growth.result()
    messages = consumer.messages(len(sent))
    assert by_key(pairs(messages)) == by_key(sent)
    assert len({(message.topic, added(message)["partition"]) for message in messages}) > len(KEYS)


def test_topics_and_the_filter_choose_what_is_delivered(any_broker):
    subscription = Stream(any_broker).subscription(
        topics=["plant/flow/>", "!plant/flow/test"], filter='attributes.level = "high"')
    publisher = any_broker.paho()
    for name, level in ("test", "high"), ("a", "low"), ("b", "high"):
        publisher.publish(f"plant/flow/{name}", qos=1, UserProperty=("level", level))
    consumer = any_broker.paho().subscribe(subscription.filter, 1)
    assert consumer.message().topic == "plant/flow/b"
    subscription.wait_for(backlog=0, delivered=1)
    subscription.admin.put(subscription.path, {})
    publisher.publish("plant/flow/test", qos=1)
    assert consumer.message().topic == "plant/flow/test"


def test_a_message_that_keeps_failing_is_a_dead_letter_until_it_is_redriven(any_broker):
    subscription = Stream(any_broker).subscription(
        retry=AT_ONCE, dead_letter={"topic": "dead/${topic(-1)}", "max_attempts": 2})
    watcher = any_broker.paho().subscribe("dead/#", 1)
    consumer = any_broker.raw().subscribe(subscription.filter, 1)
    for key in "ab":
        any_broker.raw().publish(f"plant/flow/{key}", b"bad")
        for _ in range(2):
            consumer.send(wire.puback(consumer.message().packet_id, UNSPECIFIED_ERROR))
    assert sorted(pairs(watcher.messages(2))) == [("dead/a", b"bad"), ("dead/b", b"bad")]
    subscription.wait_for(backlog=0, dead=2, dead_lettered=2)
    letters = subscription.admin.items(f"{subscription.path}/dead", limit=1)
    assert [(each["topic"], each["offset"], each["attempts"]) for each in letters] == [
        ("plant/flow/a", 0, 2), ("plant/flow/b", 1, 2)]
    listed = output_of(*cli(any_broker, "subscription", "dead", "plant/flow/work")).decode()
    assert "plant/flow/b" in listed and letters[0]["reason"] in listed
    assert output_of(*cli(any_broker, "subscription", "redrive", "plant/flow/work")).split() == [
        b"redriven", b"2"]
    again = consumer.messages(2)
    assert sorted(message.topic for message in again) == ["plant/flow/a", "plant/flow/b"]
    consumer.send(*(wire.puback(message.packet_id) for message in again))
    subscription.wait_for(backlog=0, dead=0)
    assert subscription.admin.items(f"{subscription.path}/dead") == []


def test_start_and_seek_take_an_end_a_time_or_offsets(any_broker):
    stream = Stream(any_broker)
    publisher = any_broker.raw()

    def publish_until_later():
        publisher.publish("plant/flow")
        return stream.messages()

    # A time tells messages apart only by the millisecond.
    stored = wait_until(publish_until_later, lambda every: every[0]["time"] < every[-1]["time"],
                        "a later message")
    last, time = stored[-1]["offset"], stored[-1]["time"]
    for name, start, backlog in ("a", "earliest", last + 1), ("b", time, 1), ("c", "latest", 0):
        subscription = stream.subscription(name, type="exclusive", start=start)
        subscription.wait_for(backlog=backlog)
    for body, offset in ({"to": "earliest"}, 0), ({"to": time}, last), ({"offsets": {"0": 1}}, 1):
        assert subscription.post("seek", **body) == {"offsets": {"0": offset}}
        stale = subscription.pull(1)
        assert stale[0]["offset"] == offset
    subscription.post("seek", to="latest")
    assert subscription.acknowledge(stale) == 0
    subscription.wait_for(backlog=0)
    for body, field in [({}, "to"), ({"to": "now"}, "to"), ({"offsets": {"1": 0}}, "offsets.1"),
                        ({"offsets": {"0": last + 2}}, "offsets.0"),
                        ({"to": "latest", "offsets": {"0": 0}}, "offsets")]:
        assert subscription.post("seek", expect=400, **body)["field"] == field


def test_what_is_pulled_comes_again_unless_it_is_acknowledged(any_broker):
    stream = Stream(any_broker)
    subscription, other = stream.subscription(), stream.subscription("other")
    hasty = stream.subscription("hasty", ack_deadline="1ms", retry=AT_ONCE)
    assert subscription.post("pull", wait="1ms") == {"items": []}
    any_broker.paho().publish_all(readings(range(3), ["a"]), 1)
    items = subscription.pull(3)
    assert sorted((item["payload"], item["attempt"]) for item in items) == [
        ("0", 1), ("1", 1), ("2", 1)]
    assert other.post("pull", max=1)["items"]
    assert other.acknowledge(items) == 0
    assert [subscription.acknowledge(items) for _ in range(2)] == [3, 0]
    subscription.wait_for(backlog=0)
    assert max(item["attempt"] for item in hasty.pull(4)) > 1
    for action, body, field in [("pull", {"max": 0}, "max"), ("pull", {"wait": "31s"}, "wait"),
                                ("ack", {"ack_ids": ["7"]}, "ack_ids[0]")]:
        assert subscription.post(action, expect=400, **body)["field"] == field


def test_a_waiting_pull_ends_with_its_subscription_or_the_broker(any_broker):
    stream = Stream(any_broker)
    for name in "deleted", "stopped":
        subscription = stream.subscription(name)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            pull = pool.submit(subscription.post, "pull", expect=503, wait="30s")
            subscription.wait_for(consumers=1)
            if name == "deleted":
                stream.admin.delete(subscription.path)
            else:
                any_broker.stop()
            assert {"deleted": "deleted", "stopped": "stopping"}[name] in pull.result()["detail"]


def test_retention_counts_what_it_takes_from_a_backlog(any_broker):
    stream = Stream(any_broker, retention={"max_age": "100ms"})
    subscription = stream.subscription()
    any_broker.paho().publish_all(readings([0]), 1)
    subscription.wait_for(lost=16, backlog=0)
    late = stream.subscription("late", start="earliest")
    assert late.post("pull") == {"items": []}
    late.wait_for(lost=0, backlog=0)


def test_the_verbs_pull_acknowledge_and_seek(any_broker):
    Stream(any_broker).subscription()
    any_broker.paho().publish_all(readings(range(2), ["a"]), 1)

    def table(verb, *words):
        text = output_of(*cli(any_broker, "subscription", verb, "plant/flow/work", *words))
        return [line.split() for line in text.decode().splitlines()]

    ack_ids = [table("pull", "--max", "1", "--wait", "20s")[1][0] for _ in range(2)]
    assert table("ack", *ack_ids) == [["acknowledged", "2"]]
    assert table("seek", "earliest") == [["offsets.0", "0"]]
    assert table("seek", "--offset", "0=1") == [["offsets.0", "1"]]
    assert table("pull", "--wait", "20s")[1][1:] == ["0", "1", "1", "plant/flow/a", "1", "-"]
