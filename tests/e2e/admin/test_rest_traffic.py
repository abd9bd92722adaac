"""The routes that show live traffic: the tree of topics, watches, and the status's figures."""

import pytest

from harness.admin import Admin, quote
from harness.backends import AUTOMATIC


@pytest.fixture
def admin(any_broker):
    return Admin(any_broker)


def levels(admin, query, limit=100):
    return {item["level"]: item for item in admin.items(f"topics?{query}", limit)}


def test_the_tree_joins_retained_and_sampled_topics_level_by_level(any_broker, admin):
    client = any_broker.paho()
    names = [f"{number:03}" for number in range(700)]
    client.publish_all([(f"site/{name}/state", name) for name in names], qos=1, retain=True)
    client.publish_all([("site", "é" * 200), ("site-b", b"\xff"), ("/lead", "1"), ("site/", "2"),
                        ("site/gone", "3"), ("site/gone", "")], qos=1, retain=True)
    client.publish("site/live", "event", qos=1)

    top = levels(admin, "", 2)
    assert [level for level in top if level != "$SYS"] == ["", "site", "site-b"]
    site = top["site"]
    assert (site["has_children"], site["retained"], site["rate"] > 0) == (True, True, True)
    assert (site["last"]["payload"], site["last"]["payload_bytes"]) == ("é" * 96, 400)
    assert not top["site-b"]["has_children"] and top["site-b"]["last"]["payload_base64"] == "/w=="
    assert [item["topic"] for item in levels(admin, "under=").values()] == ["/lead"]

    below = levels(admin, "under=site", 300)
    assert list(below) == ["", *names, "gone", "live"]
    assert (below["007"]["has_children"], below["007"]["last"]) == (True, None)
    assert [(below[level]["retained"], below[level]["last"]["payload"])
            for level in ("gone", "live")] == [(False, "3"), (False, "event")]
    assert list(levels(admin, "under=site&prefix=01", 3)) == names[10:20]
    assert admin.get(f"topics?under={quote('a/#')}", expect=400)["field"] == "under"


def test_without_sampling_the_tree_has_only_what_is_retained(launch):
    broker = launch(AUTOMATIC, "--discovery-topics", "0", shards=2)
    client = broker.paho()
    client.publish("a/live", "1", qos=1)
    client.publish("a/kept", "x" + "é" * 200, qos=1, retain=True)
    kept, = Admin(broker).items("topics?under=a")
    assert (kept["level"], kept["rate"], kept["last"]["payload"]) == ("kept", 0, "x" + "é" * 95)


def test_a_watch_gives_each_matching_message_once_until_it_is_ended(any_broker, admin):
    watch = "watches/" + admin.post("watches", {"filter": "a/>"})["id"]
    client = any_broker.paho()
    client.publish_all([("a/1", "one"), ("b", "other"), ("a/2", "two")], qos=1)
    seen = admin.get(watch)
    assert [(each["topic"], each["payload"], each["qos"]) for each in seen["messages"]] == [
        ("a/1", "one", 1), ("a/2", "two", 1)]
    assert admin.get(watch) == {"messages": [], "missed": 0}
    admin.get("watches/" + watch[-8:], expect=404)
    admin.delete(watch)
    admin.get(watch, expect=404)

    assert admin.post("watches", {"filter": "a/#/b"}, expect=400)["field"] == "filter"
    for _ in range(16):
        admin.post("watches", {"filter": "#"})
    assert "16 watches" in admin.post("watches", {"filter": "#"}, expect=409)["detail"]


def test_the_status_has_totals_latencies_and_the_callers_token(any_broker, admin):
    any_broker.paho().publish("a", "1", qos=1, retain=True)
    status = Admin(any_broker, admin.put("tokens/wall", {"role": "read"})["token"]).get("status")
    assert status["token"] == {"name": "wall", "role": "read"}
    for name in "clients", "retained", "messages_received":
        assert status["totals"][name] == 1
    latency = status["latency"]
    assert len(latency["turn"]) == len(latency["commit"]) == len(latency["bounds_seconds"]) + 1
    assert 0 < sum(latency["turn"]) <= any_broker.metric("turn_seconds_bucket", le="+Inf")
    assert 0 < sum(latency["commit"]) <= any_broker.metric("storage_commit_seconds_count")
