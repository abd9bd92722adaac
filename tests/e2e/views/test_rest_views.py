"""Defining and previewing views, by the REST API and its verbs."""

import json
import sqlite3
from contextlib import closing

import pytest

from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.programs import SWITCHYARD, error_of, output_of, run
from harness.streams import Stream
from harness.views import Views

SPLIT = "map in to out/<expand()>"
STEERED = "map in to <scalar(/to)>"


@pytest.fixture
def admin(views):
    return views.admin


def preview(admin, spec, payload="", **fields):
    return admin.post("views:preview", {"spec": spec, "topic": "in", "payload": payload, **fields})


def claims(*names):
    """Views that all want the topic `out`, and each give it their own name."""
    return [{"name": name, "spec": f"map in to out as <value(/{name})>", "within": None}
            for name in names]


def test_a_view_is_created_replaced_and_deleted(views, admin):
    views.keep("in", [5, 6])
    created = admin.put("views/v", {"spec": SPLIT, "within": "$smart/out/0"}, expect=201)
    assert created == {"name": "v", "spec": SPLIT, "within": "$smart/out/0",
                       "rank": created["rank"], "sources": 1, "published": 1, "removed": 0,
                       "topics": 1, "waiting": 0, "skipped": {"outside_within": 1}}
    assert admin.get("views/v") == admin.put("views/v", created, expect=200) == created
    replaced = admin.put("views/v", {"spec": SPLIT}, expect=200)
    assert (replaced["rank"], replaced["within"]) == (created["rank"], None)
    assert views.retained("out/#") == {"out/0": "5", "out/1": "6"}
    admin.delete("views/v", expect=204)
    assert views.retained("out/#") == {}
    for method in "GET", "DELETE":
        assert 'no view "v"' in admin.request(method, "views/v", expect=404)["detail"]
    assert [(each["action"], each["subject"], each["detail"])
            for each in admin.get("audit?kind=change&limit=3")["items"]] == [
        ("view.delete", "v", "removed 1 view"), ("view.set", "v", "changed 1 view"),
        ("view.set", "v", "added 1 view")]


def test_a_bad_specification_is_refused_with_its_column_and_what_was_expected(views, admin):
    views.set("v", SPLIT)
    before = admin.get("config")
    for body, field, column, expected, detail in [
        ({"spec": "map a into b"}, "spec", 7, '"to"', 'spec, column 7: expected "to"'),
        ({"spec": "map a\n  into b"}, "spec", 9, '"to"', "(line 2, column 3)"),
        ({"spec": ""}, "spec", 1, '"map"', 'expected "map"'),
        ({"spec": "map a to b type STRING"}, "spec", 12, "", '"type" clause is not supported'),
        ({"spec": SPLIT, "within": "a/#/b"}, "within", 3, "", "within, column 3: "),
        ({"spec": SPLIT, "within": "$smart/a/#/b"}, "within", 10, "", "within, column 10: "),
    ]:
        for method, path, whole, prefix in [
                ("PUT", "views/v", body, ""), ("POST", "views:preview", body | {"topic": "a"}, ""),
                ("PUT", "config", {"views": [body | {"name": "v"}]}, "views[0].")]:
            problem = admin.request(method, path, whole, expect=400)
            assert (problem["field"], problem["column"]) == (prefix + field, column)
            assert problem["expected"] == (expected or problem["expected"])
            assert problem["expected"] in problem["detail"] and detail in problem["detail"]
    assert admin.get("config") == before


