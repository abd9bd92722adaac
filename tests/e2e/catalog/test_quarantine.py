"""Messages that the catalog rejects and the broker keeps: over REST, by verbs, and on disk."""

import base64
import json

import pytest

from harness import wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.catalog import DOCKED, GOOD_TOPIC
from harness.programs import SWITCHYARD, error_of, output_of, run
from harness.streams import Stream
from harness.waiting import wait_until

LARGE = bytes(range(256)) * 6000


def rejecting(broker, *payloads):
    """A 3.1.1 client has each payload rejected, and acknowledged."""
    admin, client = Admin(broker), broker.raw("crane", version=4)
    admin.put("events/docked", DOCKED)
    for payload in payloads:
        client.publish(GOOD_TOPIC, payload)
    return admin


def kept_payloads(admin):
    wholes = [admin.get(f"quarantine/{item['id']}") for item in admin.items("quarantine", limit=2)]
    return [each["payload"].encode() if "payload" in each else
            base64.b64decode(each["payload_base64"]) for each in wholes]


def test_a_message_is_listed_read_and_released_once_it_fits_or_by_force(any_broker):
    subscriber = any_broker.raw().subscribe("#", 1)
    admin = rejecting(any_broker, b"{}", LARGE, b"no JSON")
    fits, large, bad = admin.items("quarantine?event=docked", limit=1)
    assert fits | {"id": "", "time": ""} == {
        "id": "", "time": "", "event": "docked", "part": "payload", "client_id": "crane",
        "detail": "field /draught is missing", "topic": GOOD_TOPIC, "payload": "{}",
        "payload_bytes": 2, "qos": 1, "retain": False}
    assert base64.b64decode(large["payload_base64"]) == LARGE[:256]
    assert kept_payloads(admin) == [b"{}", LARGE, b"no JSON"]
    assert admin.items("quarantine?event=other") == []

    problem = admin.post(f"quarantine/{fits['id']}/release", expect=409)
    assert "draught" in problem["detail"] and "force" in problem["detail"]
    admin.put("events/docked?force=true", DOCKED | {"schema": {"type": "object"}})
    problem = admin.post("quarantine:release?event=docked", expect=409)
    assert (problem["released"], problem["kept"]) == (1, 2)
    assert admin.post(f"quarantine/{large['id']}/release?force=true") == {"released": 1, "kept": 0}
    assert subscriber.payloads(2) == [b"{}", LARGE]

    admin.delete(f"quarantine/{bad['id']}", expect=204)
    for gone in fits["id"], bad["id"], "0", "x":
        admin.get(f"quarantine/{gone}", expect=404)
        admin.post(f"quarantine/{gone}/release", expect=404)
    assert admin.delete("quarantine", expect=400)["field"] == "event"
    assert any_broker.metric("quarantine_bytes") == 0
    assert [change["action"] for change in admin.items("audit?kind=change")[:3]] == [
        "quarantine.discard", "quarantine.release", "quarantine.release"]
    subscriber.ping()


def test_the_batches_of_all_shards_are_listed_and_released_in_the_order_of_arrival(any_broker):
    admin, subscriber = rejecting(any_broker), any_broker.raw().subscribe("#", 1)
    clients = [any_broker.raw(f"crane{number}", version=4) for number in range(7)]
    assert {client["shard"] for client in admin.items("clients?search=crane")} == {0, 1}
    names = [f"{number:03}" for number in range(40)]
    for number, name in enumerate(names):
        clients[number % 7].publish(GOOD_TOPIC, name.encode().ljust(100_000))
    assert [item["payload"][:3] for item in admin.items("quarantine", limit=3)] == names
    assert admin.post("quarantine:release?event=docked&force=true")["released"] == 40
    assert [payload[:3].decode() for payload in subscriber.payloads(40)] == names
    assert admin.items("quarantine") == []


