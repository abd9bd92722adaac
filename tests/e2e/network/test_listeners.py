"""TLS, WebSocket and PROXY listeners, and the configuration that describes them.

A broker here has many listeners, and a test goes through them all, since starting one takes longer
than using it.
"""

import contextlib
import random
import select
import shutil
import socket
import ssl
import threading
from types import SimpleNamespace

import pytest

from harness import layers, wire
from harness.admin import Admin
from harness.backends import AUTOMATIC
from harness.certificates import Certificates
from harness.layers import PROXY_LINE, UPGRADE, LayeredClient, frame, write_config
from harness.network import CLIENT_HOST
from harness.programs import SWITCHYARD, error_of, output_of, run
from harness.waiting import DEADLINE_SECONDS, wait_until

WEBSOCKET = {"protocol": "websocket"}
PROXIED = {"proxy_from": ["127.0.0.0/8", CLIENT_HOST]}

MQTT_JS = """
const [url, ca] = process.argv.slice(1);
const client = require("/usr/share/nodejs/mqtt").connect(
    url, {ca: require("fs").readFileSync(ca), reconnectPeriod: 0});
const sent = Buffer.alloc(200000, url);
client.subscribe("js", {qos: 1}, () => client.publish("js", sent, {qos: 1}));
client.on("message", (_, got) => client.end(false, () => console.log(got.equals(sent))));
"""


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def serve(launch, tmp_path):
    def serve_listeners(backend, *listeners, shards=2, **keys):
        config = write_config(tmp_path / "switchyard.toml", backend.host, *listeners, **keys)
        broker = launch(backend, config=config, shards=shards)
        broker.config = config
        return broker

    return serve_listeners


def opened(broker, index, **options):
    return broker.own(LayeredClient(broker.host, broker.ports[index], **options))


def admitted(broker, index, client_id="", **options):
    client = opened(broker, index, **options)
    assert client.connect(client_id) == 0
    return client


def joined(path, *parts):
    path.write_text("".join(part.read_text() for part in parts))
    return path


def every_kind(pki):
    """Each listener's keys, and the options of its clients."""
    tls, secure, proxy = {"tls": pki.table()}, {"tls": pki.context()}, {"proxy": PROXY_LINE}
    return [SimpleNamespace(keys=keys, options=options) for keys, options in (
        ({}, {}),
        (PROXIED, proxy),
        (tls, secure),
        (tls, {"tls": pki.context(version=ssl.TLSVersion.TLSv1_2)}),
        (WEBSOCKET, {"websocket": True}),
        (PROXIED | tls | WEBSOCKET, proxy | secure | {"websocket": True}))]


def test_every_layer_carries_large_messages_to_a_slow_reader_and_says_goodbye(
        serve, backend, shards, pki):
    kinds = every_kind(pki)
    broker = serve(backend, *(kind.keys for kind in kinds), shards=shards)
    readers = [admitted(broker, index, f"reader{index}", small_window=True, **kind.options)
               .subscribe("big") for index, kind in enumerate(kinds)]
    noise = random.Random(1)
    payloads = [noise.randbytes(size) for _ in kinds for size in (1, 70_000, 1_000_000)]
    for index, kind in enumerate(kinds):
        writer = opened(broker, index, **kind.options)
        # What lies behind CONNECT must follow the connection to its home shard.
        writer.send(wire.connect(f"writer{index}"),
                    *(wire.publish("big", each) for each in payloads[3 * index:3 * index + 3]),
                    wire.publish("done", qos=1))
        assert writer.expect(wire.CONNACK)[1] == 0
        writer.puback()
    for reader in readers:
        assert sorted(reader.payloads(len(payloads))) == sorted(payloads)
    broker.assert_crossed_shards()

    broker.terminate()
    for reader in readers:
        assert reader.disconnection()[0] == wire.SERVER_SHUTTING_DOWN
    assert readers[-1].controls() == [(layers.CLOSE, wire.u16(1000))]


