"""A cluster's links move between its nodes with their spools, seen ids and retained versions."""

import contextlib
import threading
import time

import pytest

from harness.links import ALL, Cable, Site, grant_linking, numbered, pairs, rest_of
from harness.waiting import wait_until


@pytest.fixture
def far(launch):
    return Site(launch)


@pytest.fixture
def cable(far):
    with contextlib.closing(Cable(far.broker.port)) as made:
        yield made


def host_of(cluster):
    """The running node that runs the links, once all the replicas are in sync."""
    def settled(nodes):
        running = [each for each in nodes if each["name"] in cluster.nodes]
        return (all(each["out_of_sync"] == 0 for each in running)
                and any(each["runs_links"] for each in running))

    nodes = wait_until(lambda: cluster.any().api.items("nodes"), settled, "a host for the links")
    return next(each["name"] for each in nodes if each["runs_links"])


def start_cluster(cluster, names="abc"):
    """Gives the host, once the planner has let one of its rounds of balancing pass unused."""
    api = cluster.start(names, "--allow-anonymous")[0].api
    grant_linking(api)
    first_seen = {}

    def seconds_unchanged():
        roles = str([(each["leads"], each["runs_links"]) for each in api.items("nodes")])
        return time.monotonic() - first_seen.setdefault(roles, time.monotonic())

    wait_until(seconds_unchanged, (2.5).__lt__, "the leaders to settle")
    return host_of(cluster)


def other_than(cluster, name):
    return next(node for node in cluster.nodes.values() if node.name != name)


def wait_for_link(node, **wanted):
    """The one link of the cluster."""
    return wait_until(lambda: [each["status"] for each in node.api.items("links")],
                      lambda seen: len(seen) == 1 and wanted.items() <= seen[0].items(),
                      f"the link to have {wanted}")[0]


def link_cluster(cluster, far, cable, names="abc"):
    """Gives the host's name, another node, and a subscriber at the far site."""
    host = start_cluster(cluster, names)
    node, reader = other_than(cluster, host), far.broker.paho().subscribe("out/#", 2)
    node.api.put("links/far", {"url": cable.url, "export": ALL, "import": ALL})
    wait_for_link(node, state="up", wanted=1)
    return host, node, reader


def test_what_is_spooled_while_a_host_is_stopped_is_sent_when_it_is_back(cluster, far, cable):
    host, node, reader = link_cluster(cluster, far, cable)
    cable.cut()
    node.paho().publish_all(numbered("out/x", 50), 1)
    wait_for_link(node, spooled=50)
    cluster.stop(host)
    host_of(cluster)
    node.api.put("links/far", {"url": cable.url, "export": ALL, "import": ALL})
    node.paho().publish_all(numbered("out/x", 100, 50), 1)
    wait_for_link(node, spooled=150)
    cluster.start(host)
    cable.mend()
    assert rest_of(reader, node.paho(), "out/x") == numbered("out/x", 150)
    wait_for_link(node, state="up", spooled=0)


def test_a_killed_host_leaves_its_spool_its_seen_ids_and_its_versions(cluster, far, cable):
    host, node, reader = link_cluster(cluster, far, cable)
    writer = node.paho()
    writer.publish("out/kept", b"value", qos=1, retain=True)
    assert reader.message().payload == b"value"
    wait_for_link(node, spooled=0)
    # These arrive, but the cluster never hears so.
    cable.lose_replies()
    writer.publish_all(numbered("out/x", 10), 2)
    assert pairs(reader.messages(10)) == numbered("out/x", 10)
    cable.cut()
    writer.publish_all(numbered("out/x", 90, 10), 2)
    # At QoS 0 it is not spooled. Without the value's version, the far site would bring it back.
    writer.publish("out/kept", b"", retain=True)
    for each in cluster.nodes.values():
        each.wait_for_metric("retained_messages", 0)
    wait_for_link(node, spooled=100)

    cluster.kill(host)
    assert host_of(cluster) != host
    wait_for_link(node, spooled=100, wanted=1)
    cable.mend()
    wait_for_link(node, state="up", spooled=0)
    far.wait_for_retained({})
    received = rest_of(reader, writer, "out/x")
    assert [each for each in received if each != ("out/kept", b"")] == numbered("out/x", 90, 10)
    far.wait_for("far@", duplicates=10)
    assert node.api.items("retained") == [] and len(far.admin.items("links")) == 1


def test_a_site_may_dial_any_node_and_its_copies_are_known_after_a_failover(cluster, far):
    host = start_cluster(cluster)
    node = other_than(cluster, host)
    node.api.put("users/far", {"password": "right"})
    here, there = node.paho().subscribe("in/#", 2), far.broker.paho().subscribe("out/#", 2)
    with contextlib.closing(Cable(node.port)) as cable:
        far.link("home", cable.url, ALL, ALL, username="far", password="right")
        far.wait_for("home", state="up", wanted=1)
        assert node.api.items("links")[0]["username"] == "far"
        assert rest_of(there, here, "out/x") == []
        wait_for_link(node, spooled=0)
        cable.lose_replies()
        there.publish_all(numbered("in/x", 10), 2)
        assert pairs(here.messages(10)) == numbered("in/x", 10)
        cluster[host].wait_for_metric("link_spooled", 0, link="$home")
        cable.cut()
        cluster.kill(host)
        host_of(cluster)
        cable.mend()
        assert rest_of(here, there, "in/x") == []
        wait_for_link(node, duplicates=10)


@pytest.mark.parametrize("dialler", ["cluster", "site"])
def test_a_host_hands_over_under_load_and_nothing_is_lost_or_doubled(cluster, far, dialler):
    host = start_cluster(cluster)
    node = other_than(cluster, host)
    if dialler == "site":
        far.link("home", f"mqtt://{node.address}")
    else:
        node.api.put("links/far", {"url": far.url, "import": ALL})
    reader, writer = node.paho().subscribe("in/#", 1), far.broker.paho()
    far.wait_for_filters("in/#")
    wait_for_link(node, state="up")
    sent, has_ended = [], threading.Event()

    def write_on():
        while not has_ended.is_set():
            sent.extend(numbered("in/x", 10, len(sent)))
            writer.publish_all(sent[-10:], 1)

    busy = threading.Thread(target=write_on)
    busy.start()
    try:
        wait_until(lambda: len(sent), bool, "some load")
        node.api.post(f"nodes/{host}/drain")
        wait_until(lambda: host_of(cluster), host.__ne__, "another host")
    finally:
        has_ended.set()
        busy.join()
    writer.publish("in/x", b"end", qos=1)
    assert pairs(reader.messages_until(b"end")) == sent


def test_a_node_that_has_run_the_links_is_drained_and_takes_no_spool_with_it(cluster, far, cable):
    host, node, reader = link_cluster(cluster, far, cable, "abcd")
    cable.cut()
    node.paho().publish_all(numbered("out/x", 100), 1)
    node.api.post(f"nodes/{host}/drain")
    wait_until(lambda: node.api.get(f"nodes/{host}"), lambda seen: seen["state"] == "drained",
               "the drain")
    cluster.kill(host)
    cable.mend()
    assert pairs(reader.messages(100)) == numbered("out/x", 100)
