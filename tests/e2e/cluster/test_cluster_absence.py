"""A node that returns brings back no retained message that has gone meanwhile."""
import shutil
import struct

from harness import wire
from harness.backends import AUTOMATIC
from harness.broker import serve_command
from harness.programs import error_of
from harness.waiting import wait_until


def retained_on(node):
    return [each["payload"] for each in node.api.items("retained")]


def test_a_value_stays_gone_when_its_successor_has_expired(cluster):
    a, *_ = cluster.start("abc")
    cluster.wait_until_replicated()
    assert a.raw().publish("state", b"old", retain=True) < 0x80
    cluster.stop("c")
    assert a.raw().publish("state", b"new", retain=True,
                           properties=struct.pack("!BI", wire.MESSAGE_EXPIRY, 1)) < 0x80
    for node in cluster.nodes.values():
        node.wait_for_metric("retained_messages", 0)
    cluster.start("c")
    assert [retained_on(node) for node in cluster.nodes.values()] == [[]] * 3


def test_a_removed_node_joins_again_only_with_an_empty_folder(cluster):
    a, _, c = cluster.start("abc")
    cluster.wait_until_replicated()
    for topic in "kept", "removed":
        assert a.raw().publish(topic, topic.encode(), retain=True) < 0x80
    cluster.stop("c")
    wait_until(lambda: a.api.get("nodes/c")["state"], "down".__eq__, "the node to leave")
    a.api.delete("nodes/c")
    assert a.raw().publish("removed", retain=True) < 0x80
    assert "empty the folder" in error_of(
        *serve_command(AUTOMATIC, c.data_dir, *cluster.flags("c")))
    shutil.rmtree(c.data_dir)
    cluster.start("c")
    assert [retained_on(node) for node in cluster.nodes.values()] == [["kept"]] * 3
