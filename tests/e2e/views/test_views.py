"""Topic views, as MQTT clients see them."""

import pytest

from harness import manual, wire
from harness.admin import log_in
from harness.backends import AUTOMATIC
from harness.streams import Stream
from harness.views import SENTINEL, Views, as_payload, pairs, shared_broker

DEPOT = '{"city":"Oslo","vans":[{"id":"v1","load":{"kg":40}},{"id":"v2","load":{"kg":0}}]}'
EXAMPLES = {
    "map ?depot/ to mirror/<path(1)>": {"mirror/7": DEPOT},
    "map ?depot/ to city/<scalar(/city)> as <value(/vans/0/id)>": {"city/Oslo": '"v1"'},
    "map depot/7 to van/<expand(/vans)>":
        {"van/0": '{"id":"v1","load":{"kg":40}}', "van/1": '{"id":"v2","load":{"kg":0}}'},
    "map ?depot/ to <scalar(/city)>/<expand(/vans,/id)>/<expand(/load)>":
        {"Oslo/v1/kg": "40", "Oslo/v2/kg": "0"},
}


@pytest.fixture(scope="module", params=[1, 2], ids=["1shard", "2shards"])
def shared(request, tmp_path_factory):
    with shared_broker(tmp_path_factory, request.param) as broker:
        yield broker


@pytest.mark.parametrize("retain", [False, True], ids=["event", "state"])
@pytest.mark.parametrize("spec", EXAMPLES, ids=["path", "scalar", "expand", "nested"])
def test_an_example_of_the_specification_gives_exactly_its_topics(views, spec, retain):
    expected = EXAMPLES[spec] | {"depot/7": DEPOT}
    views.set("example", spec)
    live, publisher = views.broker.paho().subscribe("#"), views.broker.paho()
    publisher.publish("depot/7", DEPOT, 1, retain)
    assert dict(pairs(live.messages(len(expected)))) == expected
    publisher.publish("end", SENTINEL)
    assert live.messages_until(SENTINEL) == []
    assert views.retained() == (expected if retain else {})
    if retain:
        messages = views.broker.paho().subscribe("#").messages(len(expected))
        assert dict(pairs(messages)) == expected and all(each.retain for each in messages)


def test_a_topic_goes_with_its_element_its_source_or_its_view(views):
    views.keep("one", {"a": 1, "b": 2})
    views.keep("two", {"c": 3})
    watcher = views.watch("out/#")
    views.set("split", "map #one////two to out/<expand()>")
    assert dict(views.received(watcher, 3)) == {"out/a": "1", "out/b": "2", "out/c": "3"}
    views.keep("one", {"a": 1})
    assert views.received(watcher, 1) == [("out/b", "")]
    views.keep("two", b"")
    assert views.received(watcher, 1) == [("out/c", "")]
    views.wait_for("split", published=3, removed=2, topics=1)
    views.admin.delete("views/split")
    assert views.received(watcher, 1) == [("out/a", "")]
    assert views.retained("out/#") == {}


def test_the_next_in_precedence_takes_the_winners_place(views):
    for topic in "out", "old/2", "old/1", "new/1":
        views.keep(topic, topic.encode())
    views.set("z-older", "map ?old/ to out")
    views.set("a-newer", "map ?new/ to out")
    assert views.retained("out") == {"out": "out"}
    views.keep("out", b"")
    watcher = views.watch("out")
    for winner in "old/1", "old/2", "new/1":
        assert views.received(watcher, 1) == [("out", winner)]
        views.keep(winner, b"")
    assert views.received(watcher, 1) == [("out", "")]
    assert views.retained() == {}


def test_a_retained_reference_topic_cannot_be_published_to(views):
    views.set("copy", "map in to out")
    views.keep("in", 1)
    watcher = views.watch("out")
    for payload, retain in (b"2", False), (b"2", True), (b"", True):
        assert views.publisher.publish("out", payload, retain=retain) == wire.NOT_AUTHORIZED
    assert "reference topic" in views.admin.post("publish", {"topic": "out"}, expect=409)["detail"]
    assert views.admin.delete("retained?filter=out") == {"removed": 0}
    assert views.received(watcher, 1) == [("out", "1")]
    views.keep("in", b"")
    views.keep("out", 3)


