"""Mesh links between real brokers, and bridges to a real Mosquitto."""

import contextlib
import json
import resource
import socket
import threading
import time

import pytest

from harness import wire
from harness.admin import Admin, cli
from harness.catalog import DOCKED, GOOD_TOPIC
from harness.certificates import Certificates
from harness.layers import write_config
from harness.links import (ALL, QUOTA_EXCEEDED, Cable, Mosquitto, Site, frame, grant_linking, hello,
                           log_files, numbered, pairs, publish_until_refused, released_sites,
                           rest_of, tunnelled)
from harness.programs import SWITCHYARD, error_of, output_of, run
from harness.waiting import DEADLINE_SECONDS, wait_until


@pytest.fixture
def site(launch):
    return lambda *flags, **options: Site(launch, *flags, **options)


@pytest.fixture
def own():
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


def log_size(site):
    """A file may go while it is looked at."""
    with contextlib.suppress(FileNotFoundError):
        return sum(path.stat().st_size for path in log_files(site.broker.data_dir))
    return log_size(site)


def let_the_clock_move_on():
    """Sites compare their values' times in whole milliseconds, and each may round its own up."""
    clearly_later = time.time() + 0.003
    wait_until(time.time, clearly_later.__lt__, "the clock to move on")


def wait_until_spools_are_empty(*sites):
    """Twice over, since a message may move to a site that has been looked at."""
    for each in sites * 2:
        each.broker.wait_for_metric("link_spooled", 0)


def test_a_ring_delivers_once_keeps_denied_topics_home_and_catches_up(site, own):
    sites = a, b, c = site(), site(), site()
    to_b, to_a = own(Cable(b.broker.port)), own(Cable(a.broker.port))
    guarded = {"allow": ["t/>"], "deny": ["t/*/crew/>"]}
    a.link("b", to_b.url, exports=guarded)
    b.link("c", c.url)
    c.link("a", to_a.url, imports=guarded)
    clients = [each.broker.paho().subscribe("t/#", 2) for each in sites]
    # Each link carries the wants of both other sites, so there are two ways between any two.
    for each, dialled, accepted in (a, "b", "a@"), (b, "c", "b@"), (c, "a", "c@"):
        each.wait_for(dialled, wanted=2)
        each.wait_for(accepted, wanted=2)
    a.wait_for_filters("t/+/#")
    b.wait_for_filters("t/#", "t/+/#")
    c.wait_for_filters("t/#", "t/+/#")

    for qos in 0, 1, 2:
        for number, writer in enumerate(clients):
            sent = numbered(f"t/{number}", 20)
            writer.publish_all(sent, qos)
            for reader in clients:
                received = reader.messages(20)
                assert pairs(received) == sent and {each.qos for each in received} == {qos}
    wait_until(lambda: sum(each.broker.metric("link_duplicates_total") for each in sites), bool,
               "copies to come the other way round")

    clients[0].publish("t/nl42/crew/names", b"secret", qos=2)
    assert clients[0].message().payload == b"secret"

    to_b.cut()
    to_a.cut()
    a.wait_for("b", state="down")
    out, back = numbered("t/out", 50), numbered("t/back", 50)
    clients[0].publish_all(out, 1)
    clients[1].publish_all(back, 1)
    for reader, sent in zip(clients, (out, back, back)):
        assert pairs(reader.messages(50)) == sent
    a.wait_for("b", spooled=50)
    # One way brings all, and what the other has spooled must then be known as copies.
    to_a.mend()
    for reader, sent in zip(clients, (back, out, out)):
        assert pairs(reader.messages(50)) == sent
    to_b.mend()
    wait_until_spools_are_empty(*sites)
    clients[0].publish("t/last", b"end", qos=2)
    assert [reader.messages_until(b"end") for reader in clients] == [[], [], []]

    # No want outlives its subscriber by going round.
    for client in clients:
        client.unsubscribe("t/#")
    for each in sites:
        each.broker.wait_for_metric("link_wanted", 0)
        each.wait_for_filters()


