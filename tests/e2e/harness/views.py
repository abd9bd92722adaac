"""Topic views on a broker that tests may share, as the REST API and real clients see them."""

import json
from contextlib import closing, contextmanager

from harness.admin import Admin, quote
from harness.backends import AUTOMATIC
from harness.broker import Broker
from harness.waiting import wait_until

SENTINEL = b"nothing more"


def as_payload(value):
    return value if isinstance(value, bytes) else json.dumps(value, separators=(",", ":")).encode()


def pairs(messages):
    return [(message.topic, message.payload.decode()) for message in messages]


@contextmanager
def shared_broker(tmp_path_factory, shards):
    with closing(Broker(AUTOMATIC, tmp_path_factory.mktemp("shared"), shards=shards)) as broker:
        broker.wait_until_ready()
        yield broker


class Views:
    def __init__(self, broker):
        self.broker = broker
        self.admin = Admin(broker)
        self.publisher = broker.raw()

    def close(self):
        """Leaves the broker as a new one is, for the next test."""
        self.broker.close_clients()
        self.admin.put("config", {"views": []})
        self.admin.delete("retained?filter=%23")
        assert self.retained() == {}

    def set(self, name, spec, **fields):
        return self.admin.put(f"views/{name}", {"spec": spec, **fields})

    def get(self, name):
        return self.admin.get(f"views/{name}")

    def wait_for(self, name, **figures):
        wait_until(lambda: self.get(name), lambda view: figures.items() <= view.items(), figures)

    def send(self, topic, value, retain=False):
        """Bytes go as they are, and anything else as JSON."""
        assert self.publisher.publish(topic, as_payload(value), retain=retain) == 0

    def keep(self, topic, value):
        self.send(topic, value, retain=True)

    def retained(self, topic_filter="#"):
        items = self.admin.items(f"retained?filter={quote(topic_filter)}")
        return {item["topic"]: item["payload"] for item in items}

    def watch(self, *topic_filters, client_id=""):
        client = self.broker.raw(client_id)
        for topic_filter in "sentinel", *topic_filters:
            client.subscribe(topic_filter)
        return client

    def received(self, watcher, count):
        """That many (topic, payload) pairs, behind which nothing else may be on its way."""
        messages = [watcher.message() for _ in range(count)]
        self.send("sentinel", SENTINEL)
        assert (last := watcher.message()).payload == SENTINEL, (messages, last)
        return pairs(messages)
