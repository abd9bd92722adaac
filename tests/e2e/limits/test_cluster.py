"""The limits of docs/cluster.md."""

import base64
import json
import time

import pytest

from harness.programs import SWITCHYARD, error_of
from harness.waiting import wait_until
from limits.cap import DEFAULT_CAP, GIB, MIB, budget, under_cap
from limits.trial import Refused, call, listed, publish, subscribe, take


def start(cluster, names, cap=DEFAULT_CAP):
    return cluster.start(names, *budget(cap, []), wrapper=under_cap(cap))


def test_replicas(cluster):
    node = start(cluster, "abcdefghi")[0]
    call(node, "PUT", "streams/n/s", {"replicas": 9, "min_in_sync": 9})
    cluster.wait_in_sync("n/s", 9)
    publish(node.raw(), "n/s", b"7")
    assert [each["payload"] for each in listed(cluster["i"], "streams/n/s/messages")] == ["7"]
    with pytest.raises(Refused, match="400 replicas: .*1 to 9"):
        call(node, "PUT", "streams/n/t", {"replicas": 10})


def test_the_largest_packet_crosses_and_is_replicated(cluster):
    first, second, third = start(cluster, "abc", 2 * GIB)
    with pytest.raises(Refused, match="409 .*needs 4 nodes, and there are 3"):
        call(first, "PUT", "streams/n/s", {"replicas": 4})
    call(first, "PUT", "streams/n/s", {})
    call(first, "PUT", "streams/n/s/subscriptions/w", {})
    cluster.wait_in_sync("n/s")
    payload = b"x" * (16 * MIB - 13)
    live = second.raw().subscribe("n/s", 1)
    publish(first.raw(), "n/s", payload, retain=True)
    assert take(live, 1) == [payload]
    assert take(subscribe(third.raw(), "$sub/n/s/w", qos=1), 1) == [payload]
    assert wait_until(lambda: listed(third, "retained"), bool, "the retained message")[0][
        "payload"] == payload.decode()


def test_a_dead_node_keeps_its_replicas_for_five_minutes(cluster):
    first = start(cluster, "abcd")[0]
    call(first, "PUT", "streams/n/s", {})
    partition, = cluster.wait_in_sync("n/s")
    publish(first.raw(), "n/s", b"7")
    dead = partition["replicas"][-1]
    cluster.kill(dead)
    wait_until(lambda: listed(cluster.any(), "nodes"),
               lambda nodes: any(each["state"] == "down" for each in nodes), "the node to be down")
    time.sleep(300 - 2)
    status, = call(cluster.any(), "GET", "streams/n/s")["partition_status"]
    assert sorted(status["replicas"]) == sorted(partition["replicas"])
    time.sleep(4)
    status, = call(cluster.any(), "GET", "streams/n/s")["partition_status"]
    assert set(status["replicas"]) >= cluster.nodes.keys()
    cluster.wait_in_sync("n/s")
    assert [each["payload"] for each in listed(cluster.any(), "streams/n/s/messages")] == ["7"]


def test_nodes(cluster, tmp_path):
    """All but two are records in etcd, as nodes that are down would have left them."""
    def key(number):
        return base64.b64encode(f"{cluster.prefix}state/node/{number}".encode()).decode()

    first, = start(cluster, "a")
    record = json.loads(base64.b64decode(
        cluster.etcd.call("kv/range", key=key(1))["kvs"][0]["value"]))
    for number in range(2, 63):
        cluster.etcd.call("kv/put", key=key(number), value=base64.b64encode(
            json.dumps(record | {"name": f"down{number}"}).encode()).decode())
    last, = start(cluster, "b")
    assert "a cluster may have 63 nodes" in error_of(
        SWITCHYARD, "serve", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0",
        "--data-dir", tmp_path / "c", *cluster.flags("c"))
    assert len(listed(first, "nodes")) == 63
    for source, target in (first, last), (last, first):
        reader = target.raw().subscribe(target.name, 1)
        publish(source.raw(), target.name, b"7")
        assert take(reader, 1) == [b"7"]
