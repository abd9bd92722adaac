"""Clients on different nodes of one cluster, which is shared by the tests."""
import collections

import pytest

from harness import wire
from harness.admin import BAD_PASSWORD, Admin, cli, log_in
from harness.cluster import Cluster
from harness.persistent import Publisher, Reader
from harness.programs import error_of, output_of
from harness.streams import Stream
from harness.waiting import wait_until


@pytest.fixture(scope="module")
def running(etcd, tmp_path_factory):
    cluster = Cluster(etcd, tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start("abc", "--allow-anonymous")
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def nodes(running):
    yield [running[name] for name in "abc"]
    for node in running.nodes.values():
        node.close_clients()


def sent_by(node):
    return node.metric("cluster_messages_sent_total")


def test_every_node_lists_all(nodes):
    for node in nodes:
        listed = node.api.items("nodes", limit=2)
        assert [(each["name"], each["state"], each["self"]) for each in listed] == [
            (name, "up", name == node.name) for name in "abc"]
        assert sum(each["runs_links"] for each in listed) == 1
        assert node.metric("cluster_node_up") == 3
    assert nodes[0].api.get("nodes/b")["shards"] == nodes[1].shards
    assert 'no node "z"' in nodes[0].api.get("nodes/z", expect=404)["detail"]
    assert len(output_of(*cli(nodes[1], "node", "list")).splitlines()) == 4
    assert "running" in error_of(*cli(nodes[1], "node", "remove", "a"))
    output_of("promtool", "check", "metrics", stdin=nodes[0].get("/metrics").text.encode())


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_a_message_crosses_only_if_it_is_wanted_and_then_once(nodes, qos):
    a, b, c = nodes
    readers = [b.paho().subscribe(each, qos) for each in [f"once{qos}/#", f"once{qos}/+"] * 3]
    before = sent_by(a), c.metric("cluster_messages_received_total")
    payloads = [b"%d" % number for number in range(50)]
    a.paho().publish_all([("unwanted", b"")] + [(f"once{qos}/x", each) for each in payloads], qos)
    for reader in readers:
        assert [message.payload for message in reader.messages(50)] == payloads
    assert (sent_by(a) - 50, c.metric("cluster_messages_received_total")) == before


def test_suback_means_that_every_node_has_the_route(nodes):
    reader = nodes[0].raw()
    publishers = [node.raw() for node in nodes[1:]]
    for number in range(100):
        reader.subscribe(f"fresh/{number}")
        publishers[number % 2].publish(f"fresh/{number}")
        assert reader.message().topic == f"fresh/{number}"


def test_a_shared_group_spans_the_nodes(nodes):
    members = [node.paho().subscribe("$share/crew/jobs", 1) for node in nodes]
    nodes[0].paho().publish_all([("jobs", b"%d" % number) for number in range(300)], qos=1)
    got = collections.defaultdict(list)

    def gather():
        for index, member in enumerate(members):
            got[index] += [int(message.payload) for message in member.messages_so_far()]
        return sorted(sum(got.values(), []))

    assert wait_until(gather, lambda all_: len(all_) >= 300, "the jobs") == list(range(300))
    assert all(got.values())


def test_retained_messages_are_on_every_node(nodes):
    a, b, c = nodes
    assert a.raw().publish("kept/x", b"1", retain=True) == 0
    assert b.raw().publish("kept/x", b"2", retain=True) == 0
    for node in nodes:
        message = node.raw().subscribe("kept/#").message()
        assert (message.payload, message.retain) == (b"2", True)
    assert c.api.delete("retained?filter=kept/x") == {"removed": 1}
    assert a.api.items("retained?filter=kept/%23") == []


def test_a_view_that_is_set_on_one_node_serves_another(nodes):
    a, b, c = nodes
    a.api.put("views/flip", {"spec": "map ?raw// to by/<path(2)>/<path(1,1)>"})
    try:
        reader = c.raw().subscribe("by/#", 1)
        publisher = b.raw()
        publisher.publish("raw/x/y", b"1", retain=True)
        publisher.publish("raw/x/y", b"2", retain=True)
        assert [(each.topic, each.payload) for each in reader.messages(2)] == [
            ("by/y/x", b"1"), ("by/y/x", b"2")]
        reader.ping()
        assert a.raw().subscribe("by/#").message().payload == b"2"
    finally:
        b.api.delete("views/flip")


def test_a_client_id_is_taken_over_from_another_node(nodes):
    a, b, c = nodes
    witness = c.raw().subscribe("gone")
    first = a.raw("only", will=("gone", b"first"))
    b.raw("only").ping()
    assert first.disconnection()[0] == wire.SESSION_TAKEN_OVER
    assert witness.message().payload == b"first"


def test_a_persistent_session_follows_its_client(nodes):
    a, b, c = nodes
    traveller = a.raw("traveller", persistent=True).subscribe("mail", 1)
    publisher = c.raw()
    publisher.publish("mail", b"in flight")
    in_flight = traveller.message()
    traveller.close()
    publisher.publish("mail", b"queued")
    moved = b.socket()
    moved.send(wire.connect("traveller", persistent=True))
    assert moved.expect(wire.CONNACK)[:2] == b"\1\0"
    publisher.publish("mail", b"live")
    again, *rest = moved.messages(3)
    assert again == in_flight._replace(duplicate=True)
    assert [message.payload for message in rest] == [b"queued", b"live"]
    a.api.delete("clients/traveller?purge=true")


def test_a_session_that_keeps_moving_gets_each_message_once(nodes):
    reader, publisher = Reader("rover", "trail"), Publisher("trail", 2)
    reader.resume(nodes[0])
    publisher.resume(nodes[0])
    for hop in range(1, 8):
        seen = len(reader.numbers.get("trail", []))
        wait_until(lambda: len(reader.numbers.get("trail", [])), lambda count: count > seen, "more")
        reader.leave()
        reader.resume(nodes[hop % 3])
    publisher.goes_on = False
    wait_until(publisher.is_done, bool, "the last acknowledgement")
    wait_until(lambda: reader.numbers["trail"][-1], lambda last: last == publisher.sent - 1, "all")
    assert reader.numbers["trail"] == list(range(publisher.sent))
    assert reader.sessions_lost == 0
    for each in (reader, publisher):
        each.leave()
        nodes[2].api.delete(f"clients/{each.client_id}?purge=true")


def test_rules_are_in_force_everywhere_when_the_call_returns(nodes):
    a, b, c = nodes
    a.api.put("users/ada", {"password": "first secret"})
    client = log_in(b, "ada", "first secret")
    log_in(c, "ada", "wrong", expect=BAD_PASSWORD)
    token = b.api.put("tokens/viewer", {"role": "read"})["token"]
    Admin(c, token).delete("users/ada", expect=403)
    c.api.delete("users/ada")
    assert client.disconnection()[0] == wire.NOT_AUTHORIZED
    a.api.delete("tokens/viewer")
    Admin(b, token).get("users", expect=401)
    for node in nodes:
        changes = [each["action"] for each in node.api.items("audit") if "." in each["action"]]
        assert changes[:4] == ["token.delete", "user.delete", "token.set", "user.set"]


def test_any_node_answers_for_any_client(nodes):
    a, b, c = nodes
    clients = {f"crew-{number}": nodes[number % 3].raw(f"crew-{number}") for number in range(7)}
    listed = a.api.items("clients?search=crew-", limit=2)
    assert [(each["id"], each["node"]) for each in listed] == [
        (f"crew-{number}", "abc"[number % 3]) for number in range(7)]
    for name in ("crew-0", "crew-1", "crew-2"):
        c.api.post(f"clients/{name}/subscriptions", {"filter": "orders"})
    assert [each["client_id"] for each in b.api.items("subscriptions?topic=orders", limit=2)] == [
        "crew-0", "crew-1", "crew-2"]
    a.api.post("publish", {"topic": "orders", "payload": "go"})
    assert clients["crew-1"].message().payload == b"go"
    a.api.delete("clients/crew-1")
    assert clients["crew-1"].disconnection()[0] == 0x98
    b.api.get("clients/nobody", expect=404)


def test_partitions_are_spread_and_read_from_any_node(running, nodes):
    a, b, c = nodes
    stream = Stream(a, "plant/spread", topics=["spread/*"], partitions=6, key="${topic(2)}")
    described = b.api.get(stream.path)
    assert (described["replicas"], described["min_in_sync"]) == (3, 2)
    partitions = running.wait_in_sync(stream.name)
    assert sorted(each["leader"] for each in partitions) == list("aabbcc")
    publishers = [node.raw() for node in nodes]
    for number in range(60):
        assert publishers[number % 3].publish(f"spread/{number % 20}", b"%d" % number) == 0
    assert c.api.get(stream.path)["stored_messages"] == 60
    stored = [int(each) for partition in range(6) for each in stream.payloads(partition)]
    assert sorted(stored) == list(range(60))
    assert stream.change(partitions=9)["defaults"] == {"replicas": 3, "min_in_sync": 2}
    assert publishers[1].publish("spread/0", b"60") == 0
    assert b.api.get(stream.path)["stored_messages"] == 61
    assert "needs 4 nodes" in a.api.put("streams/plant/big", {"replicas": 4}, expect=409)["detail"]
    changed = output_of(*cli(c, "stream", "set", stream.name, "--min-in-sync", 3)).decode()
    assert changed.count('["a","b","c"]') == 2 * 9
    assert a.api.get(stream.path)["defaults"] == {"replicas": 3}
    c.api.delete(stream.path)


def test_a_named_subscription_works_from_any_node(nodes):
    stream = Stream(nodes[0], "plant/work", topics=["work/*"], partitions=3, key="${topic(2)}")
    subscription = stream.subscription(start="earliest")
    publisher = nodes[1].raw()
    for node in nodes:
        consumer = node.raw().subscribe(subscription.filter, 1)
        for number in range(9):
            publisher.publish(f"work/{number}", node.name.encode())
        messages = consumer.messages(9)
        assert {message.payload for message in messages} == {node.name.encode()}
        consumer.send(*(wire.puback(message.packet_id) for message in messages))
        subscription.wait_for(backlog=0)
        consumer.close()
        subscription.wait_for(consumers=0)
    for index, node in enumerate(nodes):
        subscription.admin = node.api
        subscription.post("seek", to="earliest")
        pulled = subscription.pull(27)
        subscription.admin = nodes[index - 1].api
        assert subscription.acknowledge(pulled) == 27
    nodes[2].api.delete(stream.path)
