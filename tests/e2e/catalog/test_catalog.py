"""Events over REST and the command line, and their enforcement on real clients."""

import json

import pytest

from harness import manual, wire
from harness.admin import Admin, cli, quote
from harness.backends import AUTOMATIC
from harness.catalog import (BAD_PAYLOAD, BAD_TOPIC, DOCKED, GOOD_PAYLOAD, GOOD_TOPIC,
                             ROOT_OF_DOCKED, catalog_of, empty)
from harness.programs import error_of, output_of
from harness.waiting import wait_until

LOOSER = DOCKED["schema"] | {"required": []}
# The topic below the root, the payload, the reason code, and what the reason must name.
BREACHES = [
    ("/se/7/imo9321483", GOOD_PAYLOAD, BAD_TOPIC, "country"),
    ("/nl/7.5/imo9321483", GOOD_PAYLOAD, BAD_TOPIC, "berth"),
    ("/nl/7/imo93214830", GOOD_PAYLOAD, BAD_TOPIC, "shipId"),
    ("/nl/7", GOOD_PAYLOAD, BAD_TOPIC, "shipId"),
    ("/nl/7/imo9321483", b"{}", BAD_PAYLOAD, "draught"),
    ("/nl/7/imo9321483", b'{"draught": "deep"}', BAD_PAYLOAD, "draught"),
    ("/nl/7/imo9321483", b'{"draught": 1', BAD_PAYLOAD, "JSON"),
]


@pytest.fixture
def admin(shared):
    yield Admin(shared)
    empty(shared)


def names(items):
    return [item["name"] for item in items]


def counts(admin, name="docked"):
    traffic = admin.get(f"events/{name}")["traffic"]
    return tuple(traffic[key] for key in ("checked", "bad_topics", "bad_payloads", "rejected"))


def test_an_event_is_created_read_replaced_and_deleted(admin):
    made = admin.put("events/docked", DOCKED, expect=201)
    assert DOCKED.items() <= made.items()
    assert (made["root"], made["version"]) == (ROOT_OF_DOCKED, "v1")
    assert admin.put("events/docked", admin.get("events/docked"), expect=200) == made
    assert admin.put("events/docked", DOCKED | {"owner": "pilots"})["owner"] == "pilots"
    assert "docked" in admin.put("events/other", {"template": ROOT_OF_DOCKED}, expect=409)["detail"]
    admin.delete("events/docked", expect=204)
    admin.get("events/docked", expect=404)


def test_a_bad_event_is_refused_with_its_field(admin):
    for change, field in [
        ({"template": "a/{b"}, "template"),
        ({"template": "{a}/b"}, "template"),
        ({"template": "a/+"}, "template"),
        ({"template": "a/{b}/{b}"}, "template"),
        ({"levels": {"c": {"type": "integer"}}}, "levels.c"),
        ({"levels": {"b": {"pattern": "("}}}, "levels.b"),
        ({"levels": {"b": {"enum": ["x"], "type": "integer"}}}, "levels.b"),
        ({"schema": {"type": "text"}}, "schema"),
        ({"schema": {"$ref": "other.json"}}, "schema"),
        ({"enforce": "always"}, "enforce"),
        ({"shema": {}}, "shema"),
    ]:
        assert admin.put("events/a", {"template": "a/{b}"} | change, expect=400)["field"] == field
    assert catalog_of(admin) == {}


def test_a_search_needs_every_word_somewhere_in_the_event(admin):
    admin.put("events/docked", DOCKED)
    admin.put("events/loaded", {"template": "logistics/crane/loaded/v1/{id}", "owner": "cranes"})
    for words, found in [("", ["docked", "loaded"]), ("LOGISTICS", ["docked", "loaded"]),
                         ("moored", ["docked"]), ("draught", ["docked"]), ("cranes v1", ["loaded"]),
                         ("cranes moored", [])]:
        assert names(admin.items(f"events?q={quote(words)}", limit=1)) == found, words


def test_a_breaking_schema_is_refused_on_every_way_in_unless_forced(admin):
    admin.put("events/docked", DOCKED)
    broken = DOCKED | {"schema": LOOSER}
    exported = admin.get("asyncapi")
    exported["components"]["schemas"]["docked"] = LOOSER
    for method, path, body in [("PUT", "events/docked", broken),
                               ("PUT", "config", {"events": {"renamed": broken}}),
                               ("POST", "asyncapi", {"document": json.dumps(exported)})]:
        problem = admin.request(method, path, body, expect=409)
        assert problem["pointer"] == "/required"
        assert "draught" in problem["detail"] and "docked/v2" in problem["detail"]
    assert catalog_of(admin) == {"docked": DOCKED}

    admin.put("events/docked", DOCKED | {"schema": LOOSER | {"required": ["draught", "flag"]}})
    assert admin.put("events/docked?force=true", broken)["schema"] == LOOSER
    assert "forced 1 breaking schema" in json.dumps(admin.get("audit?kind=change&limit=1"))


def test_versions_run_side_by_side_each_with_its_traffic_and_subscribers(shared, admin):
    admin.put("events/docked", DOCKED)
    for version in "v10", "v2":
        admin.put(f"events/docked-{version}", DOCKED | {
            "template": DOCKED["template"].replace("v1", version), "schema": LOOSER})
    shared.raw().subscribe("logistics/port/ship/docked/+/nl/#")
    shared.raw().subscribe("logistics/port/ship/docked/v2/#")
    assert shared.raw().publish(GOOD_TOPIC.replace("v1", "v2"), b"{}") == 0
    assert shared.raw().publish(GOOD_TOPIC.replace("v1/nl", "v10/se"), b"{}") == BAD_TOPIC
    versions = admin.get("events/docked-v2")["versions"]
    assert [(each["version"], each["subscribers"]) for each in versions] == [
        ("v1", 1), ("v2", 2), ("v10", 1)]
    assert versions[1]["rate"] > 0 and versions[2]["rate"] == 0


