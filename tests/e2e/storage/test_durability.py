"""The real program keeps what it acknowledged. SWITCHYARD_KILLS sets how often it is killed."""
import os
import random
import resource

import pytest

from harness import wire
from harness.admin import Admin
from harness.backends import BACKENDS
from harness.persistent import Publisher, Reader
from harness.waiting import wait_until

KILLS = int(os.environ.get("SWITCHYARD_KILLS", "3"))
STREAM = "streams/fleet/all"

each_disk = pytest.mark.parametrize(
    "backend", [each for each in BACKENDS if each.name != "dpdk"], indirect=True,
    ids=lambda backend: backend.name)


def recorded(admin):
    numbers = {}
    for partition in range(admin.get(STREAM)["partitions"]):
        for message in admin.items(f"{STREAM}/messages?partition={partition}", limit=1000):
            numbers.setdefault(message["topic"], []).append(int(message["payload"]))
    return numbers


@each_disk
def test_kill_9_under_load_loses_nothing_doubles_nothing_and_keeps_order(launch, backend):
    draw = random.Random(1)
    broker = launch(backend, shards=2)
    Admin(broker).put(STREAM, {"topics": ["fleet/>"], "partitions": 4, "key": "${topic()}"})
    present, absent = Reader("present", "fleet/#"), Reader("absent", "fleet/#")
    absent.resume(broker)
    publishers = [Publisher(f"fleet/{number}", qos) for number, qos in enumerate((1, 1, 2, 2))]
    for _ in range(KILLS):
        for client in present, *publishers:
            client.resume(broker)
        for publisher in publishers:
            goal = publisher.acknowledged + draw.randrange(1, 200)
            wait_until(lambda: publisher.acknowledged, lambda count: count >= goal, "answers")
        broker.kill()
        for client in present, absent, *publishers:
            client.join()
        broker = launch(backend, data_dir=broker.data_dir, shards=draw.choice((1, 2)))

    for publisher in publishers:
        publisher.goes_on = False
    for client in present, absent, *publishers:
        client.resume(broker)
    wait_until(lambda: all(map(Publisher.is_done, publishers)), bool, "the last answers")
    admin = Admin(broker)
    for reader in present, absent:
        wait_until(lambda: admin.get(f"clients/{reader.client_id}")["queued_messages"],
                   lambda count: count == 0, "the queue to drain")
    assert [client.sessions_lost for client in (present, absent, *publishers)] == [0] * 6
    for numbers in present.numbers, absent.numbers, recorded(admin):
        for publisher in publishers:
            found = numbers[publisher.topic]
            firsts = found if publisher.qos == 2 else list(dict.fromkeys(found))
            assert firsts == list(range(publisher.sent))
    print(KILLS, "kills,", sum(publisher.sent for publisher in publishers), "messages")
    broker.kill()
    for client in present, absent, *publishers:
        client.join()


@pytest.mark.parametrize("before, after", [(1, 2), (2, 1)])
def test_a_stop_keeps_all_for_another_number_of_shards(launch, backend, before, after):
    broker = launch(backend, shards=before)
    names = [f"client{number}" for number in range(6)]
    for name in names:
        broker.raw(name, persistent=True).subscribe(f"to/{name}", 1).close()
    publisher = broker.raw()
    for name in names:
        assert publisher.publish(f"to/{name}", name.encode(), retain=True) == 0
    publisher.close()
    broker.stop()

    broker = launch(backend, data_dir=broker.data_dir, shards=after)
    assert not broker.log.containing("torn")
    for name in names:
        assert broker.raw(name, persistent=True).payloads(1) == [name.encode()]
    assert sorted(broker.raw().subscribe("to/+").payloads(6)) == [name.encode() for name in names]


@each_disk
def test_a_disk_without_room_refuses_says_so_and_recovers(launch, backend):
    broker = launch(backend, shards=2)
    admin = Admin(broker)
    admin.put(STREAM, {"topics": ["fleet/>"]})
    watcher = broker.raw().subscribe("live", 1)
    publisher = broker.raw()
    assert publisher.publish("fleet/a", b"1") == 0

    limits = resource.prlimit(broker.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(broker.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert publisher.publish("fleet/a", b"2") == wire.QUOTA_EXCEEDED
    health = broker.get("/healthz")
    assert health.status == 503 and "full" in health.text
    admin.post("publish", {"topic": "fleet/a", "payload": "3", "qos": 1}, expect=503)
    old = broker.raw(version=4)
    old.send(wire.publish("fleet/a", b"4", qos=1, version=4))
    assert old.at_end()
    assert publisher.publish("live", b"passes") == 0
    assert watcher.payloads(1) == [b"passes"]

    resource.prlimit(broker.pid, resource.RLIMIT_FSIZE, limits)
    wait_until(lambda: broker.get("/healthz").status, lambda status: status == 200, "recovery")
    assert publisher.publish("fleet/a", b"5") == 0
    broker.kill()
    # The one whose commit failed was still written once there was room.
    assert recorded(Admin(launch(backend, data_dir=broker.data_dir))) == {"fleet/a": [1, 2, 5]}
