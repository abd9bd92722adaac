"""A cluster that is founded, grows, shrinks, and loses etcd."""
import base64
import contextlib
import json

import pytest

from campaign.history import check
from campaign.load import STREAM, Load
from harness.admin import Admin, cli, log_in
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.cluster import Cluster, Etcd, free_ports
from harness.links import Site
from harness.programs import ROOT, SWITCHYARD, error_of, output_of, run
from harness.streams import Stream
from harness.waiting import wait_until


def test_a_node_joins_and_another_drains_under_load(cluster):
    a, b, c = cluster.start("abc")
    absent = b.raw("absent", persistent=True).subscribe("mail", 1)
    absent.close()
    a.raw().publish("mail", b"kept")
    with contextlib.closing(Load(cluster, 0.01)) as load:
        d, = cluster.start("d")
        wait_until(lambda: d.api.get("nodes/d"),
                   lambda node: node["leads"] and node["replicas"] > 3, "the new node's share")
        load.is_calm = False
        output_of(*cli(a, "node", "drain", "b"))
        wait_until(lambda: a.api.get("nodes/b"), lambda node: node["state"] == "drained", "the end")
        assert b.socket().connect() == 0x9C
        wait_until(lambda: list(b.data_dir.glob("log/stream-*")), [].__eq__, "its files to go")
        cluster.stop("b")
        wait_until(lambda: a.api.get("nodes/b")["state"], "down".__eq__, "the node to leave")
        c.api.delete("nodes/b")
        assert all(each["replicas"] == list("acd") for each in cluster.wait_in_sync(STREAM))
        history = load.finish()
    assert check(history) == []
    assert d.raw("absent", persistent=True).message().payload == b"kept"


def test_a_stand_alone_broker_founds_a_cluster_without_loss(cluster, launch):
    alone = launch(AUTOMATIC, data_dir=cluster.folder / "a", shards=1)
    assert Admin(alone).items("nodes") == []
    assert "is one" in Admin(alone).put("streams/a/b", {"replicas": 3}, expect=409)["detail"]
    Admin(alone).put("users/ada", {"password": "first secret"})
    stream = Stream(alone, partitions=2)
    subscription = stream.subscription()
    client = log_in(alone, "ada", "first secret", "ada", persistent=True).subscribe("mail", 1)
    for number in range(10):
        client.publish("plant/flow", b"%d" % number, retain=True)
    done = subscription.pull(4)
    subscription.acknowledge(done)
    subscription.wait_for(backlog=6)
    stream.admin.post("publish", {"topic": "mail", "payload": "kept", "qos": 1})
    before = [stream.messages(partition) for partition in range(2)]
    alone.close_clients()
    alone.stop()

    cluster.start("a")
    b, c = cluster.start("bc")
    cluster.wait_in_sync(stream.name)
    assert log_in(b, "ada", "first secret", "ada", persistent=True).message().payload == b"kept"
    wait_until(lambda: b.api.get("nodes/c"),
               lambda node: (node["replicas"], node["out_of_sync"]) == (3 + 65, 0), "the copies")
    cluster.stop("a")
    stream.admin = subscription.admin = c.api
    cluster.wait_for_partitions(stream.name, lambda each: each["leader"] in ("b", "c"), "leaders")
    assert [stream.messages(partition) for partition in range(2)] == before
    assert sorted(int(each["payload"]) for each in done + subscription.pull(6)) == list(range(10))
    assert log_in(c, "ada", "first secret").subscribe("plant/flow").message().payload == b"9"

    assert "give --etcd" in error_of(*serve_command(AUTOMATIC, cluster.folder / "a"))
    (cluster.folder / "a" / "node.json").unlink()
    assert "rules of its own" in error_of(
        *serve_command(AUTOMATIC, cluster.folder / "a", *cluster.flags("e")))
    stream.admin = Admin(launch(AUTOMATIC, data_dir=cluster.folder / "a"))
    assert [stream.messages(partition) for partition in range(2)] == before