def mosquitto_pub(broker, index, pki, name, payload):
    identity = ["--cert", pki.pem(name), "--key", pki.key(name)] if name else []
    return run("mosquitto_pub", "-h", broker.host, "-p", broker.ports[index], "--cafile", pki.ca,
               *identity, "-q", 1, "-r", "-t", "t", "-m", payload)


def test_mosquitto_over_tls_with_and_without_certificates(serve, backend, pki):
    trusting = pki.table(client_ca=pki.ca, revocation_list=pki.revocations)
    naming = trusting | {"username_from_certificate": True}
    broker = serve(backend, {"tls": trusting}, {"tls": trusting | {"require_certificate": True}},
                   {"tls": naming, "allow_anonymous": False})
    listener = admitted(broker, 0, tls=pki.context()).subscribe("t")
    for index, name, cause in ((1, None, "certificate_missing"),
                               (0, "revoked", "certificate_revoked"),
                               (2, "nameless", "certificate_without_name")):
        assert mosquitto_pub(broker, index, pki, name, cause).returncode != 0
        broker.log.wait_for("refused a connection from", cause)
        assert broker.metric("layer_refusals_total", reason=cause) == 1
    assert opened(broker, 2, tls=pki.context()).connect() == wire.NOT_AUTHORIZED
    for index, name in ((0, None), (0, "nameless"), (1, "alice"), (2, "alice")):
        assert mosquitto_pub(broker, index, pki, name, f"from {name}").returncode == 0
        assert listener.message().payload == f"from {name}".encode()
    assert output_of("mosquitto_sub", "-h", broker.host, "-p", broker.port, "--cafile", pki.ca,
                     "-t", "t", "-C", 1) == b"from alice\n"


def test_tls_refuses_strangers_old_versions_and_plain_mqtt(serve, pki):
    broker = serve(AUTOMATIC, {"tls": pki.table(client_ca=pki.ca, min_version="1.3")})
    with pytest.raises(ssl.SSLError, match="UNKNOWN_CA"):
        admitted(broker, 0, tls=pki.context("stranger"))
    broker.log.wait_for("certificate_untrusted")
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        opened(broker, 0, tls=pki.context(version=ssl.TLSVersion.TLSv1_2))
    opened(broker, 0).send(wire.connect("plain"))
    broker.log.wait_for("tls_handshake_failed", "does not speak TLS")


def test_an_issuer_needs_a_revocation_list_and_may_itself_be_revoked(serve, pki, tmp_path):
    authorities = joined(tmp_path / "authorities", pki.ca, pki.pem("branch"))
    lists = (pki.branch_list, pki.empty_list,
             joined(tmp_path / "both", pki.branch_list, pki.revocations))
    broker = serve(AUTOMATIC, *({"tls": pki.table(client_ca=authorities, revocation_list=each)}
                                for each in lists))
    admitted(broker, 0, tls=pki.context("twig"))
    for index, cause in ((1, "unable to get certificate CRL"), (2, "certificate_revoked")):
        assert mosquitto_pub(broker, index, pki, "twig", "").returncode != 0
        broker.log.wait_for(cause)


def test_mqtt_js_over_ws_and_wss(serve, backend, pki):
    broker = serve(backend, WEBSOCKET, WEBSOCKET | {"tls": pki.table()})
    for scheme, port in zip(("ws", "wss"), broker.ports):
        assert output_of("env", "NODE_PATH=/usr/share/nodejs", "node", "-e", MQTT_JS,
                         f"{scheme}://{broker.host}:{port}/mqtt", pki.ca) == b"true\n"


