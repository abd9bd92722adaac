"""What a cluster's nodes keep, through the loss of one, and with the storage tools."""
import os

from harness import wire
from harness.admin import Admin, cli
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.programs import SWITCHYARD, error_of, output_of, run
from harness.streams import Stream
from harness.waiting import wait_until


def segments_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("log/stream-*.log")}


def fill(node, count, size=1):
    publisher = node.raw()
    for number in range(count):
        assert publisher.publish("plant/flow", b"%-*d" % (size, number)) == 0


def test_a_node_that_lost_its_disk_is_filled_again(cluster):
    a, b, c = cluster.start("abc")
    stream = Stream(b, partitions=3)
    fill(c, 9)
    cluster.stop("a")
    os.rename(a.data_dir, cluster.folder / "lost")
    cluster.start("a")
    cluster.wait_in_sync(stream.name)
    cluster.stop("a")
    assert segments_of(a.data_dir) == segments_of(cluster.folder / "lost") != {}
    assert 'that of the node "a"' in error_of(
        *serve_command(AUTOMATIC, a.data_dir, *cluster.flags("z")))


def test_a_node_that_was_repaired_gets_back_what_the_repair_cut_out(cluster):
    a, b, c = cluster.start("abc")
    stream = Stream(b)
    fill(c, 20, 1000)
    cluster.stop("a")
    (name, sound), = segments_of(a.data_dir).items()
    (a.data_dir / "log" / name).write_bytes(sound[:5000] + b"!" + sound[5001:])
    assert run(SWITCHYARD, "storage", "verify", "--data-dir", a.data_dir).returncode != 0
    run(SWITCHYARD, "storage", "repair", "--data-dir", a.data_dir)
    output_of(SWITCHYARD, "storage", "verify", "--data-dir", a.data_dir)
    cluster.start("a")
    cluster.wait_in_sync(stream.name)
    cluster.stop("a")
    assert segments_of(a.data_dir) == {name: sound}


def test_the_backup_of_a_follower_restores_as_a_broker_of_its_own(cluster, launch, tmp_path):
    cluster.start("abc")
    stream = Stream(cluster["a"])
    fill(cluster["a"], 5)
    follower = cluster[min(cluster.nodes.keys() - stream.status("leader"))]
    output_of(*cli(follower, "backup", tmp_path / "backup"))
    output_of(SWITCHYARD, "restore", tmp_path / "backup", "--data-dir", tmp_path / "restored")
    stream.admin = Admin(launch(AUTOMATIC, data_dir=tmp_path / "restored"))
    assert stream.payloads() == list("01234")
    assert "reloaded" in follower.reload()


def test_retention_trims_every_replica_and_a_new_one_starts_from_there(cluster):
    a, = cluster.start("a")
    stream = Stream(a, retention={"max_bytes": "1MiB"})
    cluster.start("b")
    cluster.wait_in_sync(stream.name, 2)
    fill(a, 60, 100_000)
    first, = wait_until(lambda: stream.status("first_offset"), lambda offsets: offsets[0] > 30,
                        "retention")
    cluster.start("c")
    cluster.wait_in_sync(stream.name)
    for node in cluster.nodes.values():
        wait_until(lambda: min(node.data_dir.glob("log/stream-*")).stem.rpartition("-")[2],
                   lambda start: int(start) > 3_000_000, f"{node.name} to trim")
    cluster.stop("a")
    stream.admin = cluster["c"].api
    cluster.wait_for_partitions(stream.name, lambda each: each["leader"] in ("b", "c"), "a leader")
    assert int(stream.payloads()[-1]) == 59 and stream.status("first_offset")[0] >= first


def test_a_subscriptions_place_and_dead_letters_outlast_its_leader(cluster):
    cluster.start("abc")
    stream = Stream(cluster["a"])
    subscription = stream.subscription(dead_letter={"topic": "dead", "max_attempts": 1})
    fill(cluster["a"], 3)
    consumer = cluster["b"].raw().subscribe(subscription.filter, 1)
    consumer.send(*(wire.puback(message.packet_id, reason)
                    for message, reason in zip(consumer.messages(3), [0, 0, 0x80])))
    subscription.wait_for(dead=1)
    consumer.close()
    leader = subscription.wait_for(consumers=0)["placement"]["leader"]
    fill(cluster["a"], 1)
    cluster.stop(leader)
    subscription.admin = cluster.any().api
    wait_until(lambda: subscription.admin.get(subscription.path)["placement"]["leader"],
               lambda name: name in cluster.nodes, "another leader")
    assert [each["payload"] for each in subscription.admin.items(f"{subscription.path}/dead")] == [
        "2"]
    assert [each["offset"] for each in subscription.pull(1)] == [3]
