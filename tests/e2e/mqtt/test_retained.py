"""Retained messages."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wire
from harness.programs import output_of


def retain_all(publisher, messages):
    for first in range(0, len(messages), 500):
        batch = messages[first:first + 500]
        publisher.send(*(wire.publish(topic, payload, 1, packet_id, retain=True)
                         for packet_id, (topic, payload) in enumerate(batch, 1)))
        assert {publisher.puback() for _ in batch} == {0}


def test_a_new_subscriber_gets_the_last_value_and_an_empty_payload_removes_it(broker):
    publisher = broker.paho()
    publisher.publish_all([("tide/a", b"low"), ("tide/a", b"high"), ("tide/b", b"low"),
                           ("tide/b", b"")], qos=1, retain=True)
    broker.wait_for_metric("retained_messages", 1)
    subscriber = broker.paho().subscribe("tide/+", 1)
    message = subscriber.message()
    assert (message.topic, message.payload, message.retain) == ("tide/a", b"high", True)

    publisher.publish("tide/c", b"live", 1, retain=True)
    message = subscriber.message()
    assert (message.payload, message.retain) == (b"live", False)


@pytest.mark.parametrize("qos, flags", [(0, []), (1, []), (0, ["--max-queue-size", "16KiB"])],
                         ids=["qos0", "qos1", "small queue"])
def test_a_new_subscriber_gets_each_of_thousands_of_retained_matches(start, qos, flags):
    broker = start(*flags)
    wanted = [(f"ship/nl{number}/place", b"%064d" % number) for number in range(5000)]
    others = [(f"ship/de{number}/place", b"elsewhere") for number in range(500)]
    retain_all(broker.raw(), others + wanted)
    output = output_of(*broker.mosquitto("sub"), "-t", "$smart/ship/nl*/place", "-v", "-q", qos,
                       "-C", len(wanted))
    assert sorted(output.splitlines()) == sorted(
        topic.encode() + b" " + payload for topic, payload in wanted)


def test_a_retained_value_never_follows_a_newer_live_one(broker):
    topics = [f"gauge/{number}" for number in range(2000)]
    publisher = broker.raw()
    retain_all(publisher, [(topic, b"old") for topic in topics])
    subscriber = broker.raw()
    with ThreadPoolExecutor(1) as beside:
        updating = beside.submit(retain_all, publisher, [(topic, b"new") for topic in topics])
        subscriber.send(wire.subscribe("gauge/+"))
        subscriber.expect(wire.SUBACK)
        updated = set()
        while len(updated) < len(topics):
            message = subscriber.message()
            if message.payload == b"new":
                updated.add(message.topic)
            else:
                assert message.topic not in updated
        updating.result()


def test_a_new_retained_topic_is_refused_when_memory_is_full(start):
    broker = start("--max-memory", "2MiB")
    publisher = broker.raw()
    reasons = [publisher.publish(f"chart/{number}", bytes(3000), retain=True)
               for number in range(1000)]
    assert set(reasons) == {0, wire.QUOTA_EXCEEDED}
    assert broker.metric("retained_messages") == reasons.count(0)
    assert broker.metric("memory_bytes") <= broker.metric("memory_limit_bytes") == 2 * 1024 * 1024
    assert broker.raw().subscribe("chart/0").message().payload == bytes(3000)