def test_without_etcd_messages_flow_and_rules_stay(tmp_path):
    with contextlib.closing(Etcd(tmp_path / "etcd")) as etcd, \
            contextlib.closing(Cluster(etcd, tmp_path)) as cluster:
        etcd.url = f"http://127.0.0.1:{free_ports(1)[0]},{etcd.url}"  # One member is down.
        a, b = cluster.start("ab")
        stream = Stream(a, partitions=2)
        before = [(each["leader"], each["epoch"]) for each in cluster.wait_in_sync(stream.name, 2)]
        for _ in range(3):  # So that the nodes' next watches begin too far back.
            revision = etcd.call("kv/put", key="AA==")["header"]["revision"]
        etcd.call("kv/compaction", revision=revision, physical=True)
        etcd.close()
        assert "etcd cannot be reached" in b.api.put("streams/a/b", {}, expect=503)["detail"]
        reader = a.raw().subscribe("plant/flow", 1)
        assert b.raw().publish("plant/flow", b"during") == 0
        assert reader.message().payload == b"during"
        assert len(a.api.items("streams")) == 1
        etcd.start()
        b.api.put("streams/a/b", {}, expect=201)
        cluster.wait_in_sync("a/b", 2)
        assert list(zip(stream.status("leader"), stream.status("epoch"))) == before


def test_a_client_of_a_node_that_does_not_answer_is_not_called_unknown(tmp_path):
    with contextlib.closing(Etcd(tmp_path / "etcd")) as etcd, \
            contextlib.closing(Cluster(etcd, tmp_path)) as cluster:
        a, _ = cluster.start("ab")
        cluster.wait_until_replicated()
        wait_until(lambda: [each["leads"] for each in a.api.items("nodes")],
                   lambda leads: sorted(leads) == [32, 33], "the leaders to be shared out")
        clients = [f"client{number}" for number in range(16)]
        for client in clients:
            a.raw(client, persistent=True).close()
        led_by = {a.api.get(f"clients/{client}")["node"]: client for client in clients}
        near, far = led_by["a"], led_by["b"]
        a.api.get("clients/nobody", expect=404)
        etcd.close()  # So that b still counts as live.
        cluster.kill("b")
        assert 'cannot reach node "b"' in a.api.get(f"clients/{far}", expect=503)["detail"]
        a.api.delete(f"clients/{far}?purge=true", expect=503)
        assert a.api.get(f"clients/{near}")["has_session"]


def test_a_session_is_never_called_unknown_while_its_partition_changes_leader(cluster):
    a, = cluster.start("a")
    clients = [f"client{number}" for number in range(32)]
    for client in clients:
        a.raw(client, persistent=True).close()
    cluster.launch("b")

    def leads_after_a_look_at_each():
        assert all(a.api.get(f"clients/{client}")["has_session"] for client in clients)
        return sorted(each["leads"] for each in a.api.items("nodes"))

    wait_until(leads_after_a_look_at_each, [32, 33].__eq__, "the leaders to be shared out")


def test_rules_beyond_etcds_limits_reach_a_node_that_is_behind_a_snapshot(cluster):
    a, b = cluster.start("ab")
    a.api.put("users/gone", {"password": "first secret"})
    cluster.stop("b")
    users = {f"device-{number:05}-{'x' * 1000}": {} for number in range(2000)}
    a.api.put("config", json.dumps({"version": 1, "users": users}).encode())
    for number in range(1000):
        a.api.put("namespaces/busy", b'{"max_streams": %d}' % (number + 1))
    first = base64.b64encode(f"{cluster.prefix}rules/change/{1:020}".encode()).decode()
    wait_until(lambda: cluster.etcd.call("kv/range", key=first), lambda found: "kvs" not in found,
               "a snapshot to replace the first changes")
    a.api.put("users/last", {"password": "first secret"})
    for node in cluster.start("bc"):
        assert node.metric("users") == len(users) + 1
        assert node.api.get("namespaces/busy")["max_streams"] == 1000
        log_in(node, "last", "first secret")


