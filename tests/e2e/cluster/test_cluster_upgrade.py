"""A cluster whose nodes each kept their own sessions starts with all that it held.

`PYTHONPATH=tests/e2e python3 tests/e2e/cluster/test_cluster_upgrade.py ARCHIVE` made the archive,
with the last release whose keys in etcd have version 1.
"""
import base64
import json
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import test_stored_format as stored
from harness.cluster import Cluster, Etcd, encoded
from harness.programs import ROOT

NO_SUBSCRIBERS = 0x10


def keys_of(cluster):
    found = cluster.etcd.call("kv/range", key=encoded(cluster.prefix),
                              range_end=encoded(cluster.prefix[:-1] + "0"))["kvs"]
    return {base64.b64decode(each["key"]).decode().removeprefix(cluster.prefix): each["value"]
            for each in found if "lease" not in each}


def leave_a_session(node, topic):
    stored.leave(node, stored.resume(node, "twin")[0].subscribe(topic, 1), "twin")
    assert node.raw().publish(topic, b"queued") == 0


def make_archive(path):
    with tempfile.TemporaryDirectory() as scratch, closing(Etcd(f"{scratch}/etcd")) as etcd, \
            closing(Cluster(etcd, Path(scratch) / "cluster")) as cluster:
        a, b, c = cluster.start("abc")
        stored.fill_views(a)
        stored.fill_streams(b)
        leave_a_session(c, "twin/stale")
        cluster.kill("c")
        cluster.wait_for_partitions("plant/flow", lambda each: each["leader"] in ("a", "b")
                                    and "c" not in each["in_sync"], "c to be given up")
        leave_a_session(b, "twin/fresh")
        stored.fill_sessions(a)
        for name in "ab":
            cluster.kill(name)
        (cluster.folder / "keys.json").write_text(json.dumps(keys_of(cluster)))
        for secret in cluster.secret, *cluster.folder.glob("*/admin.token"):
            secret.unlink()
        with tarfile.open(path, "w:xz") as archive:
            archive.add(cluster.folder, "cluster")


@pytest.fixture
def released(cluster, tmp_path):
    with tarfile.open(ROOT / "tests" / "fixtures" / "cluster-v1.tar.xz") as archive:
        archive.extractall(tmp_path)
    for key, value in json.loads((cluster.folder / "keys.json").read_text()).items():
        cluster.etcd.call("kv/put", key=encoded(cluster.prefix + key), value=value)
    return cluster


def check_twin(node):
    twin, is_present = stored.resume(node, "twin")
    assert is_present
    assert [node.raw().publish(topic, b"later")
            for topic in ("twin/stale", "twin/fresh")] == [NO_SUBSCRIBERS, 0]
    assert [each[:2] for each in twin.messages(2)] == [("twin/fresh", b"queued"),
                                                       ("twin/fresh", b"later")]


def test_its_sessions_are_replicated_and_all_else_is_as_it_was(released):
    _, b, c = released.start("abc")
    released.wait_until_replicated()
    released.kill("a")  # It had most of the sessions.
    released.wait_for_partitions("plant/flow", lambda each: each["leader"] in ("b", "c"),
                                 "other leaders")
    stored.check_sessions(c)
    check_twin(c)
    stored.check_retained_and_wills(b)
    stored.check_streams(b)


def test_no_client_is_served_before_every_node_has_handed_in_its_sessions(released):
    waiting = [released.launch(name) for name in "bc"]
    for node in waiting:
        node.log.wait_for('node "a"')
    a = released.launch("a")
    for node in a, *waiting:
        node.wait_until_ready()
    stored.check_sessions(waiting[0])


def test_a_node_that_still_runs_the_older_release_is_named_and_left_alone(released):
    number = next(key.rpartition("/")[2] for key in keys_of(released)
                  if key.startswith("state/node/")
                  and json.loads(released.value_of(key))["name"] == "b")
    released.etcd.call("kv/put", key=encoded(f"{released.prefix}state/live/{number}"),
                       value=encoded("{}"), lease=released.etcd.call("lease/grant", TTL=60)["ID"])
    a = released.launch("a")
    a.log.wait_for('node "b" is running with version 1 of the protocol')
    assert json.loads(released.value_of("cluster"))["version"] == 1
    released.kill("a")


if __name__ == "__main__":
    make_archive(sys.argv[1])
