"""Which connections are admitted."""

import contextlib

import pytest

from harness import wire
from harness.programs import run
from harness.waiting import wait_until

REFUSALS = [(5, wire.NOT_AUTHORIZED), (4, 0x05)]


def test_max_connections_refuses_one_more_until_one_leaves(start):
    broker = start("--max-connections", 4)
    admitted = [broker.raw(f"client{number}") for number in range(4)]
    extra = broker.socket()
    assert extra.connect("extra") == wire.QUOTA_EXCEEDED
    assert extra.at_end()
    assert broker.metric("connections_closed_total", reason="too_many_connections") == 1
    broker.log.wait_for("too_many_connections")
    for client in admitted:
        client.ping()

    extra.close()
    admitted[0].close()

    def try_again():
        with contextlib.closing(broker.socket()) as client:
            return client.connect("extra")

    wait_until(try_again, lambda reason: reason == 0, "the freed place")


def test_a_crowd_past_max_connections_is_counted_and_disturbs_nobody(start):
    broker = start("--max-connections", 1)
    admitted = broker.raw()
    for _ in range(100):
        broker.socket().send(wire.connect(""))
    broker.wait_for_metric("connections_closed_total", 100, reason="too_many_connections")
    admitted.ping()


def test_a_connection_that_never_sends_connect_is_closed(start):
    broker = start("--connect-timeout", "50ms")
    assert broker.socket().at_end()
    assert broker.metric("connections_closed_total", reason="connect_timeout") == 1


def test_a_listener_beyond_loopback_refuses_anonymous_clients_and_says_why(start):
    broker = start(public=True)
    broker.log.wait_for(broker.backend.public_host, "--allow-anonymous")
    for version, reason in REFUSALS:
        client = broker.socket(version=version)
        assert client.connect("stranger") == reason
        assert client.at_end()
    broker.log.wait_for("not_authorized", "--allow-anonymous")
    assert broker.metric("connections_closed_total", reason="not_authorized") == len(REFUSALS)


@pytest.mark.parametrize("flags, admitted", [([], False), (["--allow-anonymous"], True)])
def test_allow_anonymous_decides_for_a_client_with_an_unknown_name(start, flags, admitted):
    broker = start(*flags, public=True)
    result = run(*broker.mosquitto("pub"), "-t", "a", "-m", "b", "-u", "nobody", "-P", "secret")
    assert (result.returncode == 0) == admitted, result.stderr
    assert broker.metric("connects_total") == int(admitted)


def test_clients_of_two_listeners_talk_to_each_other(start, backend):
    broker = start("--listen", f"{backend.host}:0")
    first, second = broker.ports
    subscriber = broker.raw(port=first).subscribe("a")
    assert broker.raw(port=second).publish("a", b"across") == 0
    assert subscriber.message().payload == b"across"