def test_only_what_is_wanted_crosses_two_hops_and_arrives_whole(site):
    a, b, c = site(), site(), site()
    a.link("b", b.url)
    c.link("b", b.url.replace("127.0.0.1", "localhost"))
    reader = c.broker.paho().subscribe("$smart/ship/nl*", 1)
    c.broker.paho().subscribe("$share/workers/jobs/+", 1)
    c.admin.put("streams/default/log", {"topics": ["log/>"]})
    a.wait_for_filters("ship/nl*", "jobs/+", "log/+/#")
    writer = a.broker.paho()
    large = bytes(range(256)) * 12_000
    writer.publish("ship/de7", b"unwanted", qos=1)
    writer.publish("ship/nl42", large, qos=1, retain=True, ContentType="x/y",
                   UserProperty=[("k", "v")], MessageExpiryInterval=600)
    message = reader.message()
    assert (message.topic, message.payload) == ("ship/nl42", large)
    assert message.properties.ContentType == "x/y"
    assert message.properties.UserProperty == [("k", "v")]
    assert 500 < message.properties.MessageExpiryInterval <= 600
    a.wait_for("b", sent=1, spooled=0)
    assert c.broker.paho().subscribe("ship/nl42").message().retain

    # With its last link, a site keeps nothing of the links, and has no session for them.
    for each in a, c:
        each.admin.delete("links/b")
    for each in a, b, c:
        wait_until(lambda: log_size(each), (200).__gt__, "the links' log to empty")
        assert each.admin.items("links") == []
        assert each.admin.items("clients?search=%24mesh") == []


def test_spools_survive_a_crash_at_either_end_and_nothing_comes_twice(site, own):
    a, b = site(), site()
    cable = own(Cable(b.broker.port))
    a.link("b", cable.url)
    for each, topic in (a, "down"), (b, "up"):
        each.broker.paho("reader", persistent=True).subscribe(topic, 2)
        each.broker.close_clients()
    a.wait_for_filters("up")
    b.wait_for_filters("down")

    # These arrive, but their sender never hears so.
    cable.lose_replies()
    a.broker.paho().publish_all(numbered("up", 10), 2)
    b.wait_for("b@", received=10)
    cable.cut()
    for first in 10, 40:
        a.broker.paho().publish_all(numbered("up", 30, first), 2)
        b.broker.paho().publish_all(numbered("down", 30, first), 2)
        a.restart(crashes=True)
        b.restart(crashes=first == 10)
    cable.far_port = b.broker.port
    cable.mend()

    at_a, at_b = (each.broker.paho("reader", persistent=True) for each in (a, b))
    assert rest_of(at_b, a.broker.paho(), "up") == numbered("up", 70)
    assert rest_of(at_a, b.broker.paho(), "down") == numbered("down", 60, 10)
    b.wait_for("b@", duplicates=10)


