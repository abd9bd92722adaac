"""The real program starts on a disk that has no room at all, and recovers once it has some."""

import contextlib
import resource

import pytest

from harness import wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC, BACKENDS
from harness.cluster import Cluster
from harness.links import ALL, log_files
from harness.programs import SWITCHYARD, output_of
from harness.small_disk import SmallDisk, can_mount
from harness.streams import Stream
from harness.waiting import wait_until

SMALL = [str(number) for number in range(20)]
BIG = "streams/plant/big"


@pytest.fixture
def disk(tmp_path):
    if not can_mount():
        pytest.skip("cannot make a mount namespace")
    with contextlib.closing(SmallDisk(tmp_path / "disk", 12)) as made:
        yield made


def store_some(broker):
    Stream(broker)
    broker.raw("reader", persistent=True).subscribe("plant/flow", 1).close()
    Admin(broker).put("links/far", {"url": "mqtt://127.0.0.1:1", "export": {"allow": ["far/#"]},
                                    "import": ALL})
    Admin(broker).put("views/copy", {"spec": "map kept to copied"})
    publisher = broker.raw()
    assert publisher.publish("kept", b"value", retain=True) == 0
    for payload in SMALL:
        assert publisher.publish("plant/flow", payload.encode()) == 0


def recorded(broker):
    return [each["payload"] for each in Admin(broker).items("streams/plant/flow/messages")]


def check_degraded(broker):
    health = broker.get("/healthz")
    assert health.status == 503 and "disk_full" in health.text
    assert recorded(broker) == SMALL
    assert broker.raw().subscribe("copied", 1).payloads(1) == [b"value"]
    watcher, publisher = broker.raw().subscribe("kept", 1), broker.raw()
    assert publisher.publish("plant/flow", b"refused") == wire.QUOTA_EXCEEDED
    assert publisher.publish("kept", b"live") == 0
    assert watcher.payloads(2) == [b"value", b"live"]


def check_recovery(launch, broker):
    wait_until(lambda: broker.get("/healthz").status, (200).__eq__, "recovery")
    assert broker.raw().publish("plant/flow", b"after") == 0
    broker.kill()
    broker = launch(broker.backend, data_dir=broker.data_dir, shards=2)
    assert recorded(broker) == SMALL + ["after"]
    assert broker.raw("reader", persistent=True).payloads(21) == [
        each.encode() for each in SMALL + ["after"]]
    assert broker.raw().subscribe("kept", 1).payloads(1) == [b"value"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("backend", [each for each in BACKENDS if each.name != "dpdk"],
                         indirect=True, ids=lambda backend: backend.name)
def test_the_stream_that_filled_the_disk_can_be_deleted_after_a_restart(
        disk, launch, backend, ending):
    broker = launch(backend, data_dir=disk.path / "data", shards=2)
    store_some(broker)
    Stream(broker, "plant/big")
    publisher = broker.raw()
    while publisher.publish("plant/big", bytes(30_000)) == 0:
        pass
    for _ in range(2):
        broker.close_clients()
        getattr(broker, ending)()
        disk.fill()
        broker = launch(backend, data_dir=broker.data_dir, shards=2)
        check_degraded(broker)
    assert log_files(broker.data_dir)
    Admin(broker).delete(BIG)
    wait_until(lambda: broker.get("/healthz").status, (200).__eq__, "recovery")
    output_of(*cli(broker, "backup", disk.path.parent / "backup"))
    check_recovery(launch, broker)


def test_room_that_another_program_makes_is_enough(disk, launch):
    broker = launch(AUTOMATIC, data_dir=disk.path / "data", shards=2)
    store_some(broker)
    broker.kill()
    disk.fill()
    broker = launch(AUTOMATIC, data_dir=broker.data_dir, shards=2)
    check_degraded(broker)
    disk.make_room()
    check_recovery(launch, broker)


def test_a_deletion_that_no_journal_has_heard_of_is_no_damage(launch):
    broker = launch(AUTOMATIC, shards=2)
    store_some(broker)
    Stream(broker, "plant/big")
    assert broker.raw().publish("plant/big", bytes(100_000)) == 0
    broker.stop()
    log = broker.data_dir / "log"
    journals = {path: path.read_bytes() for path in log.glob("journal-*")}
    broker = launch(AUTOMATIC, data_dir=broker.data_dir, shards=2)
    Admin(broker).delete(BIG)
    broker.stop()
    # As if the disk had had no room for the second run's journals.
    for path in log.glob("journal-*"):
        path.unlink()
    for path, content in journals.items():
        path.write_bytes(content)
    output_of(SWITCHYARD, "storage", "verify", "--data-dir", broker.data_dir)
    check_recovery(launch, launch(AUTOMATIC, data_dir=broker.data_dir, shards=2))


def test_the_nodes_of_a_cluster_start_too(disk, etcd):
    with contextlib.closing(Cluster(etcd, disk.path / "cluster")) as cluster:
        first, _ = cluster.start("ab")
        publisher = first.raw()
        for name, payloads in ("flow", SMALL), ("big", ["x" * 30_000] * 30):
            Stream(first, f"plant/{name}")
            cluster.wait_in_sync(f"plant/{name}", 2)
            for payload in payloads:
                assert publisher.publish(f"plant/{name}", payload.encode()) == 0
        for name in "ab":
            cluster.kill(name)
        disk.fill()
        nodes = cluster.start("ab")
        assert [node.get("/healthz").status for node in nodes] == [503, 503]
        nodes[0].api.delete(BIG)
        for node in nodes:
            wait_until(lambda: node.get("/healthz").status, (200).__eq__, "recovery")
        assert recorded(nodes[0]) == SMALL


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_disk_that_refuses_even_to_overwrite(launch, ending):
    broker = launch(AUTOMATIC, shards=2)
    store_some(broker)
    broker.close_clients()
    getattr(broker, ending)()
    broker = launch(AUTOMATIC, data_dir=broker.data_dir, shards=2,
                    wrapper=["prlimit", "--fsize=1:"])
    check_degraded(broker)
    _, most = resource.prlimit(broker.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(broker.pid, resource.RLIMIT_FSIZE, (most, most))
    check_recovery(launch, broker)
