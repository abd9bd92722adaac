"""Packets are handled however TCP cuts, joins and ends the stream."""

import pytest

from harness import wire
from harness.raw_client import RawClient

# A connection is accepted by one shard and may belong to another. Some of these will move.
CLIENT_IDS = [f"sensor{number}" for number in range(16)]
READINGS = [b"%d" % number for number in range(20)]


def readings_of(client_id, qos=0, version=5):
    return [wire.publish(f"readings/{client_id}", payload, qos, packet_id, version=version)
            for packet_id, payload in enumerate(READINGS, 1)]


def by_topic(messages):
    payloads = {}
    for message in messages:
        payloads.setdefault(message.topic, []).append(message.payload)
    return payloads


def assert_all_readings_arrive(subscriber):
    assert by_topic(subscriber.messages(len(CLIENT_IDS) * len(READINGS))) == {
        f"readings/{client_id}": READINGS for client_id in CLIENT_IDS}


@pytest.mark.parametrize("version", [4, 5])
def test_packets_right_behind_connect_are_handled_in_order(broker, version):
    for client_id in CLIENT_IDS:
        client = broker.socket(version=version)
        client.send(wire.connect(client_id, version),
                    wire.subscribe(f"readings/{client_id}", version=version),
                    *readings_of(client_id, version=version))
        assert client.expect(wire.CONNACK)[1] == 0
        assert client.expect(wire.SUBACK)[-1] == 0
        assert client.payloads(len(READINGS)) == READINGS


@pytest.mark.parametrize("qos", [0, 1])
@pytest.mark.parametrize("end", [RawClient.close, RawClient.finish_sending, RawClient.abort])
def test_packets_right_before_disconnect_and_the_end_are_handled(broker, end, qos):
    subscriber = broker.raw().subscribe("readings/+")
    for client_id in CLIENT_IDS:
        client = broker.raw(client_id)
        client.send(*readings_of(client_id, qos), wire.disconnect())
        end(client)
    assert_all_readings_arrive(subscriber)
    broker.wait_for_metric("connections_closed_total", len(CLIENT_IDS),
                           reason="client_disconnected")


@pytest.mark.parametrize("end", [RawClient.close, RawClient.abort])
def test_a_whole_visit_in_one_write_is_handled(broker, end):
    subscriber = broker.raw().subscribe("readings/+")
    for client_id in CLIENT_IDS:
        client = broker.socket()
        client.send(wire.connect(client_id, will=("readings/will", b"lost")),
                    *readings_of(client_id), wire.disconnect())
        end(client)
    assert_all_readings_arrive(subscriber)
    broker.wait_for_metric("connections_closed_total", len(CLIENT_IDS),
                           reason="client_disconnected")


def test_packets_that_come_a_byte_at_a_time_are_handled(broker):
    payload = bytes(range(130))  # Long enough for a length of two bytes.
    stream = wire.connect("drip") + wire.subscribe("drip") + wire.publish("drip", payload)
    client = broker.socket()
    pacer = broker.raw()
    for byte in stream:
        client.send(bytes([byte]))
        pacer.ping()  # Gives the broker a turn, so that the bytes are not read together.
    assert client.expect(wire.CONNACK)[1] == 0
    assert client.expect(wire.SUBACK)[-1] == 0
    assert client.message().payload == payload


def test_more_connections_than_receive_buffers_send_at_once(broker):
    subscriber = broker.raw().subscribe("readings/+")
    # Each shard of the io_uring back end has 512 buffers.
    clients = {f"sensor{number}": broker.socket() for number in range(640 * broker.shards)}
    for client_id, client in clients.items():
        client.send(wire.connect(client_id))
    for client in clients.values():
        assert client.expect(wire.CONNACK)[1] == 0

    def payloads_of(client_id):
        return [client_id.encode() * repeats for repeats in (1, 200, 2)]

    with broker.paused():
        for client_id, client in clients.items():
            client.send(*(wire.publish(f"readings/{client_id}", payload)
                          for payload in payloads_of(client_id)))
    assert by_topic(subscriber.messages(3 * len(clients))) == {
        f"readings/{client_id}": payloads_of(client_id) for client_id in clients}
    for client in clients.values():
        client.ping()
    broker.assert_crossed_shards()