def test_any_other_problem_names_its_field(admin):
    for method, path, body, field in [
        ("PUT", "views/v", {}, "spec"),
        ("PUT", "views/v", {"spec": SPLIT, "inside": "a"}, "inside"),
        ("PUT", "views/v", {"spec": SPLIT, "within": ""}, "within"),
        ("PUT", "views/v", {"spec": SPLIT, "name": "w"}, "name"),
        ("PUT", "views/a%22b", {"spec": SPLIT}, "name"),
        ("POST", "views:preview", {"spec": SPLIT}, "topic"),
        ("POST", "views:preview", {"spec": SPLIT, "topic": "a/#"}, "topic"),
        ("POST", "views:preview", {"spec": SPLIT, "topic": "in", "payload": [1]}, "payload"),
        ("PUT", "config", {"views": {"v": {"spec": SPLIT}}}, "views"),
        ("PUT", "config", {"views": [{"spec": SPLIT}]}, "views[0].name"),
        ("PUT", "config", {"views": claims("a", "a")}, "views[1].name"),
        ("PUT", "config", {"views": claims("a"), "users": {"u": {"profile": "none"}}},
         "users.u.profile"),
    ]:
        assert admin.request(method, path, body, expect=400)["field"] == field, body
    assert admin.items("views") == []


def test_a_view_that_a_payload_can_steer_gets_a_warning(views, admin):
    for answer in views.set("v", STEERED), views.get("v"), preview(admin, STEERED):
        assert "within" in answer["warning"]
    for answer in views.set("v", STEERED, within="out/>"), views.set("v", SPLIT):
        assert "warning" not in answer


def test_a_preview_gives_the_messages_and_saves_nothing(views, admin):
    watcher = views.watch("out/#")
    assert preview(admin, SPLIT, '{"a":1.50,"b":[],"+":0}', within="out/a") == {
        "selected": True, "truncated": False, "skipped": {"invalid_topic": 1, "outside_within": 1},
        "items": [{"topic": "out/a", "payload": "1.50", "qos": 0, "retain": False,
                   "properties": {}}]}
    assert preview(admin, SPLIT, "[1]", topic="other") == {
        "selected": False, "truncated": False, "skipped": {}, "items": []}
    assert preview(admin, SPLIT, "[1")["skipped"] == {"not_json": 1}
    source = {"topic": "in", "payload_base64": "/w==", "qos": 2, "retain": True,
              "properties": {"message_expiry": "5s", "content_type": "x"}}
    for clause, changed in ("", {}), (" with properties QOS:1, RETAIN:false, EXPIRY:60s", {
            "qos": 1, "retain": False,
            "properties": {"message_expiry": "60s", "content_type": "x"}}):
        answer = admin.post("views:preview", source | {"spec": "map in to out/x" + clause})
        assert answer["items"] == [source | {"topic": "out/x"} | changed]
    assert views.received(watcher, 0) == admin.items("views") == []


def test_a_preview_inserts_the_live_retained_value(views, admin):
    spec = "map in to out insert other at /x default 0"
    assert preview(admin, spec, "{}")["items"][0]["payload"] == '{"x":0}'
    views.keep("other", [1])
    assert preview(admin, spec, "{}")["items"][0]["payload"] == '{"x":[1]}'


def test_a_preview_is_bounded(views):
    def summary(spec, payload):
        answer = json.loads(output_of(*cli(views.broker, "view", "preview", spec, "-t", "in", "-f",
                                           "-", "--json"), stdin=json.dumps(payload).encode()))
        return len(answer["items"]), answer["truncated"]

    assert summary(SPLIT, [0] * 10_001) == (10_000, True)
    views.keep("large", "x" * 2**20)
    assert summary(f"{SPLIT} insert large at /x", [{}] * 100) == (16, True)


def test_the_document_of_rules_keeps_and_sets_the_order_of_precedence(views, admin, launch,
                                                                      tmp_path):
    views.keep("in", {name: name for name in "abcd"})
    for view in claims("c", "a", "b"):
        admin.put(f"views/{view['name']}", view)
    assert [view["name"] for view in admin.items("views", limit=2)] == ["a", "b", "c"]
    path = tmp_path / "rules.json"
    path.write_bytes(output_of(*cli(views.broker, "export")))
    exported = json.loads(path.read_text())
    assert exported["views"] == claims("c", "a", "b")
    assert not admin.put("config", exported)["differs"]
    assert admin.put("config", {})["views"]["kept"] == ["c", "a", "b"]
    for route, winner in ("config?dry_run=true", '"c"'), ("config", '"a"'):
        assert admin.put(route, {"views": claims("a", "d", "c")})["views"] == {
            "added": ["d"], "changed": ["c"], "removed": ["b"], "kept": []}
        assert views.retained("out") == {"out": winner}
    assert admin.get("config")["views"] == claims("a", "d", "c")
    assert Admin(launch(AUTOMATIC, "--initial-rules", path)).get("config") == exported


