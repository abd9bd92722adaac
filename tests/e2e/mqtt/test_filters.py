"""Plain and smart filters, as real clients see them."""

import pytest

from harness.admin import Admin
from harness.programs import output_of

TOPICS = ["ship", "ship/rotterdam", "ship/docked/rotterdam", "ship/docked/rotterdam/pier",
          "ship/nl", "ship/nl42", "ship/nl42/a", "ship/*", "ship/>", "shipyard", "ship//rotterdam",
          "prod.crew.hired", "a/b*c", "a/bxc", "$fleet/rotterdam"]
UNDER_SHIP = [topic for topic in TOPICS if topic.startswith("ship/")]

MATCHES = {
    "ship/+/rotterdam": ["ship/docked/rotterdam", "ship//rotterdam"],
    "ship/#": ["ship", *UNDER_SHIP],
    "ship/*": ["ship/*"],
    "ship/>": ["ship/>"],
    "+/rotterdam": ["ship/rotterdam"],
    "$smart/ship/*/rotterdam": ["ship/docked/rotterdam", "ship//rotterdam"],
    "$smart/ship/+/rotterdam/>": ["ship/docked/rotterdam/pier"],
    "$smart/ship/>": UNDER_SHIP,
    "$smart/ship/nl*": ["ship/nl", "ship/nl42"],
    "$smart/prod.crew.*": ["prod.crew.hired"],
    "$smart/a/b*c": ["a/b*c"],
    "$smart/ship/\\*": ["ship/*"],
    "$smart/*/rotterdam": ["ship/rotterdam"],
    "$smart/$fleet/*": ["$fleet/rotterdam"],
    "$share/crew/$smart/ship/nl*": ["ship/nl", "ship/nl42"],
}


def publish_topics(broker):
    broker.paho().publish_all([*((topic, b"") for topic in TOPICS), ("end", b"end")])


def topics_received(client):
    return [message.topic for message in client.messages_until(b"end")]


@pytest.mark.parametrize("version", ["31", "311", "5"])
def test_mosquitto_sub_with_a_smart_filter_hears_mosquitto_pub(broker, version):
    def publish(topic, payload, *flags):
        output_of(*broker.mosquitto("pub", version), "-q", 1, "-t", topic, "-m", payload, *flags)

    publish("ship/any/rotterdam/state", "listening", "-r")
    subscriber = broker.spawn(*broker.mosquitto("sub", version), "-v", "-C", 2,
                              "-t", "$smart/ship/*/rotterdam/>")
    subscriber.output.wait_for("listening")
    publish("ship/docked/hamburg/pier", "elsewhere")
    publish("ship/docked/rotterdam", "too short")
    publish("ship/docked/rotterdam/pier/7", "moored")
    assert subscriber.exit_code() == 0
    assert subscriber.output.all()[1:] == ["ship/docked/rotterdam/pier/7 moored"]


def test_each_filter_gets_the_topics_that_it_matches_and_no_others(broker):
    everything = {"allow": ["#", "$fleet/#"]}
    Admin(broker).put("/profiles/anonymous", {"publish": everything, "subscribe": everything})
    clients = {text: broker.paho().subscribe(text).subscribe("end") for text in MATCHES}
    publish_topics(broker)
    received = {}
    for text, client in clients.items():
        if text.startswith("$share/"):  # It may come by another shard, and so after the sentinel.
            topics = [message.topic for message in client.messages(len(MATCHES[text]) + 1)]
            received[text] = [topic for topic in topics if topic != "end"]
        else:
            received[text] = topics_received(client)
    assert received == MATCHES


def test_an_exception_takes_topics_from_its_own_client_until_it_is_unsubscribed(broker):
    picky = broker.paho().subscribe("ship/#").subscribe("$smart/!ship/*/>").subscribe("end")
    other = broker.paho().subscribe("ship/#").subscribe("end")
    publish_topics(broker)
    assert topics_received(picky) == [
        "ship", "ship/rotterdam", "ship/nl", "ship/nl42", "ship/*", "ship/>"]
    assert topics_received(other) == MATCHES["ship/#"]

    picky.unsubscribe("$smart/!ship/*/>")
    publish_topics(broker)
    assert topics_received(picky) == MATCHES["ship/#"]


def test_wildcards_smart_needs_no_prefix_and_gives_no_hint(start):
    broker = start("--wildcards", "smart")
    client = broker.paho().subscribe("ship/nl*").subscribe("!ship/nl").subscribe("end")
    publish_topics(broker)
    assert topics_received(client) == ["ship/nl42"]
    broker.stop()
    assert broker.log.containing("$smart/") == []


def test_plain_filters_that_look_smart_get_a_rate_limited_hint(broker):
    client = broker.paho("hopeful")
    for number in range(20):
        client.subscribe(f"ship/*/{number}/>")
    broker.log.wait_for('"hopeful"', '"ship/*/0/>"', "$smart/")
    broker.stop()
    assert len(broker.log.containing("$smart/")) < 5


def test_overlapping_filters_give_one_copy_at_the_highest_qos_with_every_identifier(broker):
    client = broker.paho()
    client.subscribe("ship/#", 0, SubscriptionIdentifier=1)
    client.subscribe("$smart/ship/nl*", 2, SubscriptionIdentifier=2)
    client.subscribe("ship/+", 1, SubscriptionIdentifier=3)
    broker.paho().publish_all([("ship/nl42", b"once"), ("ship/nl42", b"end")], qos=2)
    message, = client.messages_until(b"end")
    assert message.qos == 2
    assert sorted(message.properties.SubscriptionIdentifier) == [1, 2, 3]
