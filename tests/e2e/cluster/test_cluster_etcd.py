"""What a cluster stores in a real etcd, and how it names what is wrong with one."""
import contextlib
import json
import re
import select
import socket
import socketserver
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.admin import Admin
from harness.certificates import Certificates
from harness.cluster import Cluster, Etcd, encoded, free_ports
from harness.programs import SWITCHYARD, output_of
from harness.waiting import wait_until

COMPACTING = ["--auto-compaction-retention", "1h"]


@pytest.fixture
def own_cluster(tmp_path):
    """Makes a cluster on an etcd of its own."""
    with contextlib.ExitStack() as stack:
        def make(*flags, **options):
            etcd = stack.enter_context(
                contextlib.closing(Etcd(tmp_path / "etcd", flags=flags, **options)))
            return stack.enter_context(contextlib.closing(Cluster(etcd, tmp_path)))

        yield make


def large_rules():
    users = {f"device-{number:05}-{'x' * 1000}": {} for number in range(2000)}
    return json.dumps({"version": 1, "users": users}).encode()


def bytes_put(etcd):
    with urllib.request.urlopen(f"{etcd.url}/metrics") as page:
        return float(re.search(rb"\netcd_\w*mvcc_total_put_size_in_bytes (.*)", page.read())[1])


def head_of(cluster):
    return json.loads(cluster.value_of("state/head"))


def write_empty_changes(cluster, count):
    """As version 1 of the keys has them. A snapshot is due at a thousand."""
    change = {"at": 0, "actor": "", "action": "", "subject": "", "detail": "", "writes": []}
    puts = [{"request_put": {"key": encoded(f"{cluster.prefix}rules/change/{number + 1:020}"),
                             "value": encoded(json.dumps(change))}} for number in range(count)]
    for first in range(0, count, 100):
        cluster.etcd.call("kv/txn", success=puts[first:first + 100])
    cluster.put("state/head", json.dumps(
        {"number": count, "snapshot": 0, "snapshot_blob": "", "founder": "", "founded_ids": 0}))


@contextlib.contextmanager
def changing_all_the_while(node):
    """Gives the list of the namespaces that have been made. Each change has its own client, since
    one client alone would wait for the other nodes between its changes."""
    stop, made = threading.Event(), []

    def change(name):
        Admin(node).put(f"namespaces/{name}", {})
        made.append(name)

    def keep_changing():
        with ThreadPoolExecutor(16) as clients:
            calls = []
            while not stop.wait(0.1):
                calls.append(clients.submit(change, f"busy{len(calls)}"))
            return [call.result() for call in calls]

    with ThreadPoolExecutor(1) as runner:
        running = runner.submit(keep_changing)
        try:
            yield made
        finally:
            stop.set()
        running.result()


@contextlib.contextmanager
def recording_proxy(etcd):
    """Nodes reach etcd through it. Gives a list of what has been sent on each connection."""
    connections = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            connections.append(sent := bytearray())
            with socket.create_connection(etcd.address.split(":")) as upstream, \
                    contextlib.suppress(ConnectionError):
                other = {self.request: upstream, upstream: self.request}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    if ready is self.request:
                        sent += data
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever).start()
        etcd.url = f"http://127.0.0.1:{server.server_address[1]}"
        try:
            yield connections
        finally:
            server.shutdown()


def test_calls_to_etcd_reuse_their_connections(own_cluster):
    cluster = own_cluster()
    with recording_proxy(cluster.etcd) as connections:
        a, = cluster.start("a")
        for number in range(50):
            a.api.put(f"namespaces/n{number}", {})
        wait_until(lambda: b"".join(connections).count(b"/v3/lease/keepalive"), (6).__le__,
                   "six renewals of the lease")
        cluster.stop("a")
    calls = [sent for sent in connections if b"/v3/watch" not in sent]
    assert b"".join(calls).count(b"/v3/kv/txn") >= 50
    assert len(calls) < 10
    assert max(sent.count(b"/v3/lease/keepalive") for sent in calls) > 1


def test_a_snapshot_is_written_once_while_another_node_keeps_changing_the_rules(own_cluster):
    cluster = own_cluster()
    write_empty_changes(cluster, 990)
    a, b = cluster.start("ab")
    rules = large_rules()
    a.api.put("config", rules)
    before = bytes_put(cluster.etcd)
    with changing_all_the_while(b) as made:
        wait_until(lambda: head_of(cluster)["snapshot"], bool, "a snapshot")
    assert bytes_put(cluster.etcd) - before < 1.5 * len(rules) + 1000 * len(made)
    c, = cluster.start("c")
    assert c.metric("users") == 2000
    assert {each["name"] for each in c.api.items("namespaces")} >= set(made)


def test_a_large_change_gets_in_and_is_written_once_among_small_ones(own_cluster):
    cluster = own_cluster()
    a, b = cluster.start("ab")
    rules = large_rules()
    with changing_all_the_while(b) as made:
        wait_until(lambda: made, bool, "the first change")
        a.api.put("config", rules)
        count = len(made)
        wait_until(lambda: len(made), count.__lt__, "further changes")
    assert b.metric("users") == 2000
    snapshots = bool(head_of(cluster)["snapshot"])
    assert bytes_put(cluster.etcd) < (1.5 + snapshots) * len(rules) + 1000 * len(made)
    assert cluster.value_of("rules/lock") is None


def test_the_lock_of_a_node_that_died_holds_changes_only_until_it_expires(cluster):
    a, = cluster.start("a")
    lease = cluster.etcd.call("lease/grant", TTL=2)["ID"]
    cluster.etcd.call("kv/put", key=encoded(cluster.prefix + "rules/lock"), value=encoded("{}"),
                      lease=lease)
    a.api.put("users/ada", {})
    assert cluster.value_of("rules/lock") is None