def test_websocket_frames_need_not_line_up_with_packets(serve, backend):
    broker = serve(backend, WEBSOCKET)
    for client_id in "abcd":
        client = opened(broker, 0, websocket=True)
        stream = (wire.connect(client_id) + wire.subscribe(client_id) +
                  wire.publish(client_id, b"one") + wire.publish(client_id, b"two"))
        client.send_frames(frame(stream[:1]), frame(b""), frame(stream[1:5], final=False),
                           frame(b"hello", layers.PING), frame(stream[5:-2], layers.CONTINUATION))
        client.expect(wire.CONNACK)
        client.expect(wire.SUBACK)
        assert client.message().payload == b"one"
        client.send_frames(frame(stream[-2:]))
        assert client.message().payload == b"two"
        client.send_frames(frame(wire.u16(1001), layers.CLOSE))
        assert client.at_end()
        assert client.controls() == [(layers.PONG, b"hello"), (layers.CLOSE, wire.u16(1000))]

    client = admitted(broker, 0, websocket=True)
    client.send_frames(frame(b"words", layers.TEXT))
    assert client.at_end() and client.controls() == [(layers.CLOSE, wire.u16(1003))]
    for request, status in ((b"GET / HTTP/1.1\r\nHost: broker\r\n\r\n", b"426"),
                            (UPGRADE.replace(b"l: mqtt", b"l: chat"), b"400"),
                            (b"GET /" + b"a" * 100_000, b"431")):
        client = opened(broker, 0)
        client.send(request)
        assert client.rest().startswith(b"HTTP/1.1 " + status)


def test_haproxy_gives_the_real_client_and_an_unlisted_proxy_is_refused(
        serve, backend, pki, tmp_path):
    broker = serve(backend, PROXIED, PROXIED | {"tls": pki.table()}, {"proxy_from": ["192.0.2.1"]})
    fronts = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    ports = [front.getsockname()[1] for front in fronts]
    for front in fronts:
        front.close()
    (tmp_path / "haproxy.cfg").write_text("global\n maxconn 16\n nbthread 1\n" + "".join(
        f"listen {mode}\n mode tcp\n bind 127.0.0.1:{port}\n"
        f" server broker {broker.host}:{back} {mode}\n"
        for mode, port, back in zip(("send-proxy", "send-proxy-v2"), ports, broker.ports)))
    broker.spawn("haproxy", "-db", "-f", tmp_path / "haproxy.cfg")

    def reach(port, **options):
        with contextlib.suppress(ConnectionRefusedError):
            return broker.own(LayeredClient("127.0.0.1", port, **options))

    for port, options in zip(ports, ({}, {"tls": pki.context()})):
        for name in "ab":
            client = wait_until(lambda: reach(port, **options), bool, "HAProxy")
            assert client.connect(f"{name}{port}") == 0
            client.send(wire.packet(0))
            broker.log.wait_for(f'"{name}{port}" from 127.0.0.1:{client.own_address()[1]}:')

    client = admitted(broker, 0, "six", proxy=b"PROXY TCP6 2001:db8::7 ::1 4242 1883\r\n")
    client.send(wire.packet(0))
    broker.log.wait_for('"six" from [2001:db8::7]:4242')
    opened(broker, 0).send(wire.connect("headless"))
    broker.log.wait_for("proxy_header_malformed")
    assert opened(broker, 2).at_end()
    broker.log.wait_for("proxy_not_listed")


def test_only_plain_loopback_listeners_admit_anonymous_clients_by_default(serve, pki):
    kinds = every_kind(pki)
    broker = serve(AUTOMATIC, *(kind.keys for kind in kinds), allow_anonymous=None)
    codes = [opened(broker, index, **kind.options).connect() for index, kind in enumerate(kinds)]
    assert codes == [0] + [wire.NOT_AUTHORIZED] * (len(kinds) - 1)


