"""Wills, persistent sessions, takeover and shared groups."""

import pytest

from harness import wire
from harness.paho_client import VERSIONS


def numbered(count):
    return [b"%d" % number for number in range(count)]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_killed_clients_will_is_published_and_retained(broker, version):
    watcher = broker.paho().subscribe("wills/+", 1)
    doomed = broker.spawn(*broker.mosquitto("sub", version), "-t", "orders", "--will-topic",
                          "wills/tug", "--will-payload", "sunk", "--will-qos", 1, "--will-retain")
    broker.wait_for_metric("subscriptions", 2)
    doomed.close()
    will = watcher.message()
    assert (will.topic, will.payload, will.qos) == ("wills/tug", b"sunk", 1)
    broker.wait_for_metric("retained_messages", 1)


def test_a_client_that_disconnects_leaves_no_will(broker):
    watcher = broker.paho().subscribe("wills/+")
    broker.paho("tug", will=("wills/tug", b"sunk")).close()
    broker.wait_for_metric("connections_closed_total", 1, reason="client_disconnected")
    # The same id has the same shard, so this cannot overtake a will.
    broker.paho("tug").publish("wills/tug", b"end")
    assert watcher.messages_until(b"end") == []


@pytest.mark.parametrize("version, qos", [("31", 1), ("311", 2), ("5", 1), ("5", 2)])
def test_a_persistent_session_gets_what_it_missed_in_order(broker, version, qos):
    first = broker.paho("barge", version=version, persistent=True).subscribe("orders", qos)
    assert not first.session_present
    first.close()
    broker.wait_for_metric("clients_connected", 0)
    publisher = broker.paho()
    publisher.publish_all([("orders", payload) for payload in numbered(50)], qos)

    second = broker.paho("barge", version=version, persistent=True)
    assert second.session_present == (version != "31")  # MQTT 3.1 has no such flag.
    publisher.publish("orders", b"end", qos)
    assert [message.payload for message in second.messages_until(b"end")] == numbered(50)


def test_a_clean_start_discards_the_session(broker):
    broker.paho("barge", persistent=True).subscribe("orders", 1).close()
    publisher = broker.paho()
    publisher.publish("orders", b"stale", 1)
    fresh = broker.paho("barge").subscribe("end", 1)
    assert not fresh.session_present
    publisher.publish_all([("orders", b"unwanted"), ("end", b"end")], 1)
    assert fresh.messages_until(b"end") == []


def test_takeover_tells_the_old_connection_and_publishes_its_will_once(broker):
    watcher = broker.paho().subscribe("wills/+")
    old = broker.raw("tug", will=("wills/tug", b"replaced"))
    new = broker.paho("tug")
    assert old.disconnection()[0] == wire.SESSION_TAKEN_OVER
    old.close()
    new.publish("wills/tug", b"end")
    assert [message.payload for message in watcher.messages_until(b"end")] == [b"replaced"]
    broker.log.wait_for('"tug"', "taken_over")


def test_a_takeover_gets_the_unacknowledged_messages_first_and_once(broker):
    old = broker.raw("barge", persistent=True).subscribe("orders", 1)
    publisher = broker.paho()
    publisher.publish_all([("orders", payload) for payload in numbered(10)], 1)
    delivered = old.messages(10)
    old.send(*(wire.puback(message.packet_id) for message in delivered[:4]))
    old.ping()

    new = broker.raw("barge", persistent=True)
    publisher.publish("orders", b"end", 1)
    assert new.messages(6) == [message._replace(duplicate=True) for message in delivered[4:]]
    assert new.message().payload == b"end"


def test_each_shared_group_gets_each_message_once_and_spreads_them(broker):
    groups = {name: [broker.raw(f"{name}{number}").subscribe(f"$share/{name}/jobs")
                     for number in range(4)] for name in ["cranes", "clerks"]}
    payloads = numbered(200)
    broker.raw().send(*(wire.publish("jobs", payload) for payload in payloads))
    broker.wait_for_metric("messages_received_total", len(payloads))
    broker.stop()
    for members in groups.values():
        shares = [[] for _ in members]
        for share, member in zip(shares, members):
            while member.next_type() == wire.PUBLISH:
                share.append(int(member.message().payload))
        assert sorted(sum(shares, [])) == list(range(len(payloads)))
        assert all(share and share == sorted(share) for share in shares), shares


def test_a_member_that_leaves_hands_its_unacknowledged_messages_to_another(broker):
    leaver = broker.raw("leaver").subscribe("$share/cranes/jobs", 1)
    broker.paho().publish_all([("jobs", payload) for payload in numbered(10)], 1)
    delivered = leaver.messages(10)
    leaver.send(wire.puback(delivered[0].packet_id))
    leaver.ping()
    stayer = broker.paho("stayer").subscribe("$share/cranes/jobs", 1)
    leaver.close()
    assert [message.payload for message in stayer.messages(9)] == numbered(10)[1:]