def test_a_message_that_a_recipient_refuses_stays(any_broker):
    admin = rejecting(any_broker, b"{}")
    filler = Stream(any_broker, "plant/all", topics=["logistics/>", "filler"])
    admin.put("namespaces/plant", {"max_bytes": "64KiB"})
    client = any_broker.raw()
    wait_until(lambda: client.publish("filler", bytes(16_000)), bool, "a refusal")
    release = "quarantine:release?event=docked&force=true"
    assert "max_bytes" in admin.post(release, expect=503)["detail"]
    admin.put("namespaces/plant", {})
    assert admin.post(release)["released"] == 1
    assert filler.payloads()[-1] == "{}"


def test_past_the_quota_the_client_is_disconnected_unacknowledged(launch):
    broker = launch(AUTOMATIC, "--max-quarantine-size", "2KiB", shards=2)
    admin, client = rejecting(broker, bytes(1500)), broker.raw(version=4)
    client.send(wire.publish(GOOD_TOPIC, bytes(1500), qos=1, version=4))
    assert client.at_end()
    broker.log.wait_for("max_quarantine_size")
    assert admin.delete("quarantine?event=docked") == {"removed": 1}
    assert kept_payloads(rejecting(broker, b"room")) == [b"room"]


def test_it_survives_a_kill_other_shards_and_a_restore(launch, tmp_path):
    first = launch(AUTOMATIC, shards=2)
    admin = rejecting(first, b"discarded", b"1", LARGE)
    admin.delete(f"quarantine/{admin.items('quarantine')[0]['id']}")
    rejecting(first, b"2")
    first.kill()
    second = launch(AUTOMATIC, data_dir=first.data_dir, shards=3)
    before = rejecting(second, b"3").items("quarantine")
    output_of(*cli(second, "backup", tmp_path / "backup"))
    output_of(SWITCHYARD, "restore", tmp_path / "backup", "--data-dir", tmp_path / "restored")
    restored = Admin(launch(AUTOMATIC, data_dir=tmp_path / "restored", shards=1))
    assert restored.items("quarantine") == before
    assert kept_payloads(restored) == [b"1", LARGE, b"2", b"3"]


def test_damage_is_named_and_a_repair_frees_its_room(launch):
    broker = launch(AUTOMATIC, shards=1)
    rejecting(broker, b"damaged", LARGE)
    broker.close_clients()
    broker.stop()
    path = min(broker.data_dir.glob("log/quarantine-*"))
    path.write_bytes(path.read_bytes().replace(b"damaged", b"Damaged"))
    broker = launch(AUTOMATIC, data_dir=broker.data_dir, shards=1)
    assert path.name in Admin(broker).get("quarantine", expect=503)["detail"]
    broker.stop()
    assert b"the quarantine" in run(SWITCHYARD, "storage", "repair", "--data-dir",
                                    broker.data_dir).stdout
    broker = launch(AUTOMATIC, data_dir=broker.data_dir, shards=1)
    assert kept_payloads(Admin(broker)) == [LARGE]
    Admin(broker).delete("quarantine?event=docked")
    assert broker.metric("quarantine_bytes") == 0


@pytest.mark.parametrize("qos", [1, 2])
def test_the_verbs_with_a_real_client(any_broker, qos):
    def verb(*words):
        return json.loads(output_of(*cli(any_broker, "quarantine", *words, "--json")))

    admin = rejecting(any_broker)
    for payload in "abcd":
        output_of(*any_broker.mosquitto("pub", "311"), "-q", qos, "-r", "-t", GOOD_TOPIC,
                  "-m", payload)
    a, b, _, _ = [item["id"] for item in verb("list", "docked")["items"]]
    assert GOOD_TOPIC in output_of(*cli(any_broker, "quarantine", "list")).decode()
    assert verb("get", a)["qos"] == qos
    assert "JSON" in error_of(*cli(any_broker, "quarantine", "release", a))
    assert verb("release", a, "--force")["released"] == 1
    assert [message["payload"] for message in admin.items("retained")] == ["a"]
    verb("discard", b)
    assert verb("release-all", "docked", "--force")["released"] == 2
    assert [message["payload"] for message in admin.items("retained")] == ["d"]
    assert verb("discard-all", "docked") == {"removed": 0}