def test_views_and_their_topics_outlast_a_stop_and_a_kill(launch):
    views = Views(launch(AUTOMATIC, shards=2))
    views.set("z-older", "map in to out/<expand(/old)>")
    views.set("a-newer", "map in to out/<expand(/new)>")
    views.set("chained", "map ?out/ to again/<path(1)>")
    for number, (end, shards) in enumerate([("stop", 1), ("kill", 2)]):
        views.keep("in", {"old": [number], "new": [7, 8]})
        views = restarted(launch, views, end, shards)
        assert dict(views.received(views.watch("+/+"), 4)) == {
            "out/0": str(number), "out/1": "8", "again/0": str(number), "again/1": "8"}
        assert views.publisher.publish("out/1") == wire.NOT_AUTHORIZED


def restarted(launch, views, end, shards, *flags):
    views.broker.close_clients()
    getattr(views.broker, end)()
    return Views(launch(AUTOMATIC, *flags, data_dir=views.broker.data_dir, shards=shards))


def test_what_views_keep_outlasts_a_kill_and_a_stop(launch):
    views = Views(launch(AUTOMATIC, shards=2))
    views.set("last", "map readings to last/<expand()> with properties RETAIN:true")
    views.set("seen", "map door to seen/<scalar()> preserve topics")
    for reading in {"heat": 91, "rpm": 3000}, {"heat": 93}:
        views.send("readings", reading)
    for badge in 1, 2:
        views.keep("door", badge)
    last = {"last/heat": "93", "last/rpm": "3000"}
    for end, shards in ("kill", 1), ("stop", 2):
        views = restarted(launch, views, end, shards)
        assert views.retained("+/+") == last | {"seen/1": "1", "seen/2": "2"}
    views.keep("door", b"")
    views = restarted(launch, views, "kill", 2)
    assert views.retained() == last
    views.admin.delete("views/last")
    assert restarted(launch, views, "kill", 1).retained() == {}


def test_a_full_delay_refuses_and_delivers_all_that_it_acknowledged(launch, shards):
    views = Views(launch(AUTOMATIC, "--max-memory", "64MiB", shards=shards))
    views.set("late", "map in to out delay by 1 hour")
    payloads = [str(number).encode().ljust(1 << 20) for number in range(12)]
    codes = [views.publisher.publish("in", payload) for payload in payloads]
    taken = codes.count(0)
    assert 0 < taken < 12 and codes[taken:] == [0x97] * (12 - taken)
    watcher = views.broker.paho().subscribe("out", 1)
    views.set("late", "map in to out")
    assert [message.payload for message in watcher.messages(taken)] == payloads[:taken]


def test_a_retained_value_does_not_overtake_an_earlier_event(views):
    views.set("slow", "map ?in/ to each/<expand()>")
    views.set("copy", "map ?in/ to out/<path(1)> as <value(/0)>")
    for name in "abcd":  # On both shards.
        watcher = views.watch(f"out/{name}")
        # The first view takes many turns over the event.
        views.publisher.send(wire.publish(f"in/{name}", as_payload([1] * 100_000)),
                             wire.publish(f"in/{name}", b"[2]", retain=True))
        assert [message.payload for message in watcher.messages(2)] == [b"1", b"2"]
        watcher.close()


@pytest.mark.parametrize("retain", [False, True], ids=["event", "state"])
def test_a_payload_picks_only_topics_that_its_publisher_may_publish_to(launch, shards, retain):
    views = Views(launch(AUTOMATIC, "--allow-anonymous", shards=shards))
    views.set("post", "map inbox to <scalar(/to)>")
    watcher = views.watch("plant/valve")
    for name, allow in ("clerk", ["inbox"]), ("engineer", ["inbox", "plant/>"]):
        views.admin.put(f"profiles/{name}", {"publish": {"allow": allow}})
        views.admin.put(f"users/{name}", {"profile": name, "password": "word"})
        letter = as_payload({"to": "plant/valve", "by": name})
        assert log_in(views.broker, name, "word").publish("inbox", letter, retain=retain) == 0
    by_admin = '{"to":"plant/valve","by":"admin"}'
    views.admin.post("publish", {"topic": "inbox", "payload": by_admin, "qos": 1, "retain": retain})
    assert views.received(watcher, 2) == [("plant/valve", letter.decode()),
                                          ("plant/valve", by_admin)]
    assert views.get("post")["skipped"] == {"not_authorized": 1}


