"""Payloads that are costly to check, and keywords beside a $ref."""

import json

import pytest

from harness.admin import Admin
from harness.catalog import BAD_PAYLOAD

BOUNDED = {"$ref": "#/$defs/n", "maximum": 5, "$defs": {"n": {"type": "integer"}}}


def enforce(broker, schema, **options):
    return Admin(broker).put("events/e", {"template": "e", "schema": schema, "enforce": "reject"},
                             **options)


def test_a_string_of_4_mib_is_judged_rightly_by_a_pattern_with_long_repeats(any_broker):
    enforce(any_broker, {"pattern": r"[a-z0-9]{1,64}@[a-z]{1,255}\.com"})
    reader, writer = any_broker.raw().subscribe("e"), any_broker.raw()
    body = ("a" * 70 + "@" + "b" * 250) * 13_000
    good, bad = json.dumps(body + ".com"), json.dumps(body + ".org")
    assert writer.publish("e", bad.encode()) == BAD_PAYLOAD
    assert writer.publish("e", good.encode()) == 0
    assert reader.message().payload == good.encode()
    problem = Admin(any_broker).post("publish", {"topic": "e", "payload": bad}, expect=400)
    assert "is not of the pattern" in problem["detail"]
    Admin(any_broker).post("publish", {"topic": "e", "payload": good})
    assert reader.message().payload == good.encode()


def test_a_bound_beside_a_reference_is_enforced_kept_and_exported(any_broker):
    enforce(any_broker, BOUNDED)
    writer = any_broker.raw()
    assert [writer.publish("e", each) for each in (b"5", b"6")] == [0x10, BAD_PAYLOAD]
    assert enforce(any_broker, BOUNDED | {"maximum": 6}, expect=409)["pointer"] == "/maximum"

    admin = Admin(any_broker)
    document = admin.get("asyncapi")
    exported = document["components"]["schemas"]["e"]
    assert "$ref" not in exported and exported["maximum"] == 5
    assert exported["allOf"] == [{"$ref": "#/components/schemas/e/$defs/n"}]
    admin.delete("events/e")
    admin.post("asyncapi", {"document": json.dumps(document)})
    assert admin.get("events/e")["schema"] == BOUNDED


BESIDE = {"$ref": "#/components/schemas/n", "maximum": 5}


def imported(broker, version, channel):
    return Admin(broker).post("asyncapi", {"enforce": "reject", "document": json.dumps({
        "asyncapi": version, "info": {"title": "t", "version": "1"}, "channels": channel,
        "components": {"schemas": {"n": {"type": "integer"}}}})})


@pytest.mark.parametrize("payload", [
    BESIDE, {"schemaFormat": "application/schema+json;version=draft-07", "schema": BESIDE},
], ids=["plain", "with a format"])
def test_an_import_keeps_a_bound_beside_a_reference(any_broker, payload):
    imported(any_broker, "3.0.0", {"e": {"address": "e", "messages": {"m": {"payload": payload}}}})
    writer = any_broker.raw()
    assert [writer.publish("e", each) for each in (b"5", b"6", b"0.5")] == [
        0x10, BAD_PAYLOAD, BAD_PAYLOAD]


@pytest.mark.parametrize("schema, keyword", [
    (BESIDE, "maximum"), ({"enum": ["a", "b"], "pattern": "a"}, "pattern"),
    ({"type": "integer", "pattern": "1"}, "type"),
])
def test_an_import_names_what_a_level_is_not_held_to(any_broker, schema, keyword):
    note, = imported(any_broker, "2.6.0", {"e/{id}": {"parameters": {"id": {"schema": schema}}}})[
        "notes"]
    assert note.endswith(f"schema.{keyword}: a level is not held to this")
