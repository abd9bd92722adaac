"""What the soak does over and over. A chore takes a scene and its round's number, checks all that
it is sent, clears up, and returns how many messages it has checked."""
import contextlib
import json
import os

from harness import catalog, wire
from harness.admin import BAD_PASSWORD
from harness.layers import LayeredClient
from harness.paho_client import PahoClient
from harness.programs import output_of
from harness.raw_client import RawClient
from harness.waiting import wait_until


class Scene(contextlib.ExitStack):
    """Publishers go to `near` and subscribers to `far`, which may be one broker. Its clients are
    closed at the end of each round."""

    def __init__(self, near, far, certificates):
        super().__init__()
        self.near, self.far, self.certificates = near, far, certificates

    def own(self, client):
        return self.enter_context(contextlib.closing(client))

    def raw(self, broker, client_id="", small_window=False, **fields):
        client = self.own(RawClient(broker.host, broker.port, small_window=small_window))
        assert client.connect(client_id, **fields) == 0
        return client

    def paho(self, broker, client_id="", **options):
        client = self.own(PahoClient(client_id, **options))
        client.connect(broker.host, broker.port)
        return client


def furnish(api):
    api.put("streams/soak/log", {"topics": ["log/*"], "partitions": 4, "key": "${topic(2)}",
                                 "retention": {"max_bytes": "16MiB"}})
    api.put("streams/soak/log/subscriptions/all",
            {"type": "key_shared", "retry": {"min": "10ms", "max": "10ms"}})
    api.put("views/vans", {"spec": "map ?depot/ to van/<expand(/vans,/id)> as <value(/kg)>"})
    api.put("events/docked", catalog.DOCKED)


def _numbered(number, count, size=0):
    return [b"%-*s" % (size, b"%d.%d" % (number, each)) for each in range(count)]


def _publish_all(client, messages, **fields):
    client.send(*(wire.publish(topic, payload, 1, index, **fields)
                  for index, (topic, payload) in enumerate(messages, 1)))
    assert [client.puback() for _ in messages] == [0] * len(messages)


def _take(client, count):
    messages = client.messages(count)
    client.send(*(wire.puback(each.packet_id) for each in messages if each.qos))
    return messages


def flood(scene, number):
    """The generator checks each message itself."""
    report = output_of(*scene.near.switchyard("bench"), ("pairs", "qos1", "fanin")[number % 3],
                       "--subscriber-broker", scene.far.address, "--scale", 0.1, "--warm-up", 0,
                       "--seconds", 0.1, "--timeout", 25, "--json")
    return json.loads(report)["messages"]


def stream(scene, number):
    """One message is refused, and must come again before the rest of its key."""
    sent = [(f"log/{index % 7}", each) for index, each in enumerate(_numbered(number, 200, 2000))]
    _publish_all(scene.raw(scene.near), sent)
    consumer = scene.raw(scene.far, properties=wire.u16_property(0x21, 1))
    consumer.subscribe("$sub/soak/log/all", 1)
    consumer.send(wire.puback(consumer.message().packet_id, 0x80))
    got = [(each.topic, each.payload) for _ in sent for each in _take(consumer, 1)]
    assert sorted(got, key=lambda each: each[0]) == sorted(sent, key=lambda each: each[0])
    wait_until(lambda: scene.far.api.get("streams/soak/log/subscriptions/all")["backlog"],
               (0).__eq__, "the acknowledgements")
    return len(sent)


def session(scene, number):
    """Its backlog spills to disk, and in a cluster it moves."""
    with Scene(None, None, None) as first:
        first.paho(scene.far, f"away-{number}", persistent=True).subscribe("mail", 2)
    payloads = _numbered(number, 100, 20_000)
    scene.paho(scene.near).publish_all([("mail", each) for each in payloads], qos=2)
    back = scene.paho(scene.near, f"away-{number}", persistent=True)
    assert [each.payload for each in back.messages(len(payloads))] == payloads
    scene.far.api.delete(f"clients/away-{number}?purge=true")
    return len(payloads)


def group(scene, number):
    name = f"$share/crew/jobs/{number}"
    members = [scene.paho(each).subscribe(name, 1) for each in (scene.near, scene.far, scene.far)]
    payloads, got = _numbered(number, 150), []
    _publish_all(scene.raw(scene.near), [(f"jobs/{number}", each) for each in payloads])
    wait_until(lambda: got.extend(each.payload for member in members
                                  for each in member.messages_so_far()) or len(got),
               len(payloads).__le__, "the jobs")
    assert sorted(got) == sorted(payloads)
    return len(payloads)


def retained(scene, number):
    """The topics repeat, since a cluster remembers each one that was removed."""
    values = {f"state/{index}": each for index, each in enumerate(_numbered(number, 100))}
    _publish_all(scene.raw(scene.near), list(values.items()), retain=True)
    reader = scene.raw(scene.far).subscribe("state/#")
    assert {each.topic: each.payload for each in reader.messages(len(values))} == values
    assert scene.far.api.delete("retained?filter=state/%23") == {"removed": len(values)}
    return len(values)