def test_a_documents_streams_record_what_its_views_publish_at_once(any_broker):
    views, stream = Views(any_broker), Stream(any_broker)
    views.keep("in", [7])
    views.admin.put("config", {"views": [{"name": "v", "spec": SPLIT}],
                               "streams": {stream.name: {"topics": ["out/>"], "partitions": 2}}})
    assert stream.payloads(0) + stream.payloads(1) == ["7"]


def test_metrics_count_each_view_and_name_no_topic(views):
    views.set("v", "map private to private/<expand()>")
    for payload in [1, 2, 3], [1], b"{":
        views.keep("private", payload)
    views.keep("private", [1, 2])
    view = views.get("v")
    for name in "sources_total", "published_total", "removed_total", "topics", "waiting":
        assert views.broker.metric(f"view_{name}", view="v") == view[name.removesuffix("_total")]
    assert views.broker.metric("view_skipped_total", view="v", reason="not_json") == 1
    assert (views.broker.metric("views"), view["sources"], view["topics"]) == (1, 4, 2)
    text = views.broker.get("/metrics").text
    assert "private" not in text
    output_of("promtool", "check", "metrics", stdin=text.encode())


def test_the_verbs(views, tmp_path):
    def table(*words):
        return [line.split() for line in
                output_of(*cli(views.broker, "view", *words)).decode().splitlines()]

    path = tmp_path / "view.txt"
    path.write_text("map in\nto <scalar(/to)>\n", encoding="utf-8-sig", newline="\r\n")
    assert "warning" in [row[0] for row in table("set", "v", "--spec-file", path)]
    table("set", "v", "--within", "out/>")
    assert views.get("v")["spec"] == "map in\nto <scalar(/to)>"
    assert ["within", "out/>"] in table("set", "v", SPLIT)
    assert ["within", "-"] in table("set", "v", SPLIT, "--replace")
    assert table("list")[1][0] == "v" and ["topics", "0"] in table("get", "v")
    assert table("preview", SPLIT, "-t", "in", "--payload", "[7]", "-q", "1", "-r")[-1] == [
        "out/0", "1", "true", "7", "-"]
    assert table("delete", "v") == []
    path.write_text(SPLIT, encoding="utf-16")
    for words, cause in [(["set", "v"], "spec: it is required"),
                         (["set", "v", "--spec-file", path], "is not text in UTF-8"),
                         (["preview", SPLIT], "topic: it is required")]:
        assert cause in error_of(*cli(views.broker, "view", *words))


def test_backup_restore_and_verify_carry_views(views, launch, tmp_path):
    views.keep("in", {"a": 1, "b": 2})
    views.admin.put("config", {"views": claims("b", "a")})
    backup, restored = tmp_path / "backup", tmp_path / "restored"
    output_of(*cli(views.broker, "backup", backup))
    output_of(SWITCHYARD, "restore", backup, "--data-dir", restored)
    again = Views(launch(AUTOMATIC, data_dir=restored, shards=1))
    assert again.admin.get("config")["views"] == claims("b", "a")
    assert again.retained("out") == {"out": "2"}
    again.broker.close_clients()
    again.broker.stop()

    with closing(sqlite3.connect(restored / "control.db", isolation_level=None)) as database:
        database.execute("UPDATE entries SET value = replace(value, 'map', 'mop') WHERE name = 'a'")
    cause = 'the view "a": definition.spec, column 1'
    verdict = run(SWITCHYARD, "storage", "verify", "--data-dir", restored)
    assert verdict.returncode == 3 and cause in verdict.stdout.decode()
    assert cause in error_of(*serve_command(AUTOMATIC, restored, shards=1))
