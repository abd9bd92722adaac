"""A bad packet ends its own connection, with a reason that has a name."""

import re

import pytest

from harness import wire

MALFORMED = (0x81, "malformed_packet")
PROTOCOL_ERROR = (0x82, "protocol_error")
BAD_TOPIC = (0x90, "topic_name_invalid")
BAD_ALIAS = (0x94, "topic_alias_invalid")
TOO_LARGE = (0x95, "packet_too_large")

BAD_PACKETS = {
    "length of five bytes": (b"\x30\xff\xff\xff\xff\x01", MALFORMED),
    "QoS 3": (wire.publish("a", qos=3), MALFORMED),
    "topic past the end": (wire.packet(0x30, wire.u16(50) + b"a"), MALFORMED),
    "topic not UTF-8": (wire.publish(b"a/\xc3\x28"), MALFORMED),
    "unknown property": (wire.publish("a", properties=b"\x7f\x00"), MALFORMED),
    "wrong flags": (b"\x80" + wire.subscribe("a")[1:], MALFORMED),
    "second CONNECT": (wire.connect("again"), PROTOCOL_ERROR),
    "wildcard in a topic": (wire.publish("a/+"), BAD_TOPIC),
    "257 levels": (wire.publish("/".join(["a"] * 257)), BAD_TOPIC),
    "alias 0": (wire.publish("a", properties=wire.u16_property(wire.TOPIC_ALIAS, 0)), BAD_ALIAS),
    "only the length of 17 MiB": (b"\x30" + wire.varint(17 << 20), TOO_LARGE),
}


def test_a_bad_packet_ends_only_its_connection_and_is_named_to_client_log_and_metrics(broker):
    bystander = broker.raw("bystander").subscribe("news")
    for case, (packet, (code, cause)) in BAD_PACKETS.items():
        before = broker.metric("connections_closed_total", reason=cause)
        offender = broker.raw(case)
        offender.send(wire.publish("news", case.encode()), packet, wire.publish("news", b"after"))
        reason, detail = offender.disconnection()
        assert reason == code, case
        assert detail, case
        broker.log.wait_for(f'"{case}"', cause, detail)
        assert broker.metric("connections_closed_total", reason=cause) == before + 1, case
        assert bystander.message().payload == case.encode()
    bystander.ping()


def test_a_3_1_1_client_with_a_bad_packet_is_closed_without_a_disconnect(broker):
    offender = broker.raw("old", version=4)
    offender.send(wire.publish("a", qos=3, version=4))
    assert offender.at_end()
    broker.log.wait_for('"old"', "malformed_packet")


@pytest.mark.parametrize("greeting", [b"GET / HTTP/1.1\r\n\r\n", wire.publish("a")],
                         ids=["HTTP", "PUBLISH"])
def test_a_connection_that_does_not_begin_with_connect_gets_no_answer(broker, greeting):
    stranger = broker.socket()
    stranger.send(greeting)
    assert stranger.at_end()
    broker.log.wait_for("protocol_error", "not CONNECT")


def test_max_packet_size_admits_its_size_and_not_a_byte_more(start):
    broker = start("--max-packet-size", "1KiB")
    client = broker.raw().subscribe("a")
    largest = wire.publish("a", bytes(1017))
    assert len(largest) == 1024
    client.send(largest)
    assert client.message().payload == bytes(1017)
    client.send(wire.publish("a", bytes(1018)))
    assert client.disconnection()[0] == TOO_LARGE[0]


def test_a_bad_filter_is_refused_and_the_connection_lives(broker):
    client = broker.raw()
    for text in ["$smart/a/#/b", "$smart/", "/".join(["a"] * 257)]:
        client.send(wire.subscribe(text))
        assert client.expect(wire.SUBACK)[-1] == 0x8F, text
    client.ping()


def test_a_clients_text_stays_on_one_line_of_the_log(broker):
    client = broker.raw("first\nsecond\r\x1b[2J").subscribe("third\nfourth/*")
    client.send(wire.publish("a", qos=3))
    broker.log.wait_for("first", "second", "third", "fourth", "$smart/")
    broker.log.wait_for("first", "second", "malformed_packet")
    broker.stop()
    for line in broker.log.all():
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z (info|warning) [ -~]+", line)
