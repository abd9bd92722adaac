"""A subscriber that stops reading, under each overflow policy and each limit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wire
from harness.admin import Admin
from harness.waiting import wait_until

MIB = 1024 * 1024
MAX_MEMORY = 4 * MIB
PAYLOAD_BYTES = 12 * 1024
BATCH = 8
MOST_MESSAGES = 64 * MIB // PAYLOAD_BYTES  # Far more than a kernel's socket buffers hold.

LIMITS = {"queue": ["--max-queue-size", "512KiB"], "memory": []}


def payload_of(number):
    return b"%08d" % number * (PAYLOAD_BYTES // 8)


def number_of(message):
    assert message.payload[:8].isdigit(), message.payload[:80]
    number = int(message.payload[:8])
    is_intact = message.payload == payload_of(number)
    assert is_intact, number
    return number


def assert_memory_is_bounded(broker):
    assert broker.metric("memory_bytes") <= MAX_MEMORY


class Jam:
    """A publisher, a subscriber that keeps up, and one that has stopped reading."""

    def __init__(self, broker):
        self.broker = broker
        self.stalled = broker.raw("stalled", small_window=True).subscribe("feed")
        self.healthy = broker.raw("healthy").subscribe("feed")
        self.publisher = broker.raw("publisher")
        self.reasons = []  # Of each message's PUBACK.

    def publish_batch(self):
        numbers = range(len(self.reasons), len(self.reasons) + BATCH)
        self.publisher.send(*(wire.publish("feed", payload_of(number), 1, number + 1)
                              for number in numbers))
        self.reasons += [self.publisher.puback() for _ in numbers]
        assert [number_of(message) for message in self.healthy.messages(BATCH)] == list(numbers)

    def publish_past(self, metric, reason):
        """Publishes until the metric shows an overflow, and then some more."""
        while self.broker.metric(metric, reason=reason) == 0:
            assert len(self.reasons) < MOST_MESSAGES, "the queue never overflowed"
            for _ in range(8):
                self.publish_batch()
            assert_memory_is_bounded(self.broker)
        for _ in range(16):
            self.publish_batch()
        assert_memory_is_bounded(self.broker)

    def publish_until_a_batch_is_dropped(self):
        """Socket buffers may still grow, and the stalled client's shard may lag."""
        def drops():  # The second request runs in a turn that began after the last PUBACK.
            return [admin.get("clients/stalled")["dropped"] for _ in range(2)][-1]

        admin = Admin(self.broker)
        before, after = None, drops()
        while before != after - BATCH:
            assert len(self.reasons) < MOST_MESSAGES, "the queue never stayed full"
            self.publish_batch()
            before, after = after, drops()

    def catch_up(self, reason):
        """Reads all that the metrics say was not dropped, and shows that there is no more."""
        self.stalled.send(wire.pingreq())  # Its shard has finished with the last batch by then.
        numbers = []
        while self.stalled.next_type() == wire.PUBLISH:
            numbers.append(number_of(self.stalled.message()))
        self.stalled.expect(wire.PINGRESP)
        while len(numbers) + self.dropped(reason) < len(self.reasons):
            numbers += map(number_of, self.stalled.messages(
                len(self.reasons) - self.dropped(reason) - len(numbers)))
        self.stalled.ping()
        assert len(numbers) + self.dropped(reason) == len(self.reasons)
        assert numbers == sorted(set(numbers))
        return numbers

    def dropped(self, reason):
        return int(self.broker.metric("messages_dropped_total", reason=reason))


@pytest.fixture(params=LIMITS)
def start_with(request, start):
    return lambda policy: start("--overflow", policy, "--max-memory", MAX_MEMORY,
                                *LIMITS[request.param])


def test_drop_newest_keeps_the_oldest_and_delays_nobody(start_with):
    jam = Jam(start_with("drop_newest"))
    jam.publish_past("messages_dropped_total", "queue_full")
    jam.publish_until_a_batch_is_dropped()
    numbers = jam.catch_up("queue_full")
    assert numbers[:BATCH] == list(range(BATCH))
    assert numbers[-1] < len(jam.reasons) - 1
    assert set(jam.reasons) == {0}
    jam.broker.log.wait_for('"stalled"', "queue_full")


def test_drop_oldest_keeps_the_newest_and_delays_nobody(start_with):
    jam = Jam(start_with("drop_oldest"))
    jam.publish_past("messages_dropped_total", "queue_evicted")
    assert jam.catch_up("queue_evicted")[-BATCH:] == list(range(len(jam.reasons)))[-BATCH:]
    assert set(jam.reasons) == {0}


def test_disconnect_ends_the_slow_subscriber_alone(start_with):
    jam = Jam(start_with("disconnect"))
    jam.publish_past("connections_closed_total", "queue_overflow")
    jam.broker.log.wait_for('"stalled"', "queue_overflow")
    numbers = []
    while jam.stalled.next_type() == wire.PUBLISH:
        numbers.append(number_of(jam.stalled.message()))
    assert numbers == list(range(len(numbers)))
    assert jam.stalled.disconnection()[0] == wire.QUOTA_EXCEEDED


def test_refuse_tells_the_publisher_which_messages_were_lost(start_with):
    jam = Jam(start_with("refuse"))
    jam.publish_past("messages_dropped_total", "refused")
    assert set(jam.reasons) == {0, wire.QUOTA_EXCEEDED}
    assert jam.catch_up("refused") == [
        number for number, reason in enumerate(jam.reasons) if reason == 0]


def test_refuse_disconnects_a_3_1_1_publisher(start):
    broker = start("--overflow", "refuse", "--max-backlog-size", "16KiB")
    broker.raw("stalled", persistent=True).subscribe("feed", 1)
    publisher = broker.raw("publisher", version=4)
    assert publisher.publish("feed", payload_of(0)) == 0
    publisher.send(wire.publish("feed", payload_of(1), qos=1, version=4))
    assert publisher.at_end()
    broker.log.wait_for('"publisher"', "publish_refused")


def test_hold_publishers_loses_nothing_and_holds_only_the_publisher(start_with):
    broker = start_with("hold_publishers")
    stalled = broker.raw("stalled", small_window=True).subscribe("feed")
    publisher = broker.raw("publisher", will=("feed", b"cut off"))
    count = 16 * MIB // PAYLOAD_BYTES

    def publish():
        for number in range(count):
            publisher.send(wire.publish("feed", payload_of(number)))

    with ThreadPoolExecutor(1) as beside:
        publishing = beside.submit(publish)
        wait_until(lambda: broker.metric("publisher_holds_total"), bool, "a hold")
        bystander = broker.raw("bystander").subscribe("news")
        talker = broker.raw("talker")
        for number in range(20):
            assert talker.publish("news", b"%d" % number) == 0
            assert bystander.message().payload == b"%d" % number
            assert_memory_is_bounded(broker)
        assert broker.metric("messages_received_total") < count
        for number in range(count):
            assert number_of(stalled.message()) == number
        publishing.result()
    assert broker.metric("messages_dropped_total") == 0