def test_a_retained_source_keeps_its_publishers_rights_for_a_later_view(launch):
    views = Views(launch(AUTOMATIC, "--allow-anonymous", shards=2))
    views.admin.put("profiles/p", {"publish": {"allow": ["inbox/>", "mail/>"]}})
    views.admin.put("users/u", {"profile": "p", "password": "word"})
    client = log_in(views.broker, "u", "word")
    for root in "plant", "mail":
        assert client.publish(f"inbox/{root}", as_payload({"to": f"{root}/1"}), retain=True) == 0
    views = restarted(launch, views, "kill", 1, "--allow-anonymous")
    views.set("post", "map ?inbox/ to <scalar(/to)>")
    assert views.retained("+/1").keys() == {"mail/1"}
    views = restarted(launch, views, "stop", 2, "--allow-anonymous")
    assert views.retained("+/1").keys() == {"mail/1"}
    views.admin.put("profiles/p", {"publish": {"allow": ["plant/>"]}})
    views.wait_for("post", published=1, removed=1)
    assert views.retained("+/1").keys() == {"plant/1"}


@pytest.mark.parametrize("retain", [False, True], ids=["event", "state"])
def test_qos_properties_and_order_are_the_sources_unless_the_view_sets_them(views, retain):
    views.set("same", "map in to same as <value(/n)>")
    views.set("other", "map in to other with properties QOS:0, RETAIN:false, EXPIRY:60s")
    same, other = (views.broker.paho().subscribe(topic, 2) for topic in ("same", "other"))
    views.broker.paho().publish_all([("in", as_payload({"n": n})) for n in range(20)], 2, retain,
                                    UserProperty=("k", "v"), CorrelationData=b"\xff")
    messages = same.messages(20)
    assert [int(message.payload) for message in messages] == list(range(20))
    for message, qos in (messages[-1], 2), (changed := other.message(), 0):
        assert (message.qos, message.properties.UserProperty,
                message.properties.CorrelationData) == (qos, [("k", "v")], b"\xff")
    assert 0 < changed.properties.MessageExpiryInterval <= 60
    assert views.retained().keys() == ({"in", "same"} if retain else set())


def test_streams_and_profiles_treat_reference_topics_as_any_other(launch, shards):
    views = Views(launch(AUTOMATIC, "--allow-anonymous", shards=shards))
    views.admin.put("profiles/p", {"publish": {"allow": ["in"]},
                                   "subscribe": {"allow": ["out/>"], "deny": ["out/secret"]}})
    views.admin.put("users/u", {"profile": "p", "password": "word"})
    stream = Stream(views.broker, topics=["out/>"])
    views.set("split", "map in to out/<expand()>")
    client = log_in(views.broker, "u", "word").subscribe("#")
    client.send(wire.publish("in", b'{"secret":1,"open":2}'))
    assert pairs(client.messages(1)) == [("out/open", "2")]
    views.keep("in", {"secret": 3, "open": 4})
    assert pairs(client.messages(1)) == [("out/open", "4")]
    client.ping()
    assert sorted(stream.payloads()) == ["1", "2", "3", "4"]


def test_insert_reads_the_retained_value_when_the_source_updates(views):
    views.set("join", "map ?order/ to full/<path(1)> insert user/<scalar(/by)> key /name at /name "
                      "default null")
    watcher = views.watch("full/#")
    for user in "abcd":  # On both shards.
        views.keep(f"user/{user}", {"name": user.upper()})
        views.send("order/1", {"by": user})
        assert views.received(watcher, 1) == [
            ("full/1", f'{{"by":"{user}","name":"{user.upper()}"}}')]
    views.keep("order/2", {"by": "x"})
    views.keep("user/x", {"name": "X"})
    assert views.received(watcher, 1) == [("full/2", '{"by":"x","name":null}')]


def test_throttle_ends_with_the_latest_and_delay_keeps_all_in_order(views):
    views.set("second", "map in to second throttle to 1 update every second")
    views.set("hour", "map in to hour throttle to 2 updates every hour")
    views.set("late", "map in to late delay by 1 second")
    views.set("later", "map in to later delay by 1 hour")
    second, late, others = views.watch("second"), views.watch("late"), views.watch("hour", "later")
    for number in range(5):
        views.send("in", number)
    passed = second.payloads(2)
    while passed[-1] != b"4":
        passed += second.payloads(1)
    assert passed[0] == b"0" and passed == sorted(set(passed))
    assert late.payloads(5) == [b"0", b"1", b"2", b"3", b"4"]
    assert views.received(others, 2) == [("hour", "0"), ("hour", "1")]
    views.wait_for("hour", published=2, waiting=1, skipped={"throttled": 2})
    views.wait_for("later", published=0, waiting=5)


