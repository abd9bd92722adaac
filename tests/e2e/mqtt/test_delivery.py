"""Messages between clients of every version, with what MQTT 5 adds to them."""

import itertools
import random

import pytest
from paho.mqtt.subscribeoptions import SubscribeOptions

from harness import wire
from harness.paho_client import VERSIONS
from harness.programs import output_of
from harness.waiting import wait_until

MIB = 1024 * 1024
DROPPED = "messages_dropped_total"
# A client's shard is a hash of its id. So many ids all share one in one run of 2**31.
IDS_ON_EVERY_SHARD = [f"client{number}" for number in range(32)]


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_every_version_reaches_every_version_in_order_at_the_lower_qos(broker, qos):
    subscribers = [(broker.paho(f"sub{version}q{granted}", version=version)
                    .subscribe("cargo/+", granted), granted)
                   for version, granted in itertools.product(VERSIONS, [0, 1, 2])]
    for version in VERSIONS:
        sent = [(f"cargo/{number % 3}", f"{version} {number}".encode()) for number in range(30)]
        broker.paho(f"pub{version}", version=version).publish_all(sent, qos)
        for subscriber, granted in subscribers:
            received = subscriber.messages(len(sent))
            assert [(message.topic, message.payload) for message in received] == sent
            assert {message.qos for message in received} == {min(qos, granted)}


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_mosquitto_pub_of_every_version_reaches_mosquitto_sub_of_every_version(broker, qos):
    broker.raw().publish("cargo", b"listening", retain=True)
    subscribers = [broker.spawn(*broker.mosquitto("sub", version), "-t", "cargo", "-q", qos,
                                "-F", "%p %q", "-C", 1 + len(VERSIONS)) for version in VERSIONS]
    for subscriber in subscribers:
        subscriber.output.wait_for("listening")
    for version in VERSIONS:
        output_of(*broker.mosquitto("pub", version), "-t", "cargo", "-q", qos, "-m", version)
    for subscriber in subscribers:
        assert subscriber.exit_code() == 0
        assert sorted(subscriber.output.all()[1:]) == [f"{version} {qos}" for version in VERSIONS]


def test_a_burst_reaches_the_subscribers_of_every_shard_in_order(broker):
    subscribers = [broker.raw(name).subscribe("cargo/#") for name in IDS_ON_EVERY_SHARD]
    payloads = [b"%d" % number for number in range(300)]
    broker.raw("publisher").send(*(wire.publish(f"cargo/{len(payload)}", payload)
                                   for payload in payloads))
    for subscriber in subscribers:
        assert subscriber.payloads(len(payloads)) == payloads
    broker.assert_crossed_shards()


def test_properties_reach_mqtt_5_and_are_left_out_for_3_1_1(broker):
    properties = {"PayloadFormatIndicator": 1, "ContentType": "text/plain",
                  "ResponseTopic": "answers/7", "CorrelationData": b"\0\xff",
                  "UserProperty": [("port", "Göteborg"), ("berth", "2"), ("port", "Riga")]}
    new = broker.paho("new").subscribe("cargo", 1)
    old = broker.paho("old", version="311").subscribe("cargo", 1)
    broker.paho().publish("cargo", b"timber", 1, MessageExpiryInterval=3600, **properties)
    message = new.message()
    assert {name: getattr(message.properties, name) for name in properties} == properties
    assert 0 < message.properties.MessageExpiryInterval <= 3600
    assert message.payload == old.message().payload == b"timber"


def test_a_request_is_answered_on_its_response_topic(broker):
    responder = broker.paho("responder").subscribe("tide/ask", 1)
    requester = broker.paho("requester").subscribe("tide/answer/42", 1)
    requester.publish("tide/ask", b"when?", 1, ResponseTopic="tide/answer/42",
                      CorrelationData=b"question 1")
    request = responder.message().properties
    responder.publish(request.ResponseTopic, b"noon", 1, CorrelationData=request.CorrelationData)
    response = requester.message()
    assert (response.payload, response.properties.CorrelationData) == (b"noon", b"question 1")


def test_a_publishers_alias_stands_for_the_topic_that_it_last_named(broker):
    subscriber = broker.paho().subscribe("cargo/+")
    broker.paho().publish_all(
        [("cargo/a", b""), ("", b""), ("cargo/b", b""), ("", b"")], TopicAlias=3)
    received = subscriber.messages(4)
    assert [message.topic for message in received] == ["cargo/a", "cargo/a", "cargo/b", "cargo/b"]
    assert not any(hasattr(message.properties, "TopicAlias") for message in received)


def test_a_subscriber_that_takes_aliases_is_sent_each_topic_once(broker):
    subscriber = broker.raw(properties=wire.u16_property(wire.TOPIC_ALIAS_MAXIMUM, 1))
    subscriber.subscribe("cargo/#")
    broker.paho().publish_all([("cargo/timber", b"1"), ("cargo/timber", b"2")])
    alias = wire.u16_property(wire.TOPIC_ALIAS, 1)
    assert [(message.topic, message.properties) for message in subscriber.messages(2)] == [
        ("cargo/timber", alias), ("", alias)]


def test_no_local_keeps_a_clients_own_messages_from_it(broker):
    client = broker.paho().subscribe("chat", options=SubscribeOptions(noLocal=True))
    client.subscribe("end")
    other = broker.paho().subscribe("chat")
    client.publish_all([("chat", b"mine"), ("end", b"end")])
    assert client.messages_until(b"end") == []
    assert other.message().payload == b"mine"


@pytest.mark.parametrize("qos, size", [(0, 3 * MIB + 1), (1, 15 * MIB), (2, 2 * MIB)])
def test_a_payload_of_several_mib_arrives_whole_and_in_its_turn(broker, qos, size):
    payloads = [b"before", random.Random(size).randbytes(size), b"after"]
    subscribers = [broker.paho(f"sub{version}", version=version).subscribe("cargo", qos)
                   for version in ["311", "5"]]
    broker.paho().publish_all([("cargo", payload) for payload in payloads], qos)
    wait_until(lambda: broker.metric("messages_sent_total") + broker.metric(DROPPED),
               lambda settled: settled == 6, "each copy to be sent or dropped")
    assert broker.metric(DROPPED) == 0
    for subscriber in subscribers:
        received = [message.payload for message in subscriber.messages(3)]
        assert [len(payload) for payload in received] == [len(payload) for payload in payloads]
        is_intact = received == payloads  # Not in the assertion, which would print megabytes.
        assert is_intact
