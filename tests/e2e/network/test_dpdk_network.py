"""The broker's own TCP/IP against Linux's, on links that are not kind to it."""

import functools
import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import frames, wire
from harness.backends import DPDK
from harness.network import (BROKER_HOST, CLIENT_HOST, CLIENT_LINK, far_network, inside,
                             packets_lost)
from harness.programs import output_of
from harness.waiting import DEADLINE_SECONDS, wait_until

GATEWAY = ("--dpdk-gateway", CLIENT_HOST)


@pytest.fixture
def backend():
    if refusal := DPDK.refusal():
        pytest.skip(refusal)
    return DPDK


def assert_carries(publisher, subscriber, count, size):
    """QoS 1 messages, each different, while both ends acknowledge."""
    noise = random.Random(1).randbytes(size + count)

    def publish():
        for number in range(count):
            publisher.send(wire.publish("bulk", noise[number:number + size], qos=1,
                                        packet_id=number + 1))
        return [publisher.puback() for _ in range(count)]

    with ThreadPoolExecutor() as threads:
        reasons = threads.submit(publish)
        for number in range(count):
            message = subscriber.message()
            assert not message.duplicate and message.payload == noise[number:number + size], number
            subscriber.send(wire.puback(message.packet_id))
        assert reasons.result() == [0] * count


def test_100_mb_arrive_whole_and_in_order_with_2_percent_lost_each_way(launch, backend):
    with far_network(loss_percent=2) as far:
        broker = launch(backend, *GATEWAY, "--overflow", "hold_publishers", shards=2)
        with inside(far):
            subscriber = broker.raw("subscriber").subscribe("bulk", 1)
            publisher = broker.raw("publisher")
        assert_carries(publisher, subscriber, count=2000, size=50_000)
        assert min(packets_lost()) > 1000
    assert broker.metric("tcp_fast_recoveries_total") > broker.metric("tcp_timeouts_total")
    assert broker.metric("messages_dropped_total") == 0


@pytest.mark.parametrize("flags", [GATEWAY, ()], ids=["gateway", "no-gateway"])
def test_a_routers_icmp_makes_segments_fit_its_path(start, flags):
    with far_network(mtu=1000) as far:
        broker = start(*flags)
        with inside(far):
            subscribers = [broker.raw(f"client{number}").subscribe("a") for number in range(4)]
        broker.raw().publish("a", bytes(20_000))
        assert [client.message().payload for client in subscribers] == [bytes(20_000)] * 4
    assert broker.metric("tcp_path_mtu_cuts_total") == 4


def test_the_broker_answers_a_ping(broker):
    body = struct.pack("!HH", 7, 1) + b"an odd length"
    with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP) as icmp:
        icmp.settimeout(DEADLINE_SECONDS)
        icmp.connect((BROKER_HOST, 0))
        icmp.send(b"\x08\0" + frames.checksum(b"\x08\0" + body) + body)
        assert icmp.recv(1500)[20:] == b"\0\0" + frames.checksum(body) + body


def test_a_port_without_a_listener_refuses(broker):
    with pytest.raises(ConnectionRefusedError):
        broker.socket(port=broker.port + 1)


def test_on_a_vlan_only_its_frames_are_answered(launch, backend):
    launch(backend, "--dpdk-vlan", 5, shards=1)
    with frames.open_link() as link:
        link.settimeout(DEADLINE_SECONDS)
        for vlan, sender in [(None, "10.99.0.10"), (6, "10.99.0.11"), (5, "10.99.0.12")]:
            link.send(frames.ethernet(0x0806, vlan) + frames.arp_request(sender, BROKER_HOST))
        # The kernel takes the tag off what it receives.
        reply = wait_until(lambda: link.recv(1500), lambda frame: frame[12:22:9] == b"\x08\2",
                           "an ARP reply")
    assert socket.inet_ntoa(reply[38:42]) == "10.99.0.12"


def test_a_flood_of_forged_segments_harms_no_client_and_grows_no_memory(broker):
    subscriber = broker.raw("subscriber").subscribe("a")
    publisher = broker.raw("publisher")
    chance = random.Random(1)
    front = frames.ethernet(0x0800)
    forge = functools.partial(frames.segment, port=broker.port)

    def flood(link, rounds):
        for number in range(rounds):
            for _ in range(50):
                stranger = (f"10.97.{chance.randrange(256)}.1", chance.randrange(1, 65536))
                syn = forge(stranger, flags=frames.SYN, sequence=1)
                link.send(front + syn)
                link.send(front + syn[:chance.randrange(len(syn))])
            for flags in (frames.RESET, frames.SYN, frames.ACK):
                link.send(front + forge(subscriber.own_address(), flags=flags,
                                        sequence=chance.getrandbits(32), payload=b"forged"))
            assert publisher.publish("a", b"%d" % number) == 0
            assert subscriber.message().payload == b"%d" % number

    with frames.open_link() as link:
        flood(link, 60)
        broker.wait_for_metric("tcp_half_open", 1024 * broker.shards)
        flood(link, 400)
    assert broker.metric("tcp_cookies_sent_total") > 10_000
    assert broker.metric("frames_dropped_total", reason="malformed") > 10_000
    assert broker.metric("tcp_connections") == 1024 * broker.shards + 2
    broker.wait_for_metric("tcp_memory_bytes", 0)
    broker.raw("latecomer").ping()
    assert broker.metric("tcp_cookies_accepted_total") == 1


def test_a_link_that_leaves_work_to_a_card_is_counted_and_named(launch, backend):
    broker = launch(backend, shards=1)
    client = broker.raw()
    output_of("ethtool", "-K", CLIENT_LINK, "tx", "on", "tso", "on")
    try:
        client.send(wire.pingreq())
        broker.log.wait_for("unfinished checksum", "ethtool -K INTERFACE tx off")
        client.send(wire.publish("a", bytes(10_000)))
        broker.log.wait_for("cut short", "ethtool -K INTERFACE tx off")
    finally:
        output_of("ethtool", "-K", CLIENT_LINK, "tx", "off")
    for reason in ("unfinished_checksum", "cut_short"):
        assert broker.metric("frames_dropped_total", reason=reason) > 0


def test_another_host_with_the_brokers_address_is_named(launch, backend):
    broker = launch(backend, shards=1)
    with frames.open_link() as link:
        link.send(frames.ethernet(0x0806) + frames.arp_request(BROKER_HOST, CLIENT_HOST))
    broker.log.wait_for("another host claims", "--dpdk-address")
