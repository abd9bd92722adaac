"""The limits of docs/traffic.md and docs/discovery.md."""

import itertools
import string
import time

import pytest

from harness.waiting import wait_until
from limits.cap import KIB
from limits.trial import Limit, Refused, call, each, listed, publish, publish_all, text


def watches(broker, count):
    opened = [call(broker, "POST", "watches", {"filter": "w"})["id"] for _ in range(count)]
    publish(broker.raw(), "w", b"7")
    for watch in opened:
        assert [m["payload"] for m in call(broker, "GET", f"watches/{watch}")["messages"]] == ["7"]
        call(broker, "DELETE", f"watches/{watch}")


def watched(payloads_of):
    def trial(broker, amount):
        watch, sent = call(broker, "POST", "watches", {"filter": "w"})["id"], payloads_of(amount)
        publish_all(broker.raw(), (("w", payload.encode()) for payload in sent))
        answer = call(broker, "GET", f"watches/{watch}")
        kept = [message["payload"] for message in answer["messages"]]
        if kept != sent:
            raise Refused(f"{len(kept)} of {len(kept[0])} bytes, and {answer['missed']} missed")

    return trial


def sample(broker, topics, payload=b"7"):
    """Slowly enough for every message to be picked."""
    client = broker.raw()
    for topic in topics:
        publish(client, topic, payload)
        time.sleep(0.002)


def sampled_topic(broker, size):
    sample(broker, [text(size, "s/"), f"s/after{size}"])
    seen = wait_until(lambda: [item["topic"] for item in listed(broker, "topics?under=s")],
                      lambda topics: f"s/after{size}" in topics, "the samples")
    if text(size, "s/") not in seen:
        raise Refused(f"{broker.metric('samples_too_long_total'):.0f} too long")


def sampled_payload(broker, size):
    sample(broker, [f"s{size}/a"], text(size).encode())
    item, = wait_until(lambda: listed(broker, f"topics?under=s{size}"), bool, "the sample")
    assert item["last"]["payload_bytes"] == size
    if item["last"]["payload"] != text(size):
        raise Refused(f"cut to {len(item['last']['payload'])}")


WORDS = ["z" + "".join(each) + "a" for each in itertools.product(string.ascii_lowercase, repeat=2)]


def folded(topic_of):
    def trial(broker, count):
        root = f"root{'x' * (count % 2)}"
        sample(broker, (f"{root}/{topic_of(word)}" for word in WORDS[:count]))
        found = wait_until(
            lambda: [item for item in listed(broker, "discovery")
                     if item["filter"].startswith(f"{root}/")],
            lambda items: sum(item["topics"] for item in items) == count, "the samples")
        if len(found) != count:
            raise Refused(f"folded, with {len(found[0]['examples'])} examples")

    return trial


@each(
    Limit("watches", 16, watches, "409 .*16"),
    Limit("watched messages", 500, watched(lambda count: [f"{n:03}" for n in range(count)]),
          "500 of 3 bytes, and 1 missed"),
    Limit("watched bytes, in messages of 4 KiB", 63, watched(lambda n: [text(4 * KIB)] * n),
          "63 of 4096 bytes, and 1 missed"),
    Limit("watched payload", 4 * KIB, watched(lambda size: [text(size)]),
          "1 of 4096 bytes, and 0 missed"),
    Limit("sampled topic", 256, sampled_topic, "1 too long", shards=1),
    Limit("sampled payload", 192, sampled_payload, "cut to 192"),
    Limit("words with more behind them", 2, folded("{}/state".format), "folded, with 3"),
    Limit("words at the end", 15, folded(str), "folded, with 5"),
    Limit("names of any kind", 256, folded(lambda word: f"{word}/{word}s"), "folded"),
)
def test_limit(capped, limit):
    limit.try_both_sides(capped)


@pytest.mark.parametrize("places", [0, 64])
def test_no_more_topics_are_remembered_than_there_are_places(capped, places):
    broker = capped("--discovery-topics", places, shards=1)
    sample(broker, (f"s/{n}" for n in range(400)))
    assert 0.9 * places <= len(listed(broker, "topics?under=s")) <= places
