"""Defining namespaces, streams and subscriptions, by the REST API and its verbs."""

import json

import pytest

from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.programs import error_of, output_of
from harness.streams import Stream

STREAM = {"topics": ["fleet/*/*/engine/>"], "partitions": 8, "routing": "round_robin",
          "key": "${topic(3)}", "retention": {"max_age": "7d", "max_bytes": 10737418240}}
SUBSCRIPTION = {"type": "key_shared", "start": "earliest",
                "topics": ["fleet/eu/>", "!fleet/eu/test/>"],
                "filter": 'attributes.action = "overheated"', "ack_deadline": "30s",
                "retry": {"min": "1s", "max": "45s"},
                "dead_letter": {"topic": "dead/${topic()}", "max_attempts": 5}}
DEFINITIONS = {"namespaces/fleet": {"max_bytes": 1 << 40, "max_streams": 3},
               "streams/fleet/engine": STREAM,
               "streams/fleet/engine/subscriptions/alarms": SUBSCRIPTION}


@pytest.fixture
def admin(any_broker):
    """With one of each."""
    admin = Admin(any_broker)
    for path, body in DEFINITIONS.items():
        assert body.items() <= admin.put(path, body, expect=201).items()
    return admin


def changes(admin):
    return [(event["action"], event["subject"], event["detail"])
            for event in reversed(admin.items("audit?kind=change"))]


def test_what_get_gives_can_be_put_back_and_changes_nothing(admin):
    for path in DEFINITIONS:
        answer = admin.get(path)
        assert admin.put(path, answer, expect=200) == answer
    assert changes(admin) == [("namespace.set", "fleet", "added 1 namespace"),
                              ("stream.set", "fleet/engine", "added 1 stream"),
                              ("subscription.set", "fleet/engine/alarms", "added 1 subscription")]
    shards = [each["shard"] for each in admin.get("streams/fleet/engine")["partition_status"]]
    assert sorted(shards) == [0] * 4 + [1] * 4


def test_a_refused_change_names_its_cause_and_changes_nothing(admin):
    before = admin.get("config")
    alarms = "streams/fleet/engine/subscriptions/alarms"
    for method, path, body, expected in [
        ("PUT", "streams/fleet/engine", {}, (409, "partitions", None)),
        ("PUT", "streams/fleet/b", {"topics": ["a/#/b"]}, (400, "topics[0]", 3)),
        ("PUT", "streams/fleet/b", {"topics": ["$sub/>"]}, (400, "topics[0]", 1)),
        ("PUT", "streams/.fleet/b", {}, (400, "namespace", None)),
        ("PUT", "streams/fleet%2Fengine/alarms", {}, (400, None, None)),
        ("PUT", alarms, {"type": "shared"}, (409, "type", None)),
        ("PUT", alarms, SUBSCRIPTION | {"start": "latest"}, (409, "start", None)),
        ("PUT", alarms, {"filter": "attributes.a = b"}, (400, "filter", 16)),
        ("PUT", "streams/fleet/none/subscriptions/a", {}, (404, None, None)),
        ("PUT", "namespaces/fleet", {"max_streams": 0}, (409, None, None)),
        ("DELETE", "namespaces/fleet", None, (409, None, None)),
        ("DELETE", "streams/fleet/none", None, (404, None, None)),
        ("DELETE", alarms + "2", None, (404, None, None)),
        ("GET", "streams/fleet/engine/messages?partition=8", None, (400, "partition", None)),
        ("GET", "streams/fleet/engine/messages?offset=-1", None, (400, "offset", None)),
        ("GET", "streams/fleet/engine/messages?cursor=61", None, (400, "cursor", None)),
    ]:
        problem = admin.request(method, path, body, expect=expected[0])
        assert (problem["status"], problem.get("field"), problem.get("column")) == expected, path
    assert admin.get("config") == before


def test_lists_and_deletions(admin):
    for path in "fleet/tyres", "fleet2/a", "bare/a", "fleet/engine/subscriptions/all":
        admin.put(f"streams/{path}", {})

    def names(path):
        return [item["name"] for item in admin.items(path, limit=1)]

    assert names("namespaces") == ["bare", "fleet", "fleet2"]
    assert names("streams") == ["a", "engine", "tyres", "a"]
    assert names("streams/fleet") == ["engine", "tyres"]
    assert names("streams/fleet/engine/subscriptions") == ["alarms", "all"]
    assert admin.get("namespaces/bare")["stream_count"] == 1
    for path in "bare/a", "fleet/engine/subscriptions/all", "fleet/engine", "fleet/tyres":
        admin.delete(f"streams/{path}")
        admin.get(f"streams/{path}", expect=404)
    assert changes(admin)[-2][2] == "removed 1 stream; removed 1 subscription"
    assert names("namespaces") == ["fleet", "fleet2"]
    admin.delete("namespaces/fleet")
    assert names("namespaces") == ["fleet2"]