def test_nothing_is_lost_while_the_spool_cannot_be_written(site):
    a, b = site(), site()
    a.link("b", b.url)
    reader, writer = a.broker.paho().subscribe("t", 2), b.broker.paho()
    b.wait_for_filters("t")
    resource.prlimit(a.broker.pid, resource.RLIMIT_FSIZE, (1_500_000, resource.RLIM_INFINITY))
    sent = []
    while not a.broker.log.containing("the links are down", "disk is full"):
        assert len(sent) < 2000
        sent.append(("t", (b"%d" % len(sent)).ljust(3000)))
        writer.publish(*sent[-1], qos=2)
    resource.prlimit(a.broker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert rest_of(reader, writer, "t") == sent


def test_a_spool_is_bounded_and_obeys_the_rules_of_the_moment(site, own):
    a, b = site(), site()
    cable = own(Cable(b.broker.port))
    a.link("b", cable.url, spool_size="10KiB")
    reader = b.broker.paho().subscribe("t/+", 1)
    a.wait_for_filters("t/+")
    cable.cut()
    a.wait_for("b", state="down")
    writer = a.broker.paho()
    writer.publish("t/fleeting", b"x")
    writer.publish("t/regretted", b"x", qos=1)
    sent = [("t/big", each) for each in publish_until_refused(a.broker.raw(), "t/big", 3000, 500)]
    assert len(sent) >= 3
    a.wait_for("b", spooled=len(sent) + 1, full=True, dropped={"link_down": 1})
    a.broker.log.wait_for("link b: its spool is full")

    a.link("b", b.url, exports={"allow": ["#"], "deny": ["t/regretted"]})
    assert pairs(reader.messages(len(sent))) == sent
    a.wait_for("b", full=False, dropped={"link_down": 1, "not_allowed": 1})
    wait_until(lambda: a.broker.raw().publish("t/last", b"end"), (0).__eq__, "room")
    assert reader.messages_until(b"end") == []


def test_the_far_sides_profile_decides_what_its_user_may_carry(site):
    a, b = site(), site("--allow-anonymous")
    profile = {"publish": {"allow": ["in/${username}/>"]}, "subscribe": {"allow": ["out/open"]}}
    b.admin.put("profiles/sites", profile)
    b.admin.put("users/rotterdam", {"password": "right", "profile": "sites"})
    a.link("b", b.url, username="rotterdam", password="wrong")
    assert "0x86" in a.error_of("b")
    a.link("b", b.url, username="rotterdam", password="right")
    assert "$SYS/mesh" in a.error_of("b")
    profile["subscribe"]["allow"].append("$SYS/mesh")
    b.admin.put("profiles/sites", profile)

    at_a, at_b = a.broker.paho().subscribe("out/#", 2), b.broker.paho().subscribe("in/#", 2)
    a.wait_for_filters("in/#")
    b.wait_for("b@", wanted=1)
    b.wait_for_filters("out/#")
    at_a.publish("in/oslo/x", b"forged", qos=2)
    at_b.publish("out/closed", b"private", qos=2)
    assert rest_of(at_b, at_a, "in/rotterdam/x") == []
    assert rest_of(at_a, at_b, "out/open") == []
    b.wait_for("b@", dropped={"not_allowed": 1})
    assert b.find("b@")["username"] == "rotterdam"

    b.admin.delete("users/rotterdam")
    wait_until(lambda: b.admin.items("links"), [].__eq__, "the user's link to go")


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_a_bridge_to_mosquitto_works_both_ways_without_echoes(site, own, tmp_path, version):
    home, mosquitto = site(), own(Mosquitto(tmp_path))
    cable = own(Cable(mosquitto.port))
    both = {"allow": ["t/>", "*/x*"], "deny": ["t/private/>"]}
    home.link("m", cable.url, both, both, mode="bridge", mqtt_version=version)
    home.wait_for("m", state="up")
    home.wait_for_filters("t/+/#", "+/x*")
    clients = near, far = home.broker.paho().subscribe("#", 2), mosquitto.paho().subscribe("#", 2)
    for qos in 0, 1, 2:
        for writer in clients:
            # Paho overruns Mosquitto's limit of 20 in flight if it is given more at once.
            sent = numbered("t/x", 10) + [("t/same", b"same")] * 2
            writer.publish_all(sent, qos)
            for reader in clients:
                received = reader.messages(12)
                assert pairs(received) == sent and {each.qos for each in received} == {qos}
    for writer in clients:
        writer.publish_all([("t/private/a", b""), ("u/y", b"")], 2)
        assert len(writer.messages(2)) == 2

    cable.cut()
    home.wait_for("m", state="down")
    for writer, topic in (near, "t/out"), (far, "t/in"):
        for message in numbered(topic, 40):
            writer.publish(*message, qos=2)
        assert pairs(writer.messages(40)) == numbered(topic, 40)
    cable.mend()
    assert pairs(far.messages(40)) == numbered("t/out", 40)
    assert pairs(near.messages(40)) == numbered("t/in", 40)
    for writer in clients:
        writer.publish("t/last", b"end", qos=2)
        assert [reader.messages_until(b"end") for reader in clients] == [[], []]

    home.link("wrong", mosquitto.url)
    assert '"mode": "bridge"' in home.error_of("wrong")


def test_a_bridge_falls_back_when_the_far_end_refuses_mqtt_5(site):
    with socket.create_server(("127.0.0.1", 0)) as old:
        old.settimeout(DEADLINE_SECONDS)
        site().link("old", f"mqtt://127.0.0.1:{old.getsockname()[1]}", mode="bridge")
        for level in 5, 4:
            with old.accept()[0] as connection:
                assert connection.recv(100)[2:9] == wire.counted("MQTT") + bytes([level])
                connection.sendall(wire.packet(wire.CONNACK << 4, b"\0\1"))


def test_a_loop_through_bridges_ends(site):
    a, b = site(), site()
    a.link("b", b.url, imports={}, mode="bridge")
    b.link("a", a.url, imports={}, mode="bridge")
    a.wait_for("b", state="up")
    b.wait_for_filters("+/#")
    a.wait_for_filters("+/#")
    a.broker.paho().publish("t", b"x", qos=1)
    a.broker.wait_for_metric("link_duplicates_total", 1, link="$home")
    a.wait_for("b", sent=1)


def test_tls_checks_the_far_ends_certificate_and_can_show_its_own(site, tmp_path):
    issued = Certificates(tmp_path)
    mutual = issued.table(client_ca=issued.ca, require_certificate=True,
                          username_from_certificate=True)
    far = site(config=write_config(tmp_path / "far.toml", "127.0.0.1", {}, {"tls": issued.table()},
                                   {"tls": mutual}, {"tls": issued.table("revoked")}))
    near = site()
    plain, secure, strict, revoked = (f"127.0.0.1:{port}" for port in far.broker.ports)
    ca = issued.ca.read_text()
    for name, url, fields, complaint in [
        ("untrusted", f"mqtts://{secure}", {}, "certificate is refused"),
        ("other-ca", f"mqtts://{secure}", {"ca": issued.pem("stranger").read_text()}, "is refused"),
        ("misnamed", f"mqtts://{secure}".replace("127.0.0.1", "localhost"), {"ca": ca},
         "hostname mismatch"),
        ("revoked", f"mqtts://{revoked}", {"ca": ca + issued.revocations.read_text()}, "revoked"),
        ("plain", f"mqtts://{plain}", {"ca": ca}, "TLS"),
        ("anonymous", f"mqtts://{strict}", {"ca": ca}, "certificate required"),
    ]:
        near.link(name, url, **fields)
        assert complaint in near.error_of(name)
        near.admin.delete(f"links/{name}")
    assert far.admin.items("links") == []

    identity = {"certificate": issued.pem("alice").read_text(),
                "ca": ca + issued.revocations.read_text()}
    key = issued.key("alice").read_text()
    for fields, field in [({"key": issued.key("server").read_text()}, "key"), ({}, "key"),
                          ({"certificate": identity["certificate"] + key}, "certificate")]:
        body = {"url": f"mqtts://{strict}", **identity, **fields}
        assert near.admin.put("links/far", body, expect=400)["field"] == field
    shown = near.link("far", f"mqtts://{strict}", key=key, **identity)
    assert "PRIVATE" not in json.dumps(shown)
    reader = far.broker.paho().subscribe("t", 1)
    near.wait_for_filters("t")
    near.broker.paho().publish("t", b"x" * 500_000, qos=1)
    assert reader.message().payload == b"x" * 500_000
    assert far.find("far@")["username"] == "alice"


def test_a_bad_definition_is_refused_by_its_field(site):
    admin = site(grants=False).admin
    url = "mqtt://127.0.0.1:1"
    for body, field in [
        ({}, "url"),
        *(({"url": bad}, "url") for bad in (
            "http://127.0.0.1", "mqtt://", "mqtt://127.0.0.1:0", "mqtt://127.0.0.1:65536",
            "mqtt://127.0.0.1/path", "mqtt://me:hunter2@127.0.0.1", "mqtt://a\nb")),
        ({"url": url, "mode": "tunnel"}, "mode"),
        ({"url": url, "exprot": ALL}, "exprot"),
        ({"url": url, "export": ["a"]}, "export"),
        ({"url": url, "export": {"allow": ["a", "a/#/b"]}}, "export.allow[1]"),
        ({"url": url, "export": {"allow": ["a"] * 65}}, "export.allow"),
        ({"url": url, "import": {"allow": ["$SYS/#"]}}, "import.allow[0]"),
        ({"url": url, "import": {"deny": ["!a"]}}, "import.deny[0]"),
        ({"url": url, "import": {"deny": ["a" * 501]}}, "import.deny[0]"),
        ({"url": url, "password": "hunter2"}, "password"),
        ({"url": url, "username": ""}, "username"),
        ({"url": url, "ca": "x"}, "ca"),
        ({"url": "mqtts://127.0.0.1:1", "ca": "not PEM"}, "ca"),
        ({"url": url, "mqtt_version": "3.1.1"}, "mqtt_version"),
        ({"url": url, "spool_size": 0}, "spool_size"),
        ({"url": url, "name": "other"}, "name"),
    ]:
        problem = admin.put("links/a", body, expect=400)
        assert problem["field"] == field and "hunter2" not in problem["detail"], body
    admin.put("links/a@b", {"url": url}, expect=400)
    admin.delete("links/a", expect=404)
    assert admin.items("links") == admin.items("audit") == []


def test_the_verbs_keep_the_password_and_never_show_it(site):
    home = site()

    def verb(*words, stdin=b""):
        return output_of(*cli(home.broker, "link", *words), stdin=stdin).decode()

    shown = verb("set", "self", "--url", home.url, "--username", "me", "--password-stdin",
                 "--export", "a/>", "--export", "b", stdin=b"hunter2\n")
    shown += verb("set", "self", "--export-deny", "a/x")
    assert "leads back to its own site" in home.error_of("self")
    link = json.loads(verb("get", "self", "--json"))
    assert link["export"] == {"allow": ["a/>", "b"], "deny": ["a/x"]} and link["has_password"]
    home.admin.put("links/self", link, expect=200)
    assert "give it again" in error_of(*cli(home.broker, "link", "set", "self", "--url",
                                            "mqtt://127.0.0.1:1"))
    assert verb("list").splitlines()[1].split()[:4] == ["self", "mesh", home.url, "down"]
    reader = Admin(home.broker, home.admin.put("tokens/reader", {"role": "read"})["token"])
    reader.delete("links/self", expect=403)
    shown += json.dumps([reader.items("links"), reader.items("audit"), reader.get("config")])
    assert "hunter2" not in shown + "".join(home.broker.log.containing(""))
    verb("delete", "self")
    assert [item["action"] for item in home.admin.items("audit") if item["subject"] == "self"] == [
        "link.delete", "link.set", "link.set"]


def test_a_site_that_talks_nonsense_loses_only_its_connection(site):
    home = site()
    for packet, reason in [(tunnelled(hello(version=2), True), b"another version"),
                           (tunnelled(hello('a"} 1\n'), True), b"name is not valid"),
                           (tunnelled(hello()), b"first packet"),
                           (tunnelled(b"\x01\xff\xff\xff\xff", True), b"first packet")]:
        client = home.broker.raw()
        client.send(packet)
        assert reason in client.expect(15) and client.at_end()
    want = bytes(9) + wire.counted(b"\xfe/a") + wire.u16(0) + b"\x01" + bytes(8)
    for nonsense in (frame(99), frame(3, want), frame(4, b"short"), frame(5, b"\xff" * 8),
                     b"\x04\xff\xff\xff\xff"):
        client = home.broker.raw()
        client.send(tunnelled(hello(), True))
        assert client.expect(15)[4] == 1
        client.send(tunnelled(nonsense))
        while not client.at_end():
            client.expect(15)
    assert "too large a frame" in home.wait_for("stranger@", connects=5, state="down")["error"]
    home.admin.delete(f"links/{home.find('stranger@')['name']}")
    assert home.admin.items("links") == []


@pytest.mark.parametrize("mode", ["mesh", "bridge"])
def test_a_link_is_in_force_both_ways_when_its_put_returns(site, own, tmp_path, mode):
    home = site()
    far = site() if mode == "mesh" else own(Mosquitto(tmp_path))
    there = (far.broker if mode == "mesh" else far).paho().subscribe("out", 1)
    here = home.broker.paho().subscribe("in", 1)
    home.link("far", far.url, mode=mode)
    there.publish("in", b"at once", qos=1)
    here.publish_all(numbered("out", 100), 1)
    assert pairs(there.messages(100)) == numbered("out", 100)
    assert here.message().payload == b"at once"


def test_what_the_far_sites_catalog_rejects_waits_in_its_quarantine(site):
    home, far = site(), site()
    admin = Admin(far.broker)
    admin.put("events/docked", DOCKED)
    reader = far.broker.paho().subscribe("logistics/#", 1)
    home.link("far", far.url)
    home.broker.paho().publish(GOOD_TOPIC, b"no JSON", qos=1)
    kept, = wait_until(lambda: admin.items("quarantine"), bool, "the rejected message")
    assert admin.post(f"quarantine/{kept['id']}/release?force=true")["released"] == 1
    assert reader.message().payload == b"no JSON"


@pytest.mark.parametrize("mode", ["mesh", "bridge"])
def test_a_new_link_whose_far_end_is_down_spools_all_that_it_may_export(site, own, mode):
    a, b = site(), site()
    reader, cable = b.broker.paho().subscribe("t/#", 2), own(Cable(b.broker.port))
    cable.cut()
    a.link("b", cable.url, {"allow": ["t/>"], "deny": ["t/private"]}, mode=mode)
    a.broker.paho().publish_all(numbered("t/x", 100) + [("t/private", b""), ("u", b"")], 2)
    a.restart(crashes=True)
    a.broker.paho().publish_all(numbered("t/x", 100, 100), 2)
    a.wait_for("b", spooled=200)
    cable.mend()
    assert rest_of(reader, a.broker.paho(), "t/x") == numbered("t/x", 200)


def test_a_full_spool_refuses_its_publishers_and_no_others(site, own):
    hub, near = site(), site()
    cable = own(Cable(near.broker.port))
    cable.cut()
    hub.link("dead", cable.url, {"allow": ["dead/>"], "deny": ["dead/private"]}, spool_size="4KiB")
    reader = near.broker.paho().subscribe("live", 1).subscribe("dead/private", 1)
    hub.link("live", near.url)
    hub.wait_for("live", wanted=2)
    writer = hub.broker.raw()
    taken = publish_until_refused(writer, "dead/x", 1000, 500)
    assert writer.publish("live", b"1") == writer.publish("dead/private", b"2") == 0
    assert [each.payload for each in reader.messages(2)] == [b"1", b"2"]
    writer.send(wire.publish("dead/x", b"at QoS 0"), wire.publish("dead/x", b"", qos=1))
    assert b"the spool of a link is full" in writer.expect(wire.PUBACK)
    old = hub.broker.raw(version=4)
    old.send(wire.publish("dead/x", b"", qos=1, version=4))
    assert old.at_end()
    # The site before the hub refuses too, since its messages would end in the same spool.
    distant = near.broker.raw()
    near.wait_for("live@", wanted=1)
    wait_until(lambda: distant.publish("dead/x"), QUOTA_EXCEEDED.__eq__, "a refusal there")
    hub.restart(crashes=True)
    assert hub.wait_for("dead", full=True)["spooled"] >= len(taken) >= 4
    wait_until(lambda: hub.broker.raw().publish("dead/x"), QUOTA_EXCEEDED.__eq__, "a refusal")


def test_a_message_that_the_far_end_cannot_take_waits_or_is_refused(site, own):
    a, b = site("--max-packet-size", "32MiB"), site("--max-packet-size", "2KiB")
    cable = own(Cable(b.broker.port))
    cable.cut()
    b.broker.paho("reader", persistent=True).subscribe("+", 1)
    a.link("mesh", cable.url, {"allow": ["meshed"]}, {})
    a.link("bridge", cable.url, {"allow": ["bridged"]}, {}, mode="bridge")
    writer = a.broker.raw()
    assert writer.publish("meshed", bytes(17 << 20)) == QUOTA_EXCEEDED
    for topic in "meshed", "bridged":
        assert writer.publish(topic, bytes(3000)) == writer.publish(topic, b"small") == 0
    cable.mend()
    assert "waits in the spool" in a.wait_for("bridge", state="up", sent=1, spooled=1)["error"]
    a.wait_for("mesh", spooled=0)
    b.broker.wait_for_metric("link_spooled", 1, link="$home")
    assert writer.publish("bridged", bytes(3000)) == QUOTA_EXCEEDED

    b.broker.close_clients()
    b.broker.stop()
    b = site(data_dir=b.broker.data_dir)
    cable.far_port = b.broker.port
    reader, large = b.broker.paho("reader", persistent=True), set()
    while len(large) < 2:
        if len((message := reader.message()).payload) == 3000:
            large.add(message.topic)


def test_retained_values_and_removals_become_the_same_round_a_ring(site, own):
    sites = a, b, c = site(), site(), site()
    writers = [each.broker.paho() for each in sites]
    writers[1].publish("t/both", b"old", qos=1, retain=True)
    let_the_clock_move_on()
    for writer, topic, payload in [(0, "t/both", b"new"), (2, "t/c", b"c"), (0, "t/gone", b"x"),
                                   (0, "t/private", b"a"), (1, "t/b", b"b")]:
        writers[writer].publish(topic, payload, qos=1, retain=True)
    early = b.broker.paho().subscribe("t/c", 1)
    guarded = {"allow": ["t/>"], "deny": ["t/private"]}
    cables = own(Cable(b.broker.port)), own(Cable(a.broker.port))
    a.link("b", cables[0].url, exports=guarded)
    b.link("c", c.url)
    c.link("a", cables[1].url, imports=guarded)

    def wait_for_all(values):
        a.wait_for_retained({**values, "t/private": "a"})
        for each in b, c:
            each.wait_for_retained(values)

    wait_for_all({"t/both": "new", "t/b": "b", "t/c": "c", "t/gone": "x"})
    assert early.message().payload == b"c"

    # Nobody subscribes to these.
    for cable in cables:
        cable.cut()
    a.wait_for("b", state="down")
    writers[0].publish("t/both", b"earlier", qos=1, retain=True)
    writers[0].publish("t/fleeting", b"0", retain=True, ContentType="x/y")
    writers[0].publish("t/b", b"", qos=1, retain=True)
    let_the_clock_move_on()
    writers[2].publish("t/both", b"later", qos=1, retain=True)
    b.admin.delete("retained?filter=t/gone")
    c.wait_for_retained({"t/both": "later", "t/b": "b", "t/c": "c"})
    for cable in cables:
        cable.mend()
    wait_for_all({"t/both": "later", "t/c": "c", "t/fleeting": "0"})
    assert c.broker.paho().subscribe("t/fleeting").message().properties.ContentType == "x/y"
    assert rest_of(early, writers[2], "t/c") == []


def test_a_wanted_retained_message_comes_once_and_a_wider_rule_brings_the_rest(site):
    a, b = site(), site()
    reader, writer = b.broker.paho().subscribe("t/#", 2), a.broker.paho()
    writer.publish("u", b"later allowed", qos=1, retain=True)
    a.link("b", b.url, {"allow": ["t/>"]}, {})
    writer.publish_all(numbered("t/x", 200), 2, retain=True)
    b.wait_for_retained({"t/x": "199"})
    a.link("b", b.url, ALL, {})
    b.wait_for_retained({"t/x": "199", "u": "later allowed"})
    assert rest_of(reader, writer, "t/x") == numbered("t/x", 200)


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_retained_values_become_the_same_across_a_bridge(site, own, tmp_path, version):
    home, mosquitto = site(), own(Mosquitto(tmp_path))
    near, far = home.broker.paho(), mosquitto.paho()
    for writer, topic, payload in [(near, "t/config", b"ours"), (near, "t/both", b"ours"),
                                   (far, "t/both", b"theirs"), (far, "t/far", b"theirs"),
                                   (near, "t/gone", b"x")]:
        writer.publish(topic, payload, qos=1, retain=True)
    cable, both = own(Cable(mosquitto.port)), {"allow": ["t/>"]}
    home.link("m", cable.url, both, both, mode="bridge", mqtt_version=version)
    for each in home, mosquitto:
        each.wait_for_retained({"t/config": "ours", "t/both": "ours", "t/far": "theirs",
                                "t/gone": "x"})

    home.wait_for("m", spooled=0)
    cable.cut()
    home.wait_for("m", state="down")
    reader = home.broker.paho().subscribe("t/config", 1)
    assert reader.message().retain
    near.publish("t/both", b"at QoS 0", retain=True)
    far.publish("t/far", b"at QoS 0 too", retain=True)
    home.admin.delete("retained?filter=t/gone")
    cable.mend()
    for each in home, mosquitto:
        each.wait_for_retained({"t/config": "ours", "t/both": "at QoS 0", "t/far": "at QoS 0 too"})
    assert rest_of(reader, far, "t/config") == []


def test_a_bridge_reads_more_retained_values_than_mosquitto_queues(site, own, tmp_path):
    home, mosquitto = site(), own(Mosquitto(tmp_path))
    far = mosquitto.paho()
    for number in range(1100):
        far.publish(f"t/{number}", b"x", qos=1, retain=True)
    home.link("m", mosquitto.url, mode="bridge")
    home.broker.wait_for_metric("retained_messages", 1100)


def test_linking_needs_a_grant_that_names_it(site):
    a, b = site(), site("--allow-anonymous", grants=False)
    b.admin.put("users/rotterdam", {"password": "right"})
    a.link("nameless", b.url)
    a.link("named", b.url, username="rotterdam", password="right")
    for name in "nameless", "named":
        assert "names $SYS/mesh" in a.error_of(name)
    assert b.admin.items("links") == b.admin.items("clients?search=%24mesh") == []
    for subscribe, links in [({"allow": ["$SYS/+", "$SYS/mesh*", "$SYS/mesh/#"]}, False),
                             ({"allow": ["$SYS/mesh"], "deny": ["$SYS/#"]}, False),
                             ({"allow": ["$SYS/#", "$SYS/mesh"]}, True)]:
        b.admin.put("profiles/anonymous", {"subscribe": subscribe})
        client = b.broker.raw()
        client.send(tunnelled(hello(), True))
        assert client.next_type() == (15 if links else wire.DISCONNECT)
    b.admin.put("profiles/anonymous", {"subscribe": {"allow": ["$SYS/#"]}})
    assert "names $SYS/mesh" in b.wait_for("stranger@", state="down")["error"]


def test_sites_that_linked_under_the_first_release_go_on_without_a_grant(site, tmp_path):
    near_data, far_data, _ = released_sites(tmp_path)
    output_of(SWITCHYARD, "storage", "verify", "--data-dir", near_data)
    far = site(data_dir=far_data, grants=False)
    far.restart()
    near = site(data_dir=near_data, grants=False)
    near.link("far", far.url)
    reader = far.broker.paho("reader", persistent=True)
    assert rest_of(reader, near.broker.paho(), "t") == numbered("t", 100)
    near.link("second", far.url)
    assert "names $SYS/mesh" in near.error_of("second")

    # Once it has come with a grant, it needs one.
    grant_linking(far.admin)
    near.link("far", far.url, spool_size="1MiB")
    near.wait_for("far", state="up")
    far.admin.put("profiles/anonymous", {"subscribe": {"allow": ["$SYS/#"]}})
    assert "names $SYS/mesh" in far.wait_for("far@", state="down")["error"]


def test_a_site_starts_on_a_full_disk_and_its_links_follow_when_there_is_room(site, tmp_path):
    near_data, far_data, _ = released_sites(tmp_path)
    far = site(data_dir=far_data)
    (near_data / "admin.token").write_text(far.broker.token())
    near = site(data_dir=near_data, grants=False, wrapper=["prlimit", "--fsize=1:"])
    near.broker.log.wait_for("the links are down")
    resource.prlimit(near.broker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    near.wait_for("far", spooled=100)


def test_a_backup_of_the_first_release_is_restored(site, tmp_path):
    output_of(SWITCHYARD, "restore", released_sites(tmp_path)[2], "--data-dir", tmp_path / "new")
    near, far = site(data_dir=tmp_path / "new"), site()
    assert [link["name"] for link in near.admin.items("links")] == ["far"]
    reader = far.broker.paho().subscribe("t", 2)
    near.link("far", far.url)
    assert rest_of(reader, near.broker.paho(), "t") == []


def test_the_links_session_ends_when_their_log_has_gone(site):
    a, b = site(), site()
    a.link("b", b.url)
    b.wait_for_filters()
    b.broker.stop()
    a.broker.stop()
    for path in log_files(b.broker.data_dir):
        path.unlink()
    output_of(SWITCHYARD, "storage", "repair", "--data-dir", b.broker.data_dir)
    b = site(data_dir=b.broker.data_dir)
    wait_until(lambda: b.admin.items("clients?search=%24mesh"), [].__eq__, "the session to end")


@pytest.mark.parametrize("state", ["busy", "stopped", "crashed"])
def test_a_backup_has_the_spools(site, own, tmp_path, state):
    a, b = site(), site()
    reader, cable = b.broker.paho().subscribe("t", 2), own(Cable(b.broker.port))
    cable.cut()
    a.link("b", cable.url)
    writer, has_ended = a.broker.paho(), threading.Event()
    writer.publish_all(numbered("t", 100), 2)

    def write_on():
        while not has_ended.is_set():
            writer.publish("t", b"more", qos=2)

    busy = threading.Thread(target=write_on)
    {"busy": busy.start, "stopped": a.broker.stop, "crashed": a.broker.kill}[state]()
    try:
        output_of(SWITCHYARD, "backup", tmp_path / "backup", "--data-dir", a.broker.data_dir,
                  *(["--admin", a.broker.admin] if state == "busy" else []))
    finally:
        has_ended.set()
    if state == "busy":
        busy.join()
        a.broker.stop()
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "backup" / "log").iterdir()} == {0}
    output_of(SWITCHYARD, "restore", tmp_path / "backup", "--data-dir", tmp_path / "restored")
    restored = site(data_dir=tmp_path / "restored")
    cable.mend()
    received = rest_of(reader, restored.broker.paho(), "t")
    assert [each for each in received if each != ("t", b"more")] == numbered("t", 100)


