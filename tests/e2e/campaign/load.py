"""Publishers and a consumer that keep going through faults, as devices would, and record it all."""
import collections
import contextlib
import json
import time

from campaign.client import Client, end_all
from campaign.history import History
from harness import wire
from harness.waiting import wait_until

STREAM = "fleet/all"
PARTITIONS = 6


class _Publisher(Client):
    """Sends the next message of each of its keys at once, and again until that is acknowledged."""

    def __init__(self, load, name, home, keys):
        super().__init__(load.cluster.nodes, name, home)
        self.load = load
        self.keys = keys
        self.open = collections.deque()

    def work(self, client, node):
        load = self.load
        while not self.has_ended.is_set():
            if not self.open:
                if node.name != self.home and self.is_home_back():
                    return
                for key in self.keys * 2 if load.goes_on else ():
                    self.open.append((key, load.sent[key]))
                    load.sent[key] += 1
            client.send(*(wire.publish(f"fleet/{key}", b"%d %s" % (number, b"." * 100), 1, index)
                          for index, (key, number) in enumerate(self.open, 1)))
            while self.open:
                assert client.puback() == 0
                key, number = self.open.popleft()
                load.acknowledged[key].append(number)
            self.has_ended.wait(load.rest_seconds)

    def is_home_back(self):
        return self.load.is_calm and hasattr(self.load.cluster.nodes.get(self.home), "port")


class _Consumer(Client):
    def __init__(self, load, name, home):
        super().__init__(load.cluster.nodes, name, home)
        self.load = load

    def work(self, client, node):
        client.subscribe(f"$sub/{STREAM}/audit", 1)
        while True:
            message = client.message()
            self.load.consumed.append(_identify(message.topic, message.payload))
            client.send(wire.puback(message.packet_id))


def _identify(topic, payload):
    return topic.removeprefix("fleet/"), int(payload.split()[0])


class Load:
    """Each node has a publisher for each partition, which writes to that partition alone."""

    def __init__(self, cluster, rest_seconds=0.03):
        self.cluster = cluster
        self.rest_seconds = rest_seconds
        self.goes_on = self.is_calm = True
        self.sent = collections.Counter()
        self.acknowledged = collections.defaultdict(list)
        self.consumed = []
        api = cluster.any().api
        api.put(f"streams/{STREAM}",
                {"topics": ["fleet/*"], "partitions": PARTITIONS, "key": "${topic(2)}"})
        cluster.wait_in_sync(STREAM)
        self.keys = self._find_keys(2 * len(cluster.nodes))
        api.put(f"streams/{STREAM}/subscriptions/audit", {"type": "key_shared"})
        self._publishers = [_Publisher(self, f"{home}{partition}", home, keys[2 * index:][:2])
                            for partition, keys in enumerate(self.keys)
                            for index, home in enumerate(cluster.nodes)]
        self._clients = [*self._publishers, _Consumer(self, "consumer", cluster.any().name)]
        for client in self._clients:
            client.start()
        self.await_progress()

    def _find_keys(self, count):
        self.cluster.any().api.post("publish", [{"topic": f"fleet/k{number}", "payload": "-1",
                                                 "qos": 1}
                                                for number in range(30 * count)])
        keys = [[key for key, _ in self._read(partition)[:count]]
                for partition in range(PARTITIONS)]
        assert all(len(each) == count for each in keys)
        return keys

    def _read(self, partition):
        node = self.cluster.any()
        messages, cursor = [], ""
        while cursor is not None:
            page = node.get(f"/v1/streams/{STREAM}/messages?partition={partition}&limit=10000"
                            f"&cursor={cursor}", {"Authorization": f"Bearer {node.token()}"})
            if page.status == 503:  # Its leader is changing.
                self.cluster.wait_in_sync(STREAM)
                continue
            page = json.loads(page.text)
            messages += [_identify(each["topic"], each["payload"]) for each in page["items"]]
            cursor = page["next"]
        return messages

    def await_progress(self, of_every_key=True):
        """Until messages that are sent from now on have been acknowledged on every partition.
        Returns the seconds that it took."""
        began, marks = time.monotonic(), self.sent.copy()
        enough = all if of_every_key else any

        def has_moved(key):
            return self.acknowledged[key] and self.acknowledged[key][-1] >= marks[key]

        wait_until(lambda: [enough(map(has_moved, keys)) for keys in self.keys], all,
                   "every partition to take writes")
        return time.monotonic() - began

    def finish(self):
        """Returns the history. What the consumer does not get in time counts as lost."""
        self.await_progress()
        self.goes_on = False
        wait_until(lambda: sum(map(len, self.acknowledged.values())),
                   lambda count: count == self.sent.total(), "the last acknowledgements")
        stored = [[message for message in self._read(partition) if message[1] >= 0]
                  for partition in range(PARTITIONS)]
        self._await_consumer({message for partition in stored for message in partition})
        self.close()
        return History(dict(self.sent), dict(self.acknowledged), stored, self.consumed,
                       [(node.name, node.log.containing()) for node in self.cluster.runs])

    def _await_consumer(self, missing):
        """For as long as it gets more."""
        seen = 0
        with contextlib.suppress(AssertionError):
            while missing:
                count = wait_until(self.consumed.__len__, seen.__lt__, "the consumer")
                missing.difference_update(self.consumed[seen:count])
                seen = count

    def close(self):
        end_all(self._clients)
