"""The limits of docs/streams.md and docs/subscriptions.md."""

import concurrent.futures
import contextlib
import sqlite3

import pytest

from harness import wire
from harness.waiting import wait_until
from limits.cap import KIB, MIB
from limits.trial import (Limit, Refused, call, each, listed, population, publish, publish_all,
                          receive_maximum, stored, subscribe, take, text)

STREAM = "streams/n/s"
WORK = f"{STREAM}/subscriptions/w"
DAY_MS = 86_400_000


def setting(body_of):
    return stored(WORK, body_of, needs=[STREAM])


def duration(body_of):
    return setting(lambda ms: body_of("1d" if ms == DAY_MS else f"{ms}ms"))


def fill(broker, count, **settings):
    call(broker, "PUT", STREAM, {})
    call(broker, "PUT", WORK, settings)
    assert set(publish_all(broker.raw(), (("n/s", b"%d" % n) for n in range(count)))) == {0}


def partitions(broker, count):
    stored(STREAM, lambda _: {"partitions": count})(broker, count)
    codes = publish_all(broker.raw(), (("n/s", b"%d" % n) for n in range(count)))
    call(broker, "PUT", WORK, {"start": "earliest"})
    assert set(codes) == {0}
    assert [each["next_offset"] for each in call(broker, "GET", STREAM)["partition_status"]] == [
        1] * count
    reader = subscribe(broker.raw(), "$sub/n/s/w", qos=1)
    assert sorted(map(int, take(reader, count))) == list(range(count))


def partitions_in_all(broker, count):
    for number, start in enumerate(range(0, count, 1024)):
        call(broker, "PUT", f"streams/n/s{number}", {"partitions": min(1024, count - start)})
    sent = [(f"n/s{n // 1024}", b"7") for n in range(count)]
    assert set(publish_all(broker.raw(), sent)) == {0}
    wait_until(lambda: sum(each["stored_messages"] for each in listed(broker, "streams")),
               count.__eq__, "a message in each partition")


