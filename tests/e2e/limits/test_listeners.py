"""The limits of docs/listeners.md."""

import contextlib
import ssl
import struct

import pytest

from harness import wire
from harness.certificates import Certificates
from harness.layers import UPGRADE, LayeredClient, write_config
from harness.programs import output_of
from limits.cap import GIB, KIB, MIB
from limits.trial import bystander, listed, publish, text


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def behind(capped, tmp_path):
    """Starts a broker whose second listener has these keys."""
    return lambda **keys: capped(config=write_config(tmp_path / "b.toml", "127.0.0.1", {}, keys))


def dial(broker, **layers):
    return broker.own(LayeredClient(broker.host, broker.ports[1], **layers))


def proxy_line(size):
    return text(size - 2, "PROXY UNKNOWN ").encode() + b"\r\n"


def proxy_block(size):
    addresses = bytes([192, 0, 2, 7, 192, 0, 2, 1, 0, 7, 0, 7])
    return (b"\r\n\r\n\0\r\nQUIT\n\x21\x11" + wire.u16(size - 16) + addresses
            + struct.pack("!BH", 4, size - 31) + bytes(size - 31))


@pytest.mark.parametrize("header_of, most", [(proxy_line, 107), (proxy_block, 4 * KIB)])
def test_a_proxy_header(behind, header_of, most):
    broker = behind(proxy_from=["127.0.0.1"])
    with bystander(broker):
        assert dial(broker, proxy=header_of(most)).connect() == 0
        dial(broker, proxy=header_of(most + 1))
        broker.wait_for_metric("layer_refusals_total", 1, reason="proxy_header_malformed")
        broker.log.wait_for("PROXY", "107 bytes" if most == 107 else "4 KiB")


def test_a_websocket_request(behind):
    broker = behind(protocol="websocket")
    with bystander(broker):
        for size, status in (16 * KIB, b"101"), (16 * KIB + 1, b"431"):
            cookie = text(size - len(UPGRADE) - 2, "Cookie: ").encode()
            client = dial(broker, proxy=UPGRADE[:-2] + cookie + b"\r\n\r\n")
            client.finish_sending()
            assert client.rest().split()[1] == status


@pytest.mark.parametrize("is_secure, websocket", [(True, False), (False, True), (True, True)])
def test_the_largest_packet_in_one_frame(behind, certificates, is_secure, websocket):
    broker = behind(protocol="websocket" if websocket else "mqtt",
                    **({"tls": certificates.table()} if is_secure else {}))
    client = dial(broker, websocket=websocket, tls=is_secure and certificates.context())
    payload = bytes(range(256)) * (MIB // 16)
    with bystander(broker):
        assert client.connect() == 0
        publish(broker.raw(), "large", payload[15:], retain=True)
        assert client.subscribe("large").message().payload == payload[15:]
        client.send(wire.publish("large", payload[13:]))
        assert client.message().payload == payload[13:]
        client.send(wire.publish("large", payload[12:])[:5])
        assert client.disconnection()[0] == 0x95


def issue(certificates, name, subject, *flags):
    settings = certificates.folder / "long.conf"
    # OpenSSL otherwise holds a common name to 64 characters.
    settings.write_text("openssl_conf=init\n[init]\nstbl_section=sizes\n[sizes]\nCN=max:1000\n"
                        "[req]\ndistinguished_name=none\n[none]\n")
    output_of("openssl", "req", "-config", settings, "-x509", "-newkey", "ec", "-pkeyopt",
              "ec_paramgen_curve:P-256", "-nodes", "-subj", subject, "-utf8",
              "-out", certificates.pem(name), "-keyout", certificates.key(name),
              "-CA", certificates.ca, "-CAkey", certificates.key("ca"), *flags)
    return certificates.context(name)


def is_admitted(broker, context):
    try:
        return dial(broker, tls=context).connect() == 0
    except (ssl.SSLError, ConnectionError, AssertionError):
        return False


def test_a_common_name(behind, certificates):
    broker = behind(tls=certificates.table(client_ca=certificates.ca,
                                           username_from_certificate=True))
    with bystander(broker):
        assert is_admitted(broker, issue(certificates, "most", "/CN=" + text(256)))
        assert text(256) in [each["username"] for each in listed(broker, "clients")]
        assert not is_admitted(broker, issue(certificates, "over", "/CN=" + text(257)))
        broker.wait_for_metric("layer_refusals_total", 1, reason="certificate_without_name")


def test_a_chain_of_certificates(behind, certificates):
    broker = behind(tls=certificates.table(client_ca=certificates.ca, require_certificate=True))
    with bystander(broker):
        for size, admits in (63 * KIB - 200, True), (64 * KIB, False):
            comment = f"nsComment={text(size)}"
            context = issue(certificates, "large", "/CN=large", "-addext", comment)
            assert is_admitted(broker, context) == admits
        broker.wait_for_metric("layer_refusals_total", 1, reason="tls_handshake_failed")


def client_hello(certificates, padding):
    context, sent = certificates.context(), ssl.MemoryBIO()
    if padding:
        context.set_alpn_protocols([text(255)] * (padding // 256) + ["mqtt"])
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname="127.0.0.1").do_handshake()
    return sent.read()


def is_answered(client):
    try:
        return not client.at_end()
    except ConnectionResetError:
        return False


@pytest.mark.parametrize("padding", [0, 6 * KIB], ids=["count", "bytes"])
@pytest.mark.parametrize("is_past", [False, True], ids=["most", "past"])
def test_handshakes_that_wait(capped, tmp_path, certificates, padding, is_past):
    """The line is served while it fills, so it takes more than one extra to overflow it."""
    broker = capped("--connect-timeout", "10m", shards=1, cap=2 * GIB, config=write_config(
        tmp_path / "b.toml", "127.0.0.1", {}, {"tls": certificates.table()}))
    hello = client_hello(certificates, padding)
    most = min(4096, 16 * MIB // len(hello))
    count = most + is_past * most // 2
    with bystander(broker):
        clients = []
        while len(clients) < count:
            clients += [dial(broker, patience=300) for _ in range(min(1000, count - len(clients)))]
            broker.wait_for_metric("connections_accepted_total", len(clients) + 1)
        with broker.paused():
            for client in clients:
                client.send(hello)
        answered = sum(map(is_answered, clients))
        refused = broker.metric("layer_refusals_total", reason="handshake_line_full")
        assert answered >= most and answered + refused == count and (refused > 0) == is_past