def view_and_catalog(scene, number):
    reader = scene.raw(scene.far).subscribe("van/#").subscribe("logistics/#")
    publisher = scene.raw(scene.near)
    vans = [{"id": f"v{number}-{index}", "kg": index} for index in range(20)]
    assert publisher.publish("depot/north", json.dumps({"vans": vans}).encode()) == 0
    assert [(each.topic, int(each.payload)) for each in reader.messages(len(vans))] == [
        (f"van/{van['id']}", van["kg"]) for van in vans]
    assert publisher.publish(catalog.GOOD_TOPIC, b"{}") == catalog.BAD_PAYLOAD
    assert publisher.publish(catalog.GOOD_TOPIC, catalog.GOOD_PAYLOAD) == 0
    assert reader.message().payload == catalog.GOOD_PAYLOAD
    return len(vans) + 1


def layers(scene, number):
    def connect(broker, listener, **options):
        client = scene.own(LayeredClient(broker.host, broker.ports[listener], **options))
        assert client.connect() == 0
        return client

    reader = connect(scene.far, 2, websocket=True).subscribe("layers", 1)
    payloads = _numbered(number, 20, 5000)
    _publish_all(connect(scene.near, 1, tls=scene.certificates.context()),
                 [("layers", each) for each in payloads])
    assert [each.payload for each in _take(reader, len(payloads))] == payloads
    return len(payloads)


def storm(scene, number):
    """They all connect and subscribe at once, and are then reset. Each will must come."""
    witness = scene.raw(scene.far).subscribe("gone")
    names = _numbered(number, 300)  # Paho cannot use a descriptor past 1,023.
    clients = [scene.own(RawClient(scene.near.host, scene.near.port)) for _ in names]
    for client, name in zip(clients, names):
        client.send(wire.connect(b"storm-" + name, will=("gone", name)),
                    wire.subscribe(b"orders/%s/#" % name))
    for client in clients:
        assert client.expect(wire.CONNACK)[1] == 0 and client.expect(wire.SUBACK)[-1] == 0
        client.abort()
    assert sorted(witness.payloads(len(names))) == sorted(names)
    return len(names)


def slow_consumer(scene, number):
    """It reads only when its queue has overflowed. What it misses must have been counted."""
    name = f"slow-{number}"
    slow = scene.raw(scene.far, name, small_window=True).subscribe("bulk")
    quick, publisher = scene.raw(scene.far).subscribe("bulk"), scene.raw(scene.near)
    payloads = _numbered(number, 100, 100_000)
    for payload in payloads:
        assert publisher.publish("bulk", payload) == 0 and quick.message().payload == payload
    dropped = scene.far.api.get(f"clients/{name}")["dropped"]
    got = slow.payloads(len(payloads) - dropped)
    assert dropped and got == [each for each in payloads if each in got]
    slow.ping()
    return len(payloads) + len(got)


def rules(scene, number):
    api, name, password = scene.near.api, f"passing{number}", os.urandom(8).hex()
    made = {f"profiles/{name}": {"publish": {"allow": ["own/${username}/>"]}},
            f"users/{name}": {"password": password, "profile": name},
            f"views/{name}": {"spec": f"map ?own/{name}/ to seen/<path(1)>"},
            f"events/{name}": {"template": f"own/{name}/{{what}}", "enforce": "reject"},
            f"streams/soak/{name}": {"topics": ["seen/>"]}}
    for path, body in made.items():
        api.put(path, body, expect=201)
    stranger = scene.own(RawClient(scene.far.host, scene.far.port))
    assert stranger.connect(username=name, password="wrong") == BAD_PASSWORD
    client = scene.raw(scene.far, username=name, password=password)
    assert [client.publish(f"own/{each}/x", b"1") for each in (name, "other")] == [
        0, wire.NOT_AUTHORIZED]
    stored, = scene.far.api.items(f"streams/soak/{name}/messages")
    assert stored["topic"] == f"seen/{name}/x"
    for path in reversed(made):
        api.delete(path)
    assert client.disconnection()[0] == wire.NOT_AUTHORIZED
    return 1


def link(scene, number):
    """Between the sites. The reader's persistent session keeps the topic wanted."""
    reader = scene.raw(scene.far, "abroad", persistent=True)
    payloads = _numbered(number, 200)
    _publish_all(scene.raw(scene.near), [("export/x", each) for each in payloads])
    assert [each.payload for each in _take(reader, len(payloads))] == payloads
    reader.ping()
    return len(payloads)


AT_EACH_SITE = [flood, stream, session, group, retained, view_and_catalog, layers, storm,
                slow_consumer, rules]