def test_a_document_of_rules_sets_streams_and_deletes_none(admin, any_broker, launch, tmp_path):
    any_broker.raw().publish("fleet/eu/7/engine/heat", b"90")
    exported = admin.get("config")
    assert exported["streams"] == {"fleet/engine": STREAM}
    assert not admin.put("config", exported)["differs"]
    document = {"streams": {"fleet/tyres": {}}}
    for path in "config?dry_run=true", "config":
        assert admin.put(path, document)["streams"] == {
            "added": ["fleet/tyres"], "changed": [], "removed": [], "kept": ["fleet/engine"]}
    assert admin.get("streams/fleet/engine")["stored_messages"] == 1
    assert admin.get("config")["subscriptions"] == {"fleet/engine/alarms": SUBSCRIPTION}
    problem = admin.put("config", {"users": {"a": {}}, "streams": {"fleet/engine": {}}}, expect=409)
    assert problem["field"] == "streams.fleet/engine.partitions"
    assert admin.items("users") == []

    (tmp_path / "rules.json").write_text(json.dumps(exported))
    assert Admin(launch(AUTOMATIC, "--initial-rules", tmp_path / "rules.json")).get(
        "config") == exported


def test_definitions_and_messages_survive_kill_9(admin, any_broker, launch):
    gone = Stream(any_broker)
    any_broker.raw().publish("plant/flow", b"of the deleted one")
    admin.delete(gone.path)
    stream = Stream(any_broker)
    assert any_broker.raw().publish("plant/flow", b"kept") == 0
    stream.change(partitions=3)
    before = admin.get("config")
    any_broker.kill()
    stream.admin = Admin(launch(AUTOMATIC, data_dir=any_broker.data_dir, shards=2))
    assert stream.admin.get("config") == before
    assert stream.status("next_offset") == [1, 0, 0]
    assert stream.payloads() == ["kept"]


def test_status_and_metrics_show_storage(admin, any_broker):
    any_broker.raw().publish("fleet/eu/abc/engine/heat", b"90")
    storage = admin.get("status")["storage"]
    assert storage.pop("stream_bytes") == any_broker.metric("partition_bytes") > 0
    assert storage == {"health": "ok", "fsync": "always", "streams": 1, "partitions": 8,
                       "subscriptions": 1, "backlog_bytes": 0}
    assert any_broker.metric("partition_next_offset", namespace="fleet", stream="engine") == 1
    assert any_broker.metric("stream_messages_total") == 1
    assert any_broker.metric("storage_health", state="ok") == any_broker.metric("storage_health")
    assert any_broker.metric("namespace_limit_bytes", namespace="fleet") == 1 << 40
    assert any_broker.metric("subscription_consumers", subscription="alarms") == 0
    output_of("promtool", "check", "metrics", stdin=any_broker.get("/metrics").text.encode())


def test_the_verbs_change_only_what_they_are_given(any_broker):
    def table(*words, stdin=b""):
        text = output_of(*cli(any_broker, *words), stdin=stdin).decode()
        return [line.split() for line in text.splitlines()]

    table("namespace", "set", "a", "--max-bytes", "1MiB")
    table("namespace", "set", "a", "--max-streams", "2")
    assert table("namespace", "list")[1:] == [["a", "0", "2", "0", "1048576"]]
    assert ["max_streams", "2"] in table("namespace", "get", "a")
    table("stream", "set", "a/b", "--topic", "t/>", "--topic", "!t/x", "--max-age", "24h")
    table("publish", "t/1", "hello", "--qos", "1", "--property", "key=k")
    grown = table("stream", "set", "a/b", "--partitions", "2", "--max-bytes", "1GiB")
    assert grown == table("stream", "get", "a/b")
    assert [row[0] for row in grown[-3:]] == ["PARTITION", "0", "1"]
    assert all(row in grown for row in (["retention.max_age", "1d"], ["topics", "t/>"], ["!t/x"]))
    assert table("stream", "list") == table("namespace", "streams", "a")
    assert table("stream", "list")[1][:4] == ["a", "b", "2", "1"]
    assert table("stream", "messages", "a/b", "--limit", "1")[1][2:5] == ["k", "t/1", "hello"]
    table("subscription", "set", "a/b/c", "-", stdin=json.dumps(SUBSCRIPTION).encode())
    table("subscription", "set", "a/b/c", "--max-attempts", "2")
    assert ["dead_letter.topic", "dead/${topic()}"] in table("subscription", "get", "a/b/c")
    assert table("subscription", "list", "a/b")[1][:2] == ["c", "key_shared"]
    for words, cause in [(("stream", "get", "a"), "2 names"),
                         (("subscription", "get", "a//c"), "3 names"),
                         (("stream", "set", "a/b", "--replace"), "cannot be lowered"),
                         (("stream", "set", "a/b", "-", "--key", "k"), "not both")]:
        assert cause in error_of(*cli(any_broker, *words))
    for group, name in ("subscription", "a/b/c"), ("stream", "a/b"), ("namespace", "a"):
        table(group, "delete", name)
    assert table("namespace", "list")[1:] == []