@contextlib.contextmanager
def echoing(client):
    """Has the client send itself messages all the while, and fails if one does not come back."""
    stop, echoes = threading.Event(), []

    def echo():
        while not stop.is_set():
            client.send(*[wire.publish("echo", b"%d" % len(echoes))] * 50)
            assert client.payloads(50) == [b"%d" % len(echoes)] * 50
            echoes.append(True)

    client.subscribe("echo")
    thread = threading.Thread(target=echo)
    thread.start()
    try:
        wait_until(lambda: len(echoes), bool, "the first echo")
        yield
        before = len(echoes)
        wait_until(lambda: len(echoes), lambda count: count > before + 1, "further echoes")
    finally:
        stop.set()
        thread.join()


def test_sighup_rotates_certificates_and_revocations_under_load(serve, backend, pki):
    def listener(name, revocations):
        return {"tls": pki.table(name, client_ca=pki.ca, revocation_list=revocations)}

    broker = serve(backend, listener("server", pki.empty_list))
    client = admitted(broker, 0, tls=pki.context("alice"))
    assert client.server_name() == "first"
    doomed = [admitted(broker, 0, name, tls=pki.context("revoked")) for name in "abcdefgh"]
    undecided = opened(broker, 0, tls=pki.context("revoked"))
    with echoing(client):
        write_config(broker.config, broker.host, listener("renewed", pki.revocations))
        assert "reloaded" in broker.reload()
        assert admitted(broker, 0, tls=pki.context("alice")).server_name() == "second"
        with pytest.raises(ssl.SSLError, match="REVOKED"):
            admitted(broker, 0, tls=pki.context("revoked"))
        for each in doomed:
            assert each.disconnection() == (wire.NOT_AUTHORIZED, "certificate revoked")
        assert undecided.connect() == wire.NOT_AUTHORIZED
    assert broker.metric("connections_closed_total", reason="access_revoked") == len(doomed)


def test_a_reload_disconnects_exactly_those_whom_it_no_longer_trusts(serve, pki, tmp_path):
    both = joined(tmp_path / "both", pki.ca, pki.pem("stranger"))
    chain = joined(tmp_path / "chain", pki.pem("twig"), pki.pem("branch"))
    with_chain = pki.context()
    with_chain.load_cert_chain(chain, pki.key("twig"))
    contexts = {"none": pki.context(), "twig": with_chain,
                **{name: pki.context(name) for name in ("alice", "stranger", "nameless")}}
    before = {"client_ca": both}
    naming = before | {"username_from_certificate": True}
    changes = [
        (before, before, set()),
        (before, {}, set()),
        (before, {"client_ca": pki.ca}, {"stranger"}),
        (before, {"client_ca": pki.pem("stranger")}, {"alice", "nameless", "twig"}),
        (before, before | {"require_certificate": True}, {"none"}),
        (before, naming, {"nameless"}),
        (naming, before, {"alice", "stranger", "twig"}),
        (before, {"client_ca": pki.ca, "revocation_list": joined(
            tmp_path / "lists", pki.branch_list, pki.revocations)}, {"stranger", "twig"}),
        (before, {"client_ca": pki.ca, "revocation_list": pki.overdue_list}, {"stranger", "twig"})]
    broker = serve(AUTOMATIC, *(WEBSOCKET | {"tls": pki.table(**old)} for old, _, _ in changes))
    clients = {(index, name): admitted(broker, index, tls=context, websocket=True)
               for index, (old, _, _) in enumerate(changes) for name, context in contexts.items()
               if (old, name) != (naming, "nameless")}
    write_config(broker.config, broker.host,
                 *(WEBSOCKET | {"tls": pki.table(**new)} for _, new, _ in changes))
    assert "reloaded" in broker.reload()
    for (index, name), client in clients.items():
        if name in changes[index][2]:
            assert client.disconnection()[0] == wire.NOT_AUTHORIZED, (index, name)
        else:
            client.ping()


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_tls_session_is_resumed_on_any_shard_but_cannot_outlast_a_revocation(serve, pki, version):
    def listener(revocations):
        return {"tls": pki.table(client_ca=pki.ca, revocation_list=revocations)}

    broker = serve(AUTOMATIC, listener(pki.empty_list), listener(pki.revocations))
    context = pki.context("revoked", version)
    session = admitted(broker, 0, tls=context).tls_socket().session
    for _ in range(8):
        resumed = admitted(broker, 0, tls=context, session=session)
        assert resumed.tls_socket().session_reused
        session = resumed.tls_socket().session
    with pytest.raises(ssl.SSLError, match="REVOKED"):
        admitted(broker, 1, tls=context, session=session)
    write_config(broker.config, broker.host, *2 * [listener(pki.revocations)])
    assert "reloaded" in broker.reload()
    assert resumed.disconnection()[0] == wire.NOT_AUTHORIZED
    with pytest.raises(ssl.SSLError, match="REVOKED"):
        admitted(broker, 0, tls=context, session=session)


