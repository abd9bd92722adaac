"""Which messages of a named subscription die, and what seeks and purges do to the dead."""

import pytest

from harness import wire
from harness.admin import cli
from harness.programs import output_of
from harness.streams import Stream
from harness.waiting import wait_until

AT_ONCE = {"min": "1ms", "max": "1ms"}
TEN = [str(number) for number in range(10)]
UNSPECIFIED_ERROR = 0x80


def holding(broker, payloads, attempts, **settings):
    subscription = Stream(broker).subscription(
        retry=AT_ONCE, dead_letter={"topic": "dead", "max_attempts": attempts}, **settings)
    publisher = broker.raw()
    for payload in payloads:
        assert publisher.publish("plant/flow", payload.encode()) == 0
    return subscription


def dead(subscription):
    return [(each["payload"], each["attempts"])
            for each in subscription.admin.items(f"{subscription.path}/dead")]


def redrive(subscription):
    return subscription.admin.post(f"{subscription.path}/redrive")["redriven"]


def refuse(broker, subscription, count):
    consumer = broker.raw().subscribe(subscription.filter, 1)
    for _ in range(count):
        consumer.send(wire.puback(consumer.message().packet_id, UNSPECIFIED_ERROR))
    consumer.ping()
    consumer.close()
    return subscription.wait_for(backlog=0, consumers=0)


@pytest.mark.parametrize("kind", ["exclusive", "failover", "shared", "key_shared"])
def test_a_consumer_that_crashes_on_the_first_of_ten_leaves_one_dead(any_broker, kind):
    subscription = holding(any_broker, TEN, 3, type=kind)
    processed, crashes, consumer = [], 0, None
    while len(processed) < 9 or crashes < 3:
        consumer = consumer or any_broker.raw().subscribe(subscription.filter, 1)
        message = consumer.message()
        if message.payload == b"0":
            consumer.abort()
            subscription.wait_for(consumers=0)
            crashes, consumer = crashes + 1, None
        else:
            processed.append(message.payload.decode())
            consumer.send(wire.puback(message.packet_id))
    subscription.wait_for(backlog=0)
    assert (dead(subscription), sorted(processed)) == ([("0", 3)], TEN[1:])


def test_a_puller_that_crashes_on_the_first_of_ten_leaves_one_dead(any_broker):
    subscription = holding(any_broker, TEN, 3, ack_deadline="500ms")
    processed = set()

    def work():
        for item in subscription.post("pull", wait="100ms")["items"]:
            if item["payload"] == "0":
                break
            if subscription.acknowledge([item]):
                processed.add(item["payload"])
        return subscription.admin.get(subscription.path)

    wait_until(work, lambda seen: seen["dead"] and not seen["backlog"], "all to be settled")
    assert (dead(subscription), sorted(processed)) == ([("0", 3)], TEN[1:])


def test_a_seek_covers_redriven_letters_and_a_replayed_message_is_dead_once(any_broker):
    subscription = holding(any_broker, "ab", 1)
    refuse(any_broker, subscription, 2)
    subscription.post("seek", to="earliest")
    assert refuse(any_broker, subscription, 2)["dead_lettered"] == 2
    assert dead(subscription) == [("a", 1), ("b", 1)]

    assert redrive(subscription) == 2
    subscription.post("seek", to="latest")
    subscription.wait_for(backlog=0, dead=0)
    assert any_broker.raw().publish("plant/flow", b"c") == 0
    assert [item["payload"] for item in subscription.pull(1)] == ["c"]
    assert subscription.post("pull")["items"] == []


def test_a_purge_deletes_the_dead_letters_and_their_files(any_broker):
    subscription = holding(any_broker, "ab", 1)
    refuse(any_broker, subscription, 2)
    assert subscription.wait_for(dead=2)["dead_bytes"] > 0
    assert output_of(*cli(any_broker, "subscription", "purge", "plant/flow/work")).split() == [
        b"purged", b"2"]
    subscription.wait_for(dead=0, dead_bytes=0, backlog=0, exhausted=0)
    assert (dead(subscription), redrive(subscription)) == ([], 0)
    wait_until(lambda: list((any_broker.data_dir / "log").glob("dead-*")), [].__eq__, "no file")