def subscriptions(per_stream):
    def trial(broker, count):
        streams = {f"n/s{n}": {} for n in range(count // per_stream + 1)}
        names = [(f"n/s{n // per_stream}", f"w{n}") for n in range(count)]
        call(broker, "PUT", "config", {
            "streams": streams, "subscriptions": {"/".join(name): {} for name in names[:-1]}})
        stream, name = names[-1]
        call(broker, "PUT", f"streams/{stream}/subscriptions/{name}", {})
        assert sum(each["subscription_count"] for each in listed(broker, "streams")) == count
        publish(broker.raw(), stream, b"7")
        assert take(subscribe(broker.raw(), f"$sub/{stream}/{name}", qos=1), 1) == [b"7"]

    return trial


def streams_of_a_namespace(broker, count):
    call(broker, "PUT", "namespaces/n", {"max_streams": 3})
    for number in range(count):
        call(broker, "PUT", f"streams/n/s{number}", {})
    assert len(listed(broker, "streams/n")) == count


def recorded(topics_of):
    def trial(broker, amount):
        stored(STREAM, lambda _: {"topics": topics_of(amount)})(broker, amount)
        publish(broker.raw(), topics_of(amount)[-1], b"7")
        assert [each["payload"] for each in listed(broker, f"{STREAM}/messages")] == ["7"]

    return trial


def pulled(broker, count):
    fill(broker, 5 * count)
    wait_until(lambda: len(call(broker, "POST", f"{WORK}/pull", {"max": count})["items"]),
               count.__eq__, "a full pull")


def waited(broker, ms):
    fill(broker, 1)
    assert len(call(broker, "POST", f"{WORK}/pull", {"wait": f"{ms}ms"})["items"]) == 1


def acknowledged(broker, count):
    fill(broker, count)
    ids = []
    while len(ids) < count:
        ids += [item["ack_id"] for item in call(
            broker, "POST", f"{WORK}/pull", {"max": 1000, "wait": "20s"})["items"]]
    assert call(broker, "POST", f"{WORK}/ack", {"ack_ids": ids}) == {"acknowledged": count}


def consumers(broker, count):
    call(broker, "PUT", STREAM, {})
    call(broker, "PUT", f"{WORK}{count}", {})
    readers = [subscribe(broker.raw(properties=receive_maximum(1)), f"$sub/n/s/w{count}", qos=1)
               for _ in range(count)]
    publish_all(broker.raw(), (("n/s", b"%d" % n) for n in range(count)))
    assert sorted(int(reader.message().payload) for reader in readers) == list(range(count))


def consumed_by_one(broker, count):
    names = [f"n/s{n // 256}/w{n}" for n in range(count)]
    call(broker, "PUT", "config", {"streams": {f"n/s{n}": {} for n in range(4)},
                                   "subscriptions": dict.fromkeys(names, {})})
    reader = subscribe(broker.raw(), *(f"$sub/{name}" for name in names), qos=1)
    publish_all(broker.raw(), ((f"n/s{n}", b"7") for n in range(4)))
    assert take(reader, count) == [b"7"] * count
    reader.close()


def numbered(count):
    return [f"t/{n}" for n in range(count)]


def quoted(size):
    return text(size - 1, 'attributes.k = "') + '"'


@each(
    Limit("namespaces", 10_000, population("namespaces", "n{}".format, lambda n: {}),
          "409 .*10000 namespaces"),
    Limit("streams", 10_000, population("streams", "n/s{}".format, lambda n: {}),
          "409 .*10000 streams"),
    Limit("streams of a namespace", 3, streams_of_a_namespace, "409 .*3"),
    Limit("partitions", 1024, partitions, "400 partitions: .*1024"),
    Limit("partitions in all", 16_384, partitions_in_all, "409 .*16384 partitions"),
    Limit("subscriptions of a stream", 256, subscriptions(1000), "409 .*256 subscriptions"),
    Limit("subscriptions in all", 10_000, subscriptions(250), "409 .*10000 subscriptions"),
    Limit("filters of a stream", 256, recorded(numbered), "400 topics: .*256"),
    Limit("filter bytes of a stream", 4096, recorded(lambda size: [text(size)]), "400 .*4096"),
    Limit("key bytes", 4096, stored(STREAM, lambda size: {"key": text(size)}), "400 key: .*4096"),
    Limit("filters of a subscription", 256, setting(lambda count: {"topics": numbered(count)}),
          "400 topics: .*256"),
    Limit("filter bytes of a subscription", 4096, setting(lambda size: {"topics": [text(size)]}),
          "400 .*4096"),
    Limit("condition bytes", 4096, setting(lambda size: {"filter": quoted(size)}),
          "400 filter.*4096"),
    Limit("parentheses", 32, setting(lambda n: {"filter": "(" * n + "attributes:k" + ")" * n}),
          "400 filter.*32 deep"),
    Limit("dead-letter topic", 4096, setting(lambda size: {"dead_letter": {"topic": text(size)}}),
          "400 dead_letter.topic.*4096"),
    Limit("attempts", 1000, setting(lambda n: {"dead_letter": {"topic": "d", "max_attempts": n}}),
          "400 dead_letter.max_attempts: .*1000"),
    Limit("longest deadline", DAY_MS, duration(lambda time: {"ack_deadline": time}),
          "400 ack_deadline: .*1d"),
    Limit("shortest deadline", 1, duration(lambda time: {"ack_deadline": time}),
          "400 ack_deadline: .*1ms", step=-1),
    Limit("first retry", DAY_MS, duration(lambda time: {"retry": {"min": time}}),
          "400 retry.min: .*1d"),
    Limit("last retry", DAY_MS, duration(lambda time: {"retry": {"max": time}}),
          "400 retry.max: .*1d"),
    Limit("messages of a pull", 1000, pulled, "400 max: .*1000"),
    Limit("wait of a pull", 30_000, waited, "400 wait: .*30s"),
    Limit("acknowledgements", 10_000, acknowledged, "400 ack_ids: .*10000"),
    Limit("consumers", 4096, consumers, "0x97"),
    Limit("subscriptions of a consumer", 1000, consumed_by_one, "0x97 .*too many named"),
)
def test_limit(capped, limit):
    limit.try_both_sides(capped)


def test_the_pull_past_those_that_may_wait_is_refused(capped):
    broker = capped()
    call(broker, "PUT", STREAM, {})
    call(broker, "PUT", WORK, {})
    with concurrent.futures.ThreadPoolExecutor(129) as threads:
        pulls = [threads.submit(call, broker, "POST", f"{WORK}/pull", {"max": 1, "wait": "30s"})
                 for _ in range(129)]
        first = next(concurrent.futures.as_completed(pulls))
        with pytest.raises(Refused, match="429 .*128"):
            first.result()
        publish_all(broker.raw(), (("n/s", b"%d" % n) for n in range(128)))
        assert sorted(int(pull.result()["items"][0]["payload"])
                      for pull in pulls if pull is not first) == list(range(128))


def test_a_full_namespace_refuses_and_keeps_what_it_took(capped):
    broker = capped()
    call(broker, "PUT", "namespaces/n", {"max_bytes": MIB})
    call(broker, "PUT", STREAM, {})
    client, taken = broker.raw(), 0
    while (code := client.publish("n/s", bytes(16 * KIB))) == 0 and taken < 1000:
        taken += 1
    assert code == wire.QUOTA_EXCEEDED and 63 <= taken <= 65
    with pytest.raises(Refused, match="503 .*namespace"):
        call(broker, "POST", "publish", {"topic": "n/s", "payload": text(16 * KIB), "qos": 1})
    assert len(listed(broker, f"{STREAM}/messages")) == taken
    assert broker.metric("messages_dropped_total", reason="namespace_full") == 2


def test_no_more_is_read_while_the_most_messages_are_out(capped):
    broker = capped("--max-inflight", 65535)
    fill(broker, 99_999, ack_deadline="1h")
    readers = [broker.raw(properties=receive_maximum(50_000)) for _ in range(3)]
    sent = [subscribe(reader, "$sub/n/s/w", qos=1).messages(count)
            for reader, count in zip(readers, (50_000, 49_999))]
    # Each comes by itself, since a read that has begun is taken whole.
    publish(broker.raw(), "n/s", b"99999")
    sent[1].append(readers[1].message())
    subscribe(readers[2], "$sub/n/s/w", qos=1)
    publish(broker.raw(), "n/s", b"100000")
    wait_until(lambda: call(broker, "GET", WORK),
               lambda seen: (seen["consumers"], seen["backlog"]) == (3, 100_001), "the third")
    readers[2].ping()
    assert sorted(int(each.payload) for each in sent[0] + sent[1]) == list(range(100_000))
    readers[0].send(*(wire.puback(each.packet_id) for each in sent[0]))
    wait_until(lambda: call(broker, "GET", WORK)["delivered"], (100_001).__eq__, "the last")


def test_the_last_id_of_a_data_folder(capped):
    broker = capped()
    call(broker, "PUT", "streams/n/first", {})
    broker.stop()
    with contextlib.closing(sqlite3.connect(broker.data_dir / "control.db")) as store, store:
        assert store.execute("UPDATE entries SET value = '67108861'"
                             " WHERE name = 'last_stream_id'").rowcount == 1
    broker = capped(data_dir=broker.data_dir)
    fill(broker, 1)
    for path in "streams/n/another", f"{WORK}2":
        with pytest.raises(Refused, match="409 .*67108863"):
            call(broker, "PUT", path, {})
    broker.close_clients()
    broker.stop()
    broker = capped(data_dir=broker.data_dir)
    assert take(subscribe(broker.raw(), "$sub/n/s/w", qos=1), 1) == [b"0"]