def test_one_changed_element_of_ten_thousand_publishes_one_message(views):
    array = list(range(10_000))
    views.set("split", "map in to out/<expand()>")
    views.keep("in", array)
    views.wait_for("split", topics=10_000, published=10_000)
    watcher = views.watch()
    watcher.send(wire.subscribe("out/#", wire.NO_RETAINED))
    watcher.expect(wire.SUBACK)
    array[4321] = -1
    views.keep("in", array)
    assert views.received(watcher, 1) == [("out/4321", "-1")]
    views.wait_for("split", topics=10_000, published=10_001)


def test_another_client_is_served_in_the_midst_of_the_largest_expansion(views):
    """It answers the first reference message, and the answer overtakes the last."""
    views.set("split", "map in to out/<expand()>")
    publishers = {name: views.broker.raw(name) for name in "abcdefgh"}
    client = views.watch("out/0", "out/99999", "out/100000", "answer", client_id="other")
    shard_of = {each["id"]: each["shard"] for each in views.admin.items("clients")}
    publisher = next(publishers[name] for name in publishers if shard_of[name] == shard_of["other"])
    for _ in range(10):  # The test itself may be kept off its CPU for a whole expansion.
        publisher.send(wire.publish("in", as_payload([0] * 100_001), qos=1))
        assert client.message().topic == "out/0"
        client.send(wire.publish("answer"))
        order = [topic for topic, _ in pairs(client.messages(2))]
        assert publisher.puback() == 0
        if order == ["answer", "out/99999"]:
            break
    assert order == ["answer", "out/99999"]
    assert views.received(client, 0) == []
    view = views.get("split")
    assert view["published"] == 100_000 * view["sources"]
    assert view["skipped"] == {"too_many_topics": view["sources"]}


@pytest.mark.parametrize("retain", [False, True], ids=["event", "state"])
def test_what_gives_no_topic_is_counted_and_harms_nothing(views, retain):
    views.set("steered", "map in to <scalar(/to)>", within="out/>")
    views.set("open", "map open to <scalar(/to)>")
    watcher = views.watch("$SYS/x", "elsewhere", "out/#")
    for payload in (b"{", b"[" * 257 + b"]" * 257, {}, {"to": "elsewhere"}, {"to": "out/#"},
                    {"to": "out/\0"}):
        views.send("in", payload, retain)
    for topic in "$SYS/x", "$x":
        views.send("open", {"to": topic}, retain)
    views.send("in", {"to": "out/a"}, retain)
    assert views.received(watcher, 1) == [("out/a", '{"to":"out/a"}')]
    views.wait_for("steered", sources=7, published=1, skipped={
        "not_json": 1, "too_deep": 1, "no_scalar": 1, "outside_within": 1, "invalid_topic": 2})
    views.wait_for("open", sources=2, published=0, skipped={"invalid_topic": 2})


@pytest.mark.parametrize("retain", [False, True], ids=["event", "state"])
def test_a_chain_ends_after_eight_views(views, retain):
    views.set("grow", "map ?a// to a/<path(0)>")
    watcher = views.watch("a/#")
    views.send("a", 1, retain)
    assert sorted(views.received(watcher, 9)) == [("a" + "/a" * depth, "1") for depth in range(9)]
    views.wait_for("grow", published=8, skipped={"chain_too_long": 1})


def test_a_cycle_ends_and_leaves_nothing_behind(views):
    views.set("there", "map a to b")
    views.set("back", "map b to a")
    watcher = views.watch("a", "b")
    views.send("a", 1)
    assert len(views.received(watcher, 9)) == 9
    views.wait_for("there", skipped={"chain_too_long": 1})
    views.keep("a", 2)
    assert sorted(views.received(watcher, 2)) == [("a", "2"), ("b", "2")]
    views.wait_for("back", skipped={"cycle": 1})
    views.keep("a", b"")
    assert views.retained() == {}


def test_each_example_in_the_manual_prints_what_it_shows(launch, shards):
    manual.follow("views.md", launch(AUTOMATIC, shards=shards))
