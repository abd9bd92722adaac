"""What a drain refuses, what it waits for, and that it ends."""
from harness.admin import cli
from harness.links import Site
from harness.programs import error_of, output_of
from harness.streams import Stream
from harness.waiting import wait_until


def wait_for_state(asked, name, state):
    return wait_until(lambda: asked.api.get(f"nodes/{name}"), lambda node: node["state"] == state,
                      f"{name} to be {state}")


def kill(cluster, name):
    cluster.wait_until_replicated()
    cluster.kill(name)
    wait_for_state(cluster.any(), name, "down")


def test_with_a_node_dead_a_drain_needs_force_and_never_takes_the_last_node(cluster):
    a, *_ = cluster.start("abc")
    stream = Stream(a, partitions=2)
    cluster.wait_in_sync(stream.name)
    assert a.raw().publish("plant/flow", b"kept") == 0
    assert "has 3 replicas, and 2 live nodes" in error_of(*cli(a, "node", "drain", "b"))
    kill(cluster, "c")
    for name in "ba":
        assert "1 live node would be left" in a.api.post(f"nodes/{name}/drain",
                                                         expect=409)["detail"]
    assert [each["replicas"] for each in cluster.wait_for_partitions(
        stream.name, lambda each: each["leader"] in ("a", "b"), "leaders")] == [list("abc")] * 2

    output_of(*cli(a, "node", "drain", "b", "--force"))
    drained = wait_for_state(a, "b", "drained")
    assert (drained["replicas"], drained["clients"], drained["waiting_for"]) == (0, 0, [])
    assert "no other live node" in a.api.post("nodes/a/drain?force=true", expect=409)["detail"]
    cluster.start("c")
    cluster.wait_in_sync(stream.name, 2)
    assert a.raw().publish("plant/flow", b"more") == 0
    wait_until(lambda: sum(stream.status("next_offset")), (2).__eq__, "both messages")


def test_a_drain_says_what_it_waits_for_and_can_be_forced_later(cluster):
    a, *_ = cluster.start("abcd")
    stream = Stream(a, partitions=8)
    cluster.wait_in_sync(stream.name)
    cluster.wait_until_replicated()
    assert [each["waiting_for"] for each in a.api.items("nodes")] == [[]] * 4
    cluster.kill("c")  # It counts as live until its lease ends.
    assert a.api.post("nodes/d/drain")["state"] == "draining"
    wait_for_state(a, "c", "down")
    sentence, = wait_until(lambda: a.api.get("nodes/d")["waiting_for"],
                           lambda left: len(left) == 1 and "another live node" in left[0],
                           "all but the streams to move")
    assert "of streams" in sentence
    assert all(len(replicas) >= 3 for replicas in stream.status("replicas"))
    a.api.post("nodes/d/drain?force=true")
    assert wait_for_state(a, "d", "drained")["waiting_for"] == []


def test_the_node_that_runs_the_links_becomes_drained(cluster, launch):
    cluster.start("abc")
    far = Site(launch)
    cluster.any().api.put("links/far", {"url": far.url, "export": {"allow": ["out/>"]}})
    far.broker.raw().subscribe("out/#", 1)
    wait_until(lambda: cluster.any().api.get("links/far")["status"],
               lambda status: status["state"] == "up" and status["wanted"], "the link")
    host, = [each["name"] for each in cluster.any().api.items("nodes") if each["runs_links"]]
    cluster[host].api.post(f"nodes/{host}/drain")
    assert not wait_for_state(cluster[host], host, "drained")["runs_links"]