@pytest.mark.parametrize("damage, lost", [("a message", [7]), ("the head", [])])
def test_verify_finds_damage_in_a_spool_and_repair_keeps_the_rest(site, own, damage, lost):
    a, b = site(), site()
    reader, cable = b.broker.paho().subscribe("t", 2), own(Cable(b.broker.port))
    cable.cut()
    a.link("b", cable.url)
    sent, writer = [("t", (b"<%d>" % number).ljust(3000)) for number in range(20)], a.broker.paho()
    # Messages that are spooled together share a frame, and would be lost together.
    for count, message in enumerate(sent, 1):
        writer.publish(*message, qos=2)
        a.wait_for("b", spooled=count)
    a.broker.stop()
    data = a.broker.data_dir
    path, = log_files(data)
    content = bytearray(path.read_bytes())
    content[{"a message": content.index(b"<7>"), "the head": 0}[damage]] ^= 0x55
    path.write_bytes(content)

    result = run(SWITCHYARD, "storage", "verify", "--data-dir", data)
    assert result.returncode == 3 and f"damage: {path}" in result.stdout.decode()
    assert path.read_bytes() == content
    report = json.loads(output_of(SWITCHYARD, "storage", "repair", "--data-dir", data, "--json"))
    assert [(each["lost"]["log"], each["lost"]["count"]) for each in report["findings"]
            if each["lost"]] == [("links", 1)] * len(lost)
    output_of(SWITCHYARD, "storage", "verify", "--data-dir", data)
    assert len(list(path.parent.glob(f"{path.name}.*.damaged"))) == 1
    a = site(data_dir=data)
    a.wait_for("b", spooled=20 - len(lost), dropped={"damaged": 1} if lost else {})
    cable.mend()
    assert rest_of(reader, a.broker.paho(), "t") == [
        message for number, message in enumerate(sent) if number not in lost]