def test_changes_that_race_on_several_nodes_all_count(cluster):
    nodes = cluster.start("abc")
    programs = [node.spawn(*cli(node, "stream", "set", f"race/{node.name}{number}"))
                for number in range(4) for node in nodes]
    assert [program.exit_code() for program in programs] == [0] * 12
    for node in nodes:
        assert len(node.api.items("streams")) == 12
        assert node.api.get("config") == nodes[0].api.get("config")


def test_a_cluster_runs_on_each_back_end(cluster, backend):
    a, = cluster.start("a", backend=backend, shards=2)
    b, = cluster.start("b")
    stream = Stream(a, partitions=2)
    for sender, receiver in (a, b), (b, a):
        reader = receiver.raw().subscribe("plant/flow", 1)
        assert sender.raw().publish("plant/flow", b"x" * 200_000) == 0
        assert len(reader.message().payload) == 200_000
    assert sum(stream.status("next_offset")) == 2


def test_a_link_serves_every_node_and_outlasts_the_one_that_runs_it(cluster, launch):
    cluster.start("a")
    b, c = cluster.start("bc")
    far = Site(launch)
    c.api.put("links/far", {"url": far.url, "export": {"allow": ["out/>"]},
                            "import": {"allow": ["in/>"]}})
    here, there = c.paho().subscribe("in/#", 1), far.broker.paho().subscribe("out/#", 1)
    for host in "ab":
        far.wait_for_filters("in/+/#")
        wait_until(lambda: c.api.request("GET", "links/far")["status"],
                   lambda status: status["state"] == "up" and status["wanted"], "the link")
        for sender, topic, reader in (far.broker, "in/x", here), (c, "out/x", there):
            writer = sender.raw()
            wait_until(lambda: writer.publish(topic, host.encode()) or reader.messages_so_far(),
                       lambda got: host.encode() in [each.payload for each in got], topic)
        if host == "a":
            cluster.stop("a")
            wait_until(lambda: c.api.get("nodes/a")["runs_links"], False.__eq__, "another host")


@pytest.mark.parametrize("flags, cause", [
    (["--node", "a"], "need --etcd"),
    (["--etcd", "localhost:2379"], "http://HOST:PORT"),
    (["--etcd", "http://127.0.0.1:1"], "--node"),
    (["--etcd", "http://127.0.0.1:1", "--node", "a/b"], "a node's name"),
    (["--etcd", "http://127.0.0.1:1", "--node", "a"], "--advertise"),
    (["--etcd", "http://127.0.0.1:1", "--node", "a", "--advertise", "127.0.0.1:0"], "must prove"),
])
def test_settings_that_do_not_go_together_are_refused(tmp_path, flags, cause):
    assert cause in error_of(*serve_command(AUTOMATIC, tmp_path, *flags))


def test_a_mistake_in_the_files_settings_names_its_line(tmp_path):
    (tmp_path / "node.toml").write_text('[cluster]\netcd = ["http://127.0.0.1:1"]\n')
    assert error_of(SWITCHYARD, "check", tmp_path / "node.toml").endswith(
        "node.toml:2: [cluster], or its flags: --etcd needs --node NAME")


def test_the_demo_shows_a_stream_outlast_a_node(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    result = run(ROOT / "scripts" / "cluster-demo", "--once", SWITCHYARD)
    assert result.returncode == 0, result.stderr
    lines = [line.split() for line in result.stdout.decode().splitlines()]
    assert [words[-2] for words in lines if "ship/nl42/berth" in words] == ["7", "8"]
    assert ["a", "down"] in [words[:2] for words in lines]
    assert not list(tmp_path.iterdir())
