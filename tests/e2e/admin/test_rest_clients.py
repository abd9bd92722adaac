"""The routes for clients, subscriptions and messages, against real MQTT clients."""

import base64

import pytest

from harness import wire
from harness.admin import Admin, quote
from harness.waiting import wait_until

ADMINISTRATIVE_ACTION = 0x98


@pytest.fixture
def admin(any_broker):
    return Admin(any_broker)


def ids(clients):
    return [client["id"] for client in clients]


def test_clients_are_listed_in_pages_and_searched(any_broker, admin):
    names = [f"{kind}{number}" for kind in ("pump", "valve") for number in range(4)]
    clients = [any_broker.raw(name, persistent=True) for name in names]
    clients[0].close()
    wait_until(lambda: admin.get("clients/pump0")["connected"], lambda up: not up, "it to go")
    assert ids(admin.items("clients", limit=3)) == names
    assert ids(admin.items("clients?search=alve", limit=3)) == names[4:]
    assert ids(admin.items("clients?connected=false")) == ["pump0"]
    assert admin.items("clients?username=nobody") == []


def test_any_client_id_can_be_named(any_broker, admin):
    for name in "a/subscriptions", "50%2F", "100%", "a+b c?d#e", "zürich/東京", "..", "%u0041":
        any_broker.raw(name).subscribe("t")
        assert admin.get(f"clients/{quote(name)}")["id"] == name
        assert admin.items(f"clients/{quote(name)}/subscriptions")[0]["client_id"] == name
    assert "\ufffd" in admin.get("clients/%FF", expect=404)["detail"]


def test_a_client_shows_its_queue(any_broker, admin):
    any_broker.raw("slow", persistent=True).subscribe("t", 1)
    admin.post("publish", [{"topic": "t", "payload": "x", "qos": 1}] * 3)
    client = admin.get("clients/slow")
    assert (client["queued_messages"], client["subscriptions"]) == (3, 1)
    assert (client["protocol"], client["session_expiry"]) == ("5.0", "3600s")
    assert client["address"].startswith("127.0.0.1:")


def test_delete_disconnects_and_purge_ends_the_session(any_broker, admin):
    client = any_broker.raw("c", persistent=True)
    admin.delete("clients/c", expect=204)
    assert client.disconnection()[0] == ADMINISTRATIVE_ACTION
    report = admin.get("clients/c")
    assert (report["connected"], report["has_session"]) == (False, True)
    assert report["last_disconnect"]
    admin.delete("clients/c?purge=true")
    assert admin.items("clients") == []
    admin.delete("clients/c", expect=404)
    assert [event["action"] for event in admin.items("audit")] == ["client.disconnect"] * 2


def test_subscriptions_are_added_and_removed_on_a_clients_behalf(any_broker, admin):
    client = any_broker.paho("c").subscribe("end")
    publisher = any_broker.paho()
    admin.post("clients/c/subscriptions", {"filter": "ship/nl*/>", "qos": 1})
    listed = admin.items("clients/c/subscriptions", limit=1)
    assert [(item["filter"], item["qos"]) for item in listed] == [
        ("$smart/ship/nl*/>", 1), ("end", 0)]
    publisher.publish("ship/nl42/berth", b"7", 1)
    assert client.message().payload == b"7"

    removal = f"clients/c/subscriptions?filter={quote(listed[0]['filter'])}"
    admin.delete(removal)
    admin.delete(removal, expect=404)
    publisher.publish_all([("ship/nl42/berth", b"8"), ("end", b"end")], 1)
    assert client.messages_until(b"end") == []


def test_a_subscription_on_a_clients_behalf_obeys_its_profile(any_broker, admin):
    any_broker.raw("c")
    admin.put("profiles/anonymous", {"subscribe": {"allow": ["open/>"]}})
    admin.post("clients/c/subscriptions", {"filter": "shut/a"}, expect=403)
    admin.post("clients/other/subscriptions", {"filter": "open/a"}, expect=404)
    assert admin.post("clients/c/subscriptions", {"filter": "$share/g/#/a"}, 400)["column"] == 10
    assert admin.items("clients/c/subscriptions") == []


def test_the_receivers_of_a_topic_are_listed(any_broker, admin):
    for name, topic_filter in ("a", "x/+"), ("b", "$share/g/x/#"), ("c", "y"), ("d", "x/y z"):
        any_broker.raw(name).subscribe(topic_filter)
    receivers = admin.items("subscriptions?topic=x/y+z", limit=2)
    assert [(item["client_id"], item["filter"]) for item in receivers] == [
        ("a", "x/+"), ("b", "$share/g/x/#"), ("d", "x/y z")]