def test_reject_refuses_with_a_reason_and_delivers_only_what_fits(shared, admin):
    admin.put("events/docked", DOCKED)
    watcher, publisher = shared.raw().subscribe("#"), shared.raw("crane")
    for below, payload, reason, named in BREACHES:
        publisher.send(wire.publish(ROOT_OF_DOCKED + below, payload, qos=1, retain=True))
        answer = publisher.expect(wire.PUBACK)
        assert answer[2] == reason and named.encode() in answer, answer
    assert admin.items("retained") == []
    fitting = [GOOD_TOPIC, GOOD_TOPIC.replace("/7/", "/_null_/"), ROOT_OF_DOCKED + "0/free"]
    for topic in fitting:
        assert publisher.publish(topic, GOOD_PAYLOAD) == 0
        assert watcher.message().topic == topic

    assert counts(admin) == (9, 4, 3, 7)
    assert shared.metric("event_rejected_total", event="docked") == 7
    violations = admin.items("violations?event=docked", limit=3)
    assert [(each["topic"], each["payload"], each["client_id"], each["rejected"])
            for each in reversed(violations)] == [
        (ROOT_OF_DOCKED + below, payload.decode(), "crane", True)
        for below, payload, *_ in BREACHES]


def test_warn_counts_and_delivers_and_off_does_not_look(shared, admin):
    watcher, publisher = shared.raw().subscribe("#"), shared.raw()
    for mode, expected in ("off", (0, 0, 0, 0)), ("warn", (7, 4, 3, 0)):
        admin.put("events/docked", DOCKED | {"enforce": mode})
        for below, payload, _, _ in BREACHES:
            assert publisher.publish(ROOT_OF_DOCKED + below, payload) == 0
            assert watcher.message().payload == payload
        assert counts(admin) == expected
    assert [each["rejected"] for each in admin.items("violations")] == [False] * 7


def test_a_client_that_cannot_be_told_is_counted_and_stays_connected(shared, admin):
    admin.put("events/docked", DOCKED)
    before = shared.metric("messages_dropped_total", reason="rejected")
    watcher, old = shared.raw().subscribe("#"), shared.raw(version=4)
    old.send(wire.publish(GOOD_TOPIC, b"{}", version=4))
    old.publish(GOOD_TOPIC, b"{}")
    old.publish(GOOD_TOPIC, GOOD_PAYLOAD)
    assert watcher.message().payload == GOOD_PAYLOAD
    shared.wait_for_metric("messages_dropped_total", before + 2, reason="rejected")


def test_wills_rest_and_views_are_held_to_the_event_too(shared, admin):
    admin.put("events/docked", DOCKED)
    assert shared.socket().connect(will=(GOOD_TOPIC, "{}")) == BAD_PAYLOAD
    problem = admin.post("publish", [{"topic": "free", "payload": "1", "retain": True},
                                     {"topic": GOOD_TOPIC, "payload": "{}"}], expect=400)
    assert "draught" in problem["detail"] and admin.items("retained") == []

    admin.put("views/renamer", {"spec": f"map raw to {GOOD_TOPIC}"})
    watcher, publisher = shared.raw().subscribe("logistics/#"), shared.raw()
    for payload in b"{}", GOOD_PAYLOAD:
        assert publisher.publish("raw", payload) == 0
    assert watcher.message().payload == GOOD_PAYLOAD


def test_the_verbs_change_only_what_they_are_given(shared, admin):
    def verb(*words, stdin=b""):
        return output_of(*cli(shared, *words), stdin=stdin).decode()

    verb("event", "set", "docked", "-f", "-", stdin=b"\xef\xbb\xbf" + json.dumps(DOCKED).encode())
    verb("event", "set", "docked", "--enforce", "warn")
    assert catalog_of(admin) == {"docked": DOCKED | {"enforce": "warn"}}
    loosen = ("event", "set", "docked", "--schema-file", "-")
    assert "draught" in error_of(*cli(shared, *loosen), stdin=json.dumps(LOOSER).encode())
    verb(*loosen, "--force", stdin=json.dumps(LOOSER).encode())
    assert json.loads(verb("event", "get", "docked", "--json"))["schema"] == LOOSER
    assert DOCKED["template"] in verb("event", "list", "ship moored")

    shared.raw("\u202ecrane").publish(ROOT_OF_DOCKED + "/se/7/imo9321483")
    row, = verb("violations", "docked").splitlines()[1:]
    assert "country" in row and "crane" in row and "\u202e" not in row
    verb("event", "delete", "docked")
    assert "docked" in error_of(*cli(shared, "event", "get", "docked"))


def test_an_event_is_enforced_from_the_first_message_after_a_crash(launch):
    first = launch(AUTOMATIC, shards=2)
    Admin(first).put("events/docked", DOCKED)
    first.kill()
    second = launch(AUTOMATIC, data_dir=first.data_dir, shards=2)
    assert second.raw().publish(GOOD_TOPIC, b"{}") == BAD_PAYLOAD
    wait_until(lambda: counts(Admin(second)), (1, 0, 1, 1).__eq__, "the count")


@pytest.mark.parametrize("page", ["catalog.md", "schemas.md"])
def test_each_example_in_the_manual_prints_what_it_shows(shared, admin, page):
    manual.follow(page, shared)