def test_a_listener_takes_the_ciphers_and_groups_that_it_is_given_and_no_others(serve, pki):
    output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=rsa",
              "-out", pki.pem("rsa"), "-keyout", pki.key("rsa"))
    broker = serve(AUTOMATIC, {"tls": pki.table("rsa")}, {"tls": pki.table(
        "rsa", ciphers="AES256-GCM-SHA384, AES128-SHA", ciphers_tls13="TLS_AES_256_GCM_SHA384",
        groups="P-384")})

    def agreed(index, *flags):
        return run("openssl", "s_client", "-brief", "-connect",
                   f"{broker.host}:{broker.ports[index]}", *flags, stdin=b"").stderr

    for cipher in "AES128-SHA", "AES256-GCM-SHA384":
        assert "handshake failure" in agreed(0, "-tls1_2", "-cipher", cipher)
        assert f"Ciphersuite: {cipher}" in agreed(1, "-tls1_2", "-cipher", cipher)
    assert "X25519" in agreed(0, "-tls1_2", "-groups", "P-384:X25519")
    assert "handshake failure" in agreed(1, "-tls1_3", "-groups", "X25519")
    assert "TLS_AES_256_GCM_SHA384" in agreed(1, "-tls1_3", "-groups", "P-384")


def test_a_reload_takes_new_limits_and_a_bad_one_changes_nothing(serve, pki):
    def admits_large_packets():
        client = admitted(broker, 0, tls=pki.context())
        assert client.server_name() == "first"
        client.send(wire.publish("t", bytes(2000), qos=1))
        return client.next_type() == wire.PUBACK

    broker = serve(AUTOMATIC, {"tls": pki.table()})
    small, renewed = {"limits": {"max_packet_size": "1KiB"}}, {"tls": pki.table("renewed")}
    for listeners, keys, cause in (
            ([renewed], {"limit": 1}, 'switchyard.toml:1: unknown key "limit"'),
            ([{"tls": pki.table("renewed", key=pki.key("alice"))}], small, "is not that of"),
            ([renewed], small | {"busy_poll": True}, "a restart is needed to change busy_poll"),
            ([renewed, {}], small, "a restart is needed to change listener 2's listen"),
            ([{}], small, "a restart is needed to change listener 1's tls")):
        write_config(broker.config, broker.host, *listeners, **keys)
        line = broker.reload()
        assert "the old settings stay" in line and cause in line
        assert admits_large_packets()
    write_config(broker.config, broker.host, {"tls": pki.table()}, **small)
    assert "reloaded" in broker.reload()
    assert not admits_large_packets()