def test_a_published_message_arrives_with_its_properties(any_broker, admin):
    subscriber = any_broker.paho().subscribe("t", 2)
    properties = {"content_type": "a/b", "response_topic": "back", "message_expiry": "1h",
                  "correlation_data_base64": "/wA=", "user_properties": [["k", "1"], ["k", "2"]]}
    answer = admin.post(
        "publish", {"topic": "t", "payload_base64": "AP8=", "qos": 2, "properties": properties})
    assert answer == {"published": 1, "dropped": 0}
    message = subscriber.message()
    got = message.properties
    assert (message.payload, message.qos) == (b"\0\xff", 2)
    assert (got.ContentType, got.ResponseTopic, got.CorrelationData) == ("a/b", "back", b"\xff\0")
    assert got.UserProperty == [("k", "1"), ("k", "2")]
    assert 3000 < got.MessageExpiryInterval <= 3600


def test_an_array_is_published_in_order_or_not_at_all(any_broker, admin):
    subscriber = any_broker.raw().subscribe("t")
    for bad, field in [({"topic": "t/#"}, "topic"), ({"topic": "$SYS/a"}, "topic"), ({}, "topic"),
                       ({"topic": "t", "qos": 3}, "qos"),
                       ({"topic": "t", "payload_base64": "!"}, "payload_base64"),
                       ({"topic": "t", "properties": {"message_expiry": 5}},
                        "properties.message_expiry")]:
        problem = admin.post("publish", [{"topic": "t", "payload": "no"}, bad], expect=400)
        assert problem["field"] == f"[1].{field}"
    admin.post("publish", [{"topic": "t", "payload": str(number)} for number in range(100)])
    assert subscriber.payloads(100) == [b"%d" % number for number in range(100)]


def test_retained_messages_are_listed_and_removed(any_broker, admin):
    publisher = any_broker.paho()
    publisher.publish("r/binary", b"\xff\xfe", 1, True)
    publisher.publish("r/text", "é\n".encode(), 1, True, UserProperty=("k", "v"))
    admin.post("publish", {"topic": "s", "payload": "kept", "retain": True})
    assert admin.items("retained?filter=r/*", limit=1) == [
        {"topic": "r/binary", "payload_base64": base64.b64encode(b"\xff\xfe").decode(), "qos": 1,
         "retain": True, "properties": {}},
        {"topic": "r/text", "payload": "é\n", "qos": 1, "retain": True,
         "properties": {"user_properties": [["k", "v"]]}}]
    subscriber = any_broker.raw().subscribe("r/#", 1)
    subscriber.messages(2)
    assert admin.delete("retained?filter=r/%2B") == {"removed": 2}
    assert {(each.topic, each.payload, each.qos) for each in subscriber.messages(2)} == {
        ("r/binary", b"", 1), ("r/text", b"", 1)}
    assert [message["topic"] for message in admin.items("retained")] == ["s"]
    assert any_broker.paho().subscribe("#").message().payload == b"kept"


def test_the_audit_trail_merges_changes_and_denials(any_broker, admin):
    client = any_broker.raw("c")
    second = Admin(any_broker, admin.put("tokens/ops", {"role": "admin"})["token"])
    second.put("profiles/anonymous", {})
    long_topic = "a" + "é" * 200  # The shard cuts it inside a character.
    topics = ["t0", "t1", "t2", long_topic]
    client.send(*(wire.publish(topic, qos=1, packet_id=number + 1)
                  for number, topic in enumerate(topics)))
    assert [client.puback() for _ in topics] == [wire.NOT_AUTHORIZED] * 4

    changes = admin.items("audit?kind=change", limit=1)
    assert [(event["actor"], event["action"], event["subject"]) for event in changes] == [
        ("ops", "profile.set", "anonymous"), ("admin.token", "token.set", "ops")]
    denials = admin.items("audit?kind=denial", limit=1)
    assert sorted(event["subject"] for event in denials) == [
        "a" + "é" * 127 + "\ufffd", "t0", "t1", "t2"]
    assert {(event["client_id"], event["action"]) for event in denials} == {("c", "publish")}
    assert [event["subject"] for event in admin.items("audit", limit=2)] == [
        event["subject"] for event in denials + changes]