def advice_on_etcd(folder, urls, **keys):
    """The doctor's facts, each with its advice."""
    keys |= {"etcd": urls, "node": "a", "advertise": "127.0.0.1:1", "secret_file": "secret"}
    (folder / "doctor.toml").write_text("[cluster]\n" + "".join(
        f"{key} = {json.dumps(value, default=str)}\n" for key, value in keys.items()))
    report = json.loads(output_of(SWITCHYARD, "doctor", "--json", "--data-dir", folder,
                                  "--config", folder / "doctor.toml"))
    return "\n".join(f"{each['fact']}: {each['advice']}" for each in report["findings"]
                     if each["subject"] == "etcd")


def wait_for_health(node, status, has=(), lacks=()):
    def health():
        response = node.get("/healthz")
        assert response.status == 200 and "127.0.0.1" not in response.text
        body = json.loads(response.text)
        return body["status"], {each["cause"] for each in body.get("etcd", [])}

    return wait_until(health, lambda found: found[0] == status and found[1] >= set(has)
                      and found[1].isdisjoint(lacks), f"/healthz to have {has}")[1]


def test_no_compaction_and_an_old_version_are_named_and_fail_nothing(own_cluster, tmp_path):
    cluster = own_cluster()
    a, = cluster.start("a")
    version = cluster.etcd.call("maintenance/status")["version"]
    numbers = tuple(map(int, version.split(".")))
    is_old = numbers < (3, 4, 31) or (3, 5) <= numbers < (3, 5, 13)
    assert ("old_version" in wait_for_health(a, "ok", ["no_compaction"])) == is_old
    a.log.wait_for("no compaction", "--auto-compaction-retention")
    advice = advice_on_etcd(tmp_path, [cluster.etcd.url, f"http://127.0.0.1:{free_ports(1)[0]}"])
    assert "no compaction" in advice and "a member of etcd cannot be reached" in advice
    assert (f"version {version}" in advice) == is_old

    cluster.etcd.call("kv/compaction", revision=2)
    advice = advice_on_etcd(tmp_path, [cluster.etcd.url])
    assert len(advice.splitlines()) == 1 and ("older than" if is_old else "no trouble") in advice


def test_a_full_etcd_is_named_until_room_is_made(own_cluster, tmp_path):
    cluster = own_cluster("--quota-backend-bytes", 1_500_000, *COMPACTING)
    etcd = cluster.etcd
    a, = cluster.start("a")
    wait_until(lambda: etcd.call("kv/put", key=encoded("filler"), value=encoded("x" * 500_000)),
               lambda answer: "error" in answer, "etcd to fill up")
    assert "NOSPACE" in a.api.put("users/ada", {}, expect=503)["detail"]
    wait_for_health(a, "degraded", ["no_space"], ["no_compaction"])
    assert "NOSPACE" in advice_on_etcd(tmp_path, [etcd.url])
    cluster.launch("b").log.wait_for("waiting to join", "NOSPACE")
    cluster.kill("b")

    revision = etcd.call("kv/deleterange", key=encoded("filler"))["header"]["revision"]
    cluster.etcd.call("kv/compaction", revision=revision, physical=True)
    etcd.call("maintenance/defragment")
    for alarm in etcd.call("maintenance/alarm")["alarms"]:
        etcd.call("maintenance/alarm", action="DEACTIVATE", **alarm)
    wait_for_health(a, "ok", lacks=["no_space"])
    a.api.put("users/grace", {})


def test_a_gateway_that_is_off_is_named(own_cluster, tmp_path):
    cluster = own_cluster()
    a, = cluster.start("a")
    cluster.etcd.close()
    wait_for_health(a, "degraded", ["unreachable"])
    cluster.etcd.start("--enable-grpc-gateway=false")
    wait_for_health(a, "degraded", ["gateway_off"])
    assert "gateway is off" in a.api.put("users/ada", {}, expect=503)["detail"]
    assert "--enable-grpc-gateway" in advice_on_etcd(tmp_path, [cluster.etcd.url])
    cluster.launch("b").log.wait_for("waiting to join", "gateway is off")
    cluster.kill("b")


def test_a_server_certificate_without_client_auth_is_named(own_cluster, tmp_path):
    def shown(name):
        return "--cert-file", pki.pem(name), "--key-file", pki.key(name)

    pki = Certificates(tmp_path)
    pki.issue("narrow", "/CN=etcd", "subjectAltName=IP:127.0.0.1", "extendedKeyUsage=serverAuth")
    cluster = own_cluster(*shown("server"), "--client-cert-auth", "--trusted-ca-file", pki.ca,
                          scheme="https")
    keys = {"etcd_ca": pki.ca, "etcd_certificate": pki.pem("alice"), "etcd_key": pki.key("alice")}
    flags = [word for key, path in keys.items() for word in ("--" + key.replace("_", "-"), path)]
    a, = cluster.start("a", *flags)
    assert "clientAuth" not in advice_on_etcd(tmp_path, [cluster.etcd.url], **keys)
    cluster.etcd.close()
    cluster.etcd.start(*shown("narrow"))
    wait_for_health(a, "degraded", ["no_client_auth"])
    assert "lacks clientAuth" in a.api.put("users/ada", {}, expect=503)["detail"]
    assert "lacks clientAuth" in advice_on_etcd(tmp_path, [cluster.etcd.url], **keys)
    cluster.launch("b", *flags).log.wait_for("waiting to join", "lacks clientAuth")
    cluster.kill("b")