def test_a_connected_client_is_served_in_the_middle_of_a_wave_of_handshakes(serve, backend, pki):
    broker = serve(backend, {"tls": pki.table()}, shards=1)
    context = pki.context()
    client = admitted(broker, 0, tls=context)
    hello = ssl.MemoryBIO()
    with pytest.raises(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname=broker.host).do_handshake()
    greeting = hello.read()
    wave = [broker.own(socket.create_connection((broker.host, broker.port))) for _ in range(100)]
    broker.wait_for_metric("connections_accepted_total", 101)
    with broker.paused():
        for newcomer in wave:
            newcomer.sendall(greeting)
        client.send(wire.pingreq())
        # Epoll lists sockets in the order in which their answers came.
        order = select.epoll()
        for each in (*wave, client):
            order.register(each, select.EPOLLIN | select.EPOLLONESHOT)
    answered = []
    with order:
        while len(answered) <= len(wave):
            ready = order.poll(DEADLINE_SECONDS)
            assert ready
            answered += [descriptor for descriptor, _ in ready]
    assert answered.index(client.fileno()) < len(wave) / 2
    client.expect(wire.PINGRESP)


def test_check_loads_certificates_from_beside_the_file(pki):
    path = pki.folder / "check.toml"
    path.write_bytes(b'\xef\xbb\xbf[[listener]]  \r\nlisten = "0.0.0.0:8883"\r\n\r\n'
                     b'[listener.tls]\r\ncertificate = "server.pem"\r\nkey = "server.key"')
    assert output_of(SWITCHYARD, "check", path) == b"MQTT over TLS on 0.0.0.0:8883\n"
    for keys, cause in (({"key": "absent.key"}, 'absent.key": No such file'),
                        ({"certificate": "server.key"}, "no unencrypted certificate"),
                        ({"client_ca": "index"}, "cannot load the CA certificate"),
                        ({"client_ca": "ca.pem", "revocation_list": "ca.pem"}, "revocation list")):
        write_config(path, "127.0.0.1", {"tls": pki.table(**keys)})
        assert cause in error_of(SWITCHYARD, "check", path)
    assert "No such file" in error_of(SWITCHYARD, "check", pki.folder / "absent.toml")


def test_bench_runs_over_tls(serve, pki):
    broker = serve(AUTOMATIC, {"tls": pki.table()})
    output_of(*broker.switchyard("bench"), "pairs", "--tls", "--seconds", 0.05, "--warm-up", 0)


def test_profiles_see_the_certificates_name_and_the_proxied_address(serve, backend, pki):
    table = pki.table(client_ca=pki.ca, username_from_certificate=True)
    broker = serve(backend, PROXIED | {"tls": table})
    Admin(broker).put("/config", {"users": {"alice": {"profile": "own"}}, "profiles": {"own": {
        "connect": {"allow": ["192.0.2.7"]}, "publish": {"allow": ["${username}"]}}}})
    for name in "abcd":  # So that some are handed to the other shard.
        client = admitted(broker, 0, name, proxy=PROXY_LINE, tls=pki.context("alice"))
        assert client.publish("bob") == wire.NOT_AUTHORIZED != client.publish("alice")
    elsewhere = opened(broker, 0, proxy=PROXY_LINE.replace(b".7", b".8"), tls=pki.context("alice"))
    assert elsewhere.connect() == wire.NOT_AUTHORIZED


def test_the_admin_port_speaks_tls_and_sighup_renews_its_certificate(serve, pki, tmp_path):
    def install(name):
        return {"certificate": shutil.copy(pki.pem(name), tmp_path / "admin.pem"),
                "key": shutil.copy(pki.key(name), tmp_path / "admin.key")}

    def served_name():
        host, port = broker.admin.split(":")
        with pki.context().wrap_socket(socket.create_connection((host, int(port))),
                                       server_hostname=host) as connection:
            return connection.getpeercert()["subject"][0][0][1]

    broker = serve(AUTOMATIC, {}, admin=install("server"))
    assert b"shard" in output_of(SWITCHYARD, "status", "--admin", f"https://{broker.admin}",
                                 "--ca-file", pki.ca, "--data-dir", broker.data_dir, "--json")
    assert served_name() == "first"
    install("renewed")
    assert "reloaded" in broker.reload()
    assert served_name() == "second"
