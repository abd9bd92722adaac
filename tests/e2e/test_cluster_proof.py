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
    return Certificates(tmp_path_factory.mktemp("certificates"))


def by_certificate(certificates, name):
    return ["--cluster-certificate", certificates.pem(name), "--cluster-key",
            certificates.key(name), "--cluster-ca", certificates.ca]


@pytest.mark.parametrize("kind", ["secret", "certificate"])
def test_a_node_with_the_wrong_proof_gets_nothing(cluster, certificates, tmp_path, kind):
    if kind == "secret":
        (tmp_path / "other").write_text("x" * 64)
        wrong = ["--cluster-secret-file", tmp_path / "other"]
    else:
        cluster.proof = by_certificate(certificates, "server")
        wrong = by_certificate(certificates, "stranger")
    a, b = cluster.start("ab")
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
        cluster.proof = by_certificate(certificates, "server")
    a, = cluster.start("a")
    host, _, port = a.api.get("nodes/a")["address"].rpartition(":")
    hello = json.dumps({"protocol": 1, "cluster": "", "from": 2, "to": 1}).encode()

    def answer_to(context):
        with contextlib.suppress(ssl.SSLError, ConnectionError), contextlib.ExitStack() as stack:
            line = stack.enter_context(socket.create_connection((host, port), DEADLINE_SECONDS))
            if context:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
                line = stack.enter_context(context.wrap_socket(line))
            line.sendall(struct.pack("<I", len(hello)) + hello)
            return line.recv(1000)
        return b""

    for context in None, certificates.context(), certificates.context("stranger"):
        assert answer_to(context) == b""
    a.wait_for_metric("cluster_connections_refused_total", 3)
    assert (b"different clusters" in answer_to(certificates.context("alice"))) == (kind != "secret")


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
