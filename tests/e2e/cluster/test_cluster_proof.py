"""Nodes prove themselves to each other, and to etcd. One that cannot gets nothing."""
import contextlib
import json
import socket
import ssl
import struct

import pytest

from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.certificates import Certificates
from harness.cluster import Cluster, Etcd
from harness.programs import error_of
from harness.waiting import DEADLINE_SECONDS


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    made = Certificates(tmp_path_factory.mktemp("certificates"))
    made.issue("a", "/CN=a")
    made.issue("b", "/CN=host.example.org", "subjectAltName=DNS:host.example.org,DNS:b")
    made.issue("wildcard", "/CN=*", "subjectAltName=DNS:*,DNS:*.example.org")
    made.issue_self_signed("z", "/CN=z")
    return made


def by_certificate(certificates, name):
    return ["--cluster-certificate", certificates.pem(name), "--cluster-key",
            certificates.key(name), "--cluster-ca", certificates.ca]


def start_with_certificates(cluster, certificates):
    return [cluster.start(name, proof=by_certificate(certificates, name))[0] for name in "ab"]


def address_of(node):
    host, _, port = node.api.get(f"nodes/{node.name}")["address"].rpartition(":")
    return host, int(port)


def answer_to(node, context, **hello):
    text = json.dumps({"protocol": 2, "cluster": "", "from": 2, "to": 1} | hello).encode()
    with contextlib.suppress(ssl.SSLError, ConnectionError), contextlib.ExitStack() as stack:
        line = stack.enter_context(socket.create_connection(address_of(node), DEADLINE_SECONDS))
        if context:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            line = stack.enter_context(context.wrap_socket(line))
        line.sendall(struct.pack("<I", len(text)) + text)
        return line.recv(1000)
    return b""


@pytest.mark.parametrize("kind", ["secret", "certificate"])
def test_a_node_with_the_wrong_proof_gets_nothing(cluster, certificates, tmp_path, kind):
    if kind == "secret":
        (tmp_path / "other").write_text("x" * 64)
        wrong = ["--cluster-secret-file", tmp_path / "other"]
        a, b = cluster.start("ab")
    else:
        wrong = by_certificate(certificates, "z")
        a, b = start_with_certificates(cluster, certificates)
    a.api.put("users/ada", {"password": "first secret"})
    assert a.raw(username="ada", password="first secret").publish("kept", b"x", retain=True) == 0

    cause = error_of(*serve_command(AUTOMATIC, tmp_path / "z", *cluster.flags("z", wrong)))
    assert "cannot join the cluster" in cause and "secret or certificate" in cause
    assert [node["name"] for node in a.api.items("nodes")] == ["a", "b"]
    assert all(b"ada" not in path.read_bytes() for path in (tmp_path / "z").glob("control.db*"))
    assert b.raw(username="ada", password="first secret").subscribe("#").message().topic == "kept"


@pytest.mark.parametrize("kind", ["secret", "certificate"])
def test_the_nodes_port_answers_nobody_without_proof(cluster, certificates, kind):
    if kind == "certificate":
        cluster.proof = by_certificate(certificates, "a")
    a, = cluster.start("a")
    for context in None, certificates.context(), certificates.context("stranger"):
        assert answer_to(a, context) == b""
    a.wait_for_metric("cluster_connections_refused_total", 3)
    answer = answer_to(a, certificates.context("alice"))
    assert (b"different clusters" in answer) == (kind != "secret")


@pytest.mark.parametrize("node, certificate", [("b", "a"), ("x.example.org", "wildcard")])
def test_a_node_does_not_start_with_a_certificate_for_another_name(
        cluster, certificates, node, certificate):
    flags = cluster.flags(node, by_certificate(certificates, certificate))
    assert "does not name this node" in error_of(
        *serve_command(AUTOMATIC, cluster.folder / node, *flags))


def test_a_caller_is_only_the_node_that_its_certificate_names(cluster, certificates):
    a, _ = start_with_certificates(cluster, certificates)
    known = {"cluster": json.loads(cluster.value_of("cluster"))["id"], "incarnation": 1}
    for shard in None, 0:
        for name in "alice", "a", "wildcard":
            answer = answer_to(a, certificates.context(name), **known, shard=shard)
            assert b'does not name the node \\"b\\"' in answer
    assert b"no node number 9" in answer_to(a, certificates.context("b"), **known, **{"from": 9})
    assert b"incarnation" in answer_to(a, certificates.context("b"), **known)


def test_a_node_tells_nothing_to_another_certificate_at_a_peers_address(cluster, certificates):
    a, b = start_with_certificates(cluster, certificates)
    address = address_of(b)
    cluster.stop("b")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.pem("alice"), certificates.key("alice"))
    context.num_tickets = 0
    with socket.create_server(address) as impostor:
        impostor.settimeout(DEADLINE_SECONDS)
        cluster.put("state/live/2", "{}")
        with context.wrap_socket(impostor.accept()[0], server_side=True) as line:
            assert line.recv(1000) == b""
        a.log.wait_for('cannot reach node "b"', "does not name it")


def test_a_short_secret_is_refused(cluster):
    cluster.secret.write_text("hunter2\n")
    assert "shorter than 32" in error_of(
        *serve_command(AUTOMATIC, cluster.folder / "a", *cluster.flags("a")))


def test_etcd_may_ask_for_a_certificate(certificates, tmp_path):
    flags = ["--cert-file", certificates.pem("server"), "--key-file", certificates.key("server"),
             "--client-cert-auth", "--trusted-ca-file", certificates.ca]
    with contextlib.closing(Etcd(tmp_path / "etcd", flags=flags, scheme="https")) as etcd, \
            contextlib.closing(Cluster(etcd, tmp_path)) as cluster:
        cluster.launch("z").log.wait_for("its certificate is not trusted")
        cluster.kill("z")
        a, b = cluster.start("ab", "--etcd-ca", certificates.ca, "--etcd-certificate",
                             certificates.pem("alice"), "--etcd-key", certificates.key("alice"))
        a.api.put("streams/a/b", {})
        assert Admin(b).get("streams/a/b")["replicas"] == 2
