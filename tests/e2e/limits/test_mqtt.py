"""The limits of docs/mqtt.md on one client and one message."""

import os
import struct

import pytest

from harness import wire
from limits.cap import GIB, MIB
from limits.trial import (Limit, Refused, bystander, call, connect, each, expect, levels, listed,
                          publish, publish_all, receive_maximum, subscribe, take, text)

PUBREC, SERVER_KEEP_ALIVE = 5, 0x13


def packet_of(broker, size, **fields):
    reader = broker.raw().subscribe("large") if not fields else None
    payload = os.urandom(MIB) * (size // MIB + 1)
    payload = payload[:size - 11 - len(wire.varint(size - 5))]
    assert len(wire.publish("large", payload, qos=1)) == size
    publish(broker.raw(), "large", payload, **fields)
    reader = reader or broker.raw().subscribe("large")
    assert reader.message().payload == payload
    reader.close()


def packet_within(most, **fields):
    """Past the limit only the length is sent, since that must be enough."""
    def trial(broker, size):
        if size <= most:
            return packet_of(broker, size, **fields)
        client = broker.raw()
        client.send(b"\x32" + wire.varint(size - 1 - len(wire.varint(size - 5))))
        expect(client, wire.PUBACK)

    return trial


def topic_levels(broker, count):
    reader, topic = broker.raw().subscribe("/#", 1), levels(count, "")
    publish(broker.raw(), topic, b"deep", retain=True)
    assert reader.message()[:2] == (topic, b"deep")
    assert broker.raw().subscribe("/#").message()[:2] == (topic, b"deep")
    assert [item["topic"] for item in listed(broker, "retained?filter=/%23")] == [topic]


def filter_levels(prefix):
    def trial(broker, count):
        reader = subscribe(broker.raw(), prefix + levels(count, "+"))
        publish(broker.raw(), levels(count), b"deep")
        assert reader.message().payload == b"deep"

    return trial


def will_levels(broker, count):
    reader = broker.raw().subscribe("a/#")
    connect(broker.socket(), will=(levels(count), b"gone")).abort()
    assert reader.message()[:2] == (levels(count), b"gone")


def posted(topic_of):
    def trial(broker, amount):
        reader = broker.raw().subscribe("a/#")
        call(broker, "POST", "publish", {"topic": topic_of(amount), "payload": "7"})
        assert reader.message()[:2] == (topic_of(amount), b"7")

    return trial


def subscriptions(prefix):
    def trial(broker, count):
        reader = subscribe(broker.raw(), *(f"{prefix}{count}/{n}" for n in range(count - 1)))
        subscribe(reader, f"{prefix}{count}/{count - 1}")
        publish_all(broker.raw(), ((f"{count}/{n}", b"%d" % n) for n in range(count)))
        assert sorted(map(int, reader.payloads(count))) == list(range(count))

    return trial


def unreleased(broker, count):
    reader, client = broker.raw().subscribe("exact"), broker.raw()
    client.send(*(wire.publish("exact", b"%d" % n, 2, n + 1) for n in range(count)))
    assert [expect(client, PUBREC)[:2] for _ in range(count)] == [
        wire.u16(n + 1) for n in range(count)]
    assert reader.payloads(count) == [b"%d" % n for n in range(count)]


def aliases(broker, count):
    reader, client = broker.raw().subscribe("alias/#"), broker.raw()
    for topic_of in (lambda n: f"alias/{n}"), (lambda n: ""):
        for n in range(1, count + 1):
            publish(client, topic_of(n), properties=wire.u16_property(wire.TOPIC_ALIAS, n))
        assert [each.topic for each in reader.messages(count)] == [
            f"alias/{n}" for n in range(1, count + 1)]


TOO_LARGE = "disconnected 0x95 the packet is larger"


@each(
    Limit("packet", 16 * MIB, packet_within(16 * MIB), TOO_LARGE),
    Limit("retained packet", 16 * MIB, packet_within(16 * MIB, retain=True), TOO_LARGE),
    Limit("packet at the least setting", 64, packet_within(64), TOO_LARGE,
          ("--max-packet-size", 64)),
    Limit("packet at the greatest setting", 256 * MIB, packet_within(256 * MIB), TOO_LARGE,
          ("--max-packet-size", "256MiB"), cap=4 * GIB),
    Limit("topic levels", 256, topic_levels, "disconnected 0x90 .*too many levels"),
    Limit("topic levels at a great setting", 65535, topic_levels, "0x90 .*too many levels",
          ("--max-topic-levels", 65535)),
    Limit("filter levels", 256, filter_levels(""), "0x8f .*too many levels"),
    Limit("smart filter levels", 256, filter_levels("$smart/"), "0x8f .*too many levels"),
    Limit("shared filter levels", 256, filter_levels("$share/g/"), "0x8f .*too many levels"),
    Limit("filter levels at a great setting", 32767, filter_levels(""), "0x8f .*too many levels",
          ("--max-topic-levels", 32767)),
    Limit("will levels", 256, will_levels, "0x90 .*too many levels"),
    Limit("levels over REST", 256, posted(levels), "400 .*too many levels"),
    Limit("topic bytes over REST", 65535, posted(lambda size: text(size, "a/")), "400 .*65,535"),
    Limit("subscriptions", 100_000, subscriptions(""), "0x97 .*too many subscriptions"),
    Limit("shared subscriptions", 1000, subscriptions("$share/g/"), "0x97 .*too many shared"),
    Limit("unreleased messages", 1024, unreleased, "disconnected 0x93"),
    Limit("aliases from a client", 64, aliases, "disconnected 0x94"),
)
def test_limit(capped, limit):
    limit.try_both_sides(capped)


def test_the_largest_packet_on_each_back_end(capped, backend):
    Limit("", 16 * MIB, packet_within(16 * MIB), TOO_LARGE).try_both_sides(
        lambda *flags, **options: capped(*flags, backend=backend, **options))


@pytest.mark.parametrize("most, flags", [(4096, []), (65535, ["--max-inflight", 65535])])
def test_the_message_past_those_in_flight_waits(capped, most, flags):
    broker = capped(*flags)
    reader = broker.raw().subscribe("work", 1)
    publish_all(broker.raw(), (("work", b"%d" % n) for n in range(most + 1)))
    sent = reader.messages(most)
    assert [each.payload for each in sent] == [b"%d" % n for n in range(most)]
    reader.ping()
    reader.send(wire.puback(sent[0].packet_id))
    assert take(reader, 1) == [b"%d" % most]


@pytest.mark.parametrize("topics", [[f"t/{n}" for n in range(65)],
                                    [text(512, "t/"), text(513, "t/")]], ids=["count", "bytes"])
def test_the_topic_past_the_aliases_goes_in_full(capped, topics):
    broker = capped()
    reader = broker.raw(properties=wire.u16_property(wire.TOPIC_ALIAS_MAXIMUM, 1000))
    reader.subscribe("t/#")
    publish_all(broker.raw(), ((topic, b"") for topic in topics * 2))
    assert [each.topic for each in reader.messages(2 * len(topics))] == [
        *topics, *[""] * (len(topics) - 1), topics[-1]]


def test_the_longest_client_id_keeps_its_session(capped):
    broker = capped()
    broker.raw(text(65535), persistent=True).subscribe("kept", 1).close()
    publish(broker.raw(), "kept", b"7")
    broker.close_clients()
    broker.stop()
    broker = capped(data_dir=broker.data_dir)
    assert take(broker.raw(text(65535), persistent=True), 1) == [b"7"]


@pytest.mark.parametrize("asked", [60, 61])
def test_a_keep_alive_past_the_most_is_replaced(capped, asked):
    client = capped("--max-keep-alive", "60s").socket()
    client.send(wire.packet(0x10, wire.counted("MQTT") + b"\5\2" + wire.u16(asked) + b"\0\0\1k"))
    assert (wire.u16_property(SERVER_KEEP_ALIVE, 60) in client.expect(wire.CONNACK)) == (asked > 60)


@pytest.mark.parametrize("most", [3600, 3599])
def test_a_session_expiry_past_the_most_is_replaced(capped, most):
    client = connect(capped("--max-session-expiry", f"{most}s").socket(), "k", persistent=True)
    assert (struct.pack("!BI", wire.SESSION_EXPIRY, most) in client.connack) == (most < 3600)


def test_connections(capped):
    broker = capped("--max-connections", 101)
    with bystander(broker):
        admitted = [broker.raw() for _ in range(100)]
        spare = [broker.socket() for _ in range(32)]
        broker.wait_for_metric("connections_accepted_total", 133)
        assert broker.socket().at_end()
        for client in spare:
            with pytest.raises(Refused, match="0x97 .*limit of connections"):
                connect(client)
        for client in admitted:
            client.ping()


def test_connections_by_default_stop_short_of_the_descriptors(capped):
    broker = capped(descriptors=1024)
    most = int(broker.metric("connections_limit"))
    assert 1024 - 150 <= most <= 1024 - 50
    with bystander(broker):
        for number in range(most - 1):
            broker.raw(f"c{number}", persistent=number % 100 == 0)
        with pytest.raises(Refused, match="0x97 .*limit of connections"):
            connect(broker.socket())


@pytest.mark.parametrize("shards", [1, 2])
def test_sessions(capped, shards):
    broker = capped("--max-sessions", 100, shards=shards)
    codes = {f"c{n}": broker.socket().connect(f"c{n}", persistent=True) for n in range(200)}
    assert sorted(codes.values()) == [0] * 100 + [wire.QUOTA_EXCEEDED] * 100
    broker.close_clients()
    with pytest.raises(Refused, match="0x97 .*no room for another session"):
        connect(broker.socket(), "another")
    assert connect(broker.socket(), "c0", persistent=True).connack[0] == 1


def test_topics_that_overtake_the_retained_messages(capped):
    broker = capped("--max-queue-size", "512MiB", shards=1, cap=2 * GIB)
    writer = broker.raw()
    publish_all(writer, ((f"t/kept{n}", bytes(60_000)) for n in range(100)), retain=True)
    reader = broker.raw(properties=receive_maximum(1)).subscribe("t/#", 1)
    assert reader.message().retain
    with bystander(broker):
        shape = wire.publish("t/0000000")
        for start in range(0, 1_000_000, 10_000):
            writer.send(*(b"%s%07d\0" % (shape[:-8], n) for n in range(start, start + 10_000)))
        writer.publish("t/0000000")
        assert broker.metric("messages_dropped_total") == 0
        assert broker.metric("connections_closed_total", reason="retained_walk_overrun") == 0
        writer.publish("t/another")
        while reader.next_type() == wire.PUBLISH:
            reader.message()
        assert reader.disconnection() == (
            0x97, "live messages left no room for the retained ones")


@pytest.mark.parametrize("count", [100, 120])
def test_lines_past_a_burst_are_left_out_of_the_log_and_counted(capped, count):
    broker = capped(shards=1)
    clients = [broker.raw(f"faulty{number}") for number in range(count)]
    with broker.paused():
        for client in clients:
            client.send(wire.publish("no/wildcards/#"))
    assert {client.disconnection()[0] for client in clients} == {0x90}
    left_out = broker.metric("log_lines_suppressed_total")
    broker.close_clients()
    broker.stop()
    logged = sum("faulty" in line for line in broker.log.all())
    assert logged >= 100 and logged + left_out == count and (left_out > 0) == (count > 100)
