"""The trials of a cluster. All of its processes share the broker's CPU, and all of them count."""
import os
import socket
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Callable, TypeVar

from admin import call
from contenders import (CROSSING_WORKLOADS, HOST, JETSTREAM, SWITCHYARD, TENTH, Contender, Role,
                        Site, installed)
from durable import mebibytes, require_stored
from processes import START_SECONDS, Method, TrialFailure, generate, require_pinned, running
from streams import JetStream, OurStream

IDLE_SECONDS = 3
REST_SECONDS = 2
SETTLING_SECONDS = 120
# A request that gets no answer must leave time for another within START_SECONDS.
ATTEMPT_SECONDS = 5
T = TypeVar("T")


def eventually(attempt: Callable[[], T | None], what: str, seconds: float = START_SECONDS) -> T:
    """A cluster that is still forming refuses, or gives nothing."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if outcome := attempt():
                return outcome
        except (TrialFailure, OSError):
            pass
        time.sleep(0.1)
    raise TrialFailure(f"{what} within {seconds} s")


def distinct_ports(count: int) -> list[int]:
    """Below the ports that the kernel picks, which the nodes' connections take as they start."""
    ports: list[int] = []
    for port in range(21_000, 32_000):
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        ports.append(port)
        if len(ports) == count:
            break
    return ports


class Cluster:
    """Its nodes are n0, n1 and so on."""

    def __init__(self, contender: Contender, site: Site, size: int, stack: ExitStack) -> None:
        ports = iter(distinct_ports(3 * size + 2))
        self.contender = contender
        self.sites = [replace(site, folder=site.folder / f"n{number}", port=next(ports),
                              admin_port=next(ports)) for number in range(size)]
        self.pids: list[int] = []
        self._stack = stack
        node_ports = [next(ports) for _ in self.sites]
        if contender.protocol == "nats":
            routes = ",".join(f"nats://{HOST}:{port}" for port in node_ports)
            flags = [["--name", each.folder.name, "--cluster_name", "bench", "--routes", routes,
                      "--cluster", f"nats://{HOST}:{port}"]
                     for each, port in zip(self.sites, node_ports)]
        else:
            url = self._start_etcd(replace(site, port=next(ports), admin_port=next(ports)))
            (site.folder / "secret").write_text(os.urandom(32).hex())
            flags = [["--etcd", url, "--node", each.folder.name, "--advertise", f"{HOST}:{port}",
                      "--cluster-secret-file", str(site.folder / "secret")]
                     for each, port in zip(self.sites, node_ports)]
        for each, more in zip(self.sites, flags):
            each.folder.mkdir()
            self._start(contender, each, [*contender.arguments(each), *more])
        if contender.protocol == "nats":
            time.sleep(1.5)  # It dials a route again after a second.

    def _start(self, contender: Contender, site: Site, arguments: list[str]) -> None:
        self.pids.append(self._stack.enter_context(
            running(replace(contender, arguments=lambda _: arguments), site, {site.broker_cpu})))

    def _start_etcd(self, site: Site) -> str:
        url = f"http://{HOST}:{site.port}"
        self._start(Contender("etcd", "etcd", Role.FLOOR, installed("etcd"), lambda _: []), site,
                    ["--data-dir", str(site.folder / "etcd"), "--listen-client-urls", url,
                     "--advertise-client-urls", url,
                     "--listen-peer-urls", f"http://{HOST}:{site.admin_port}"])
        return url

    def generate(self, method: Method, site: Site, scenario: list[str]) -> dict[str, float]:
        return generate(self.contender, site, self.pids, method, scenario)

    def placement(self) -> list[tuple[int, int]] | None:
        """What each node leads and keeps. None unless all lead something, and all is in sync."""
        nodes = call(self.sites[0], "GET", "nodes")["items"]
        is_whole = (len(nodes) == len(self.sites)
                    and all(node["leads"] and not node["out_of_sync"] for node in nodes))
        return [(node["leads"], node["replicas"]) for node in nodes] if is_whole else None

    def await_rest(self) -> None:
        """A session partition that moves disconnects its clients."""
        def rests() -> bool:
            before = self.placement()
            time.sleep(REST_SECONDS)
            return before is not None and before == self.placement()

        eventually(rests, "the replicas did not come to rest", SETTLING_SECONDS)

    def cpu_seconds(self) -> list[float]:
        return [sum(int(stat.read_text().split()[0])
                    for stat in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
                for pid in self.pids]


def run_crossing(cluster: Cluster, method: Method) -> dict[str, float]:
    near, far, _ = cluster.sites
    return cluster.generate(method, near, [*cluster.contender.scenario(near),
                                           "--subscriber-broker", f"{HOST}:{far.port}"])


def run_replicating(cluster: Cluster, method: Method) -> dict[str, float]:
    """The publishers connect to the stream's leader."""
    first = cluster.sites[0]
    stream: OurStream | JetStream
    if cluster.contender.name == JETSTREAM:
        jet = stream = JetStream(first, replicas=3, patience_seconds=ATTEMPT_SECONDS)

        def find_leader() -> str | None:
            jet.create()
            group = jet.request("STREAM.INFO.fleet", {})["cluster"]
            is_whole = sum(each["current"] for each in group.get("replicas", [])) == 2
            return str(group["leader"]) if is_whole else None
    else:
        ours = stream = OurStream(first)

        def find_leader() -> str | None:
            ours.create()
            partition, = ours.request("GET")["partition_status"]
            return str(partition["leader"]) if len(partition["in_sync"]) == 3 else None

    if isinstance(stream, OurStream):
        cluster.await_rest()
    leader = cluster.sites[int(eventually(find_leader, "the stream got no three replicas")[1:])]
    figures = cluster.generate(method, leader, cluster.contender.scenario(first))
    require_stored(stream, figures["acknowledged"])
    if find_leader() != leader.folder.name:
        raise TrialFailure("a replica fell out of sync")
    return figures


def run_sessions(cluster: Cluster, method: Method) -> dict[str, float]:
    """Every client connects to one node, as in "replicate", wherever its session is led."""
    cluster.await_rest()
    figures = cluster.generate(method, cluster.sites[0],
                               ["qos1", "--persistent-subscribers", "--keep"])
    if cluster.placement() is None:
        raise TrialFailure("a replica fell out of sync")
    return figures


def run_costs(cluster: Cluster, method: Method) -> dict[str, float]:
    """What grows with the number of nodes. The first process is etcd."""
    first = cluster.sites[0]
    OurStream(first, 256).create()
    cluster.await_rest()
    before = cluster.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    etcd, *nodes = [100 * (after - start) / IDLE_SECONDS
                    for start, after in zip(before, cluster.cpu_seconds())]
    figures = {"etcd_percent": etcd, "idle_percent": sum(nodes) / len(nodes),
               "idle_mib": mebibytes(cluster.pids[1], "VmRSS")}
    connected = cluster.generate(method, first, ["idle"])
    subscribed = cluster.generate(replace(method, scale=method.scale / 10), first, ["subscribe"])
    if any(node["state"] != "up" for node in call(first, "GET", "nodes")["items"]):
        raise TrialFailure("a node lost its lease")
    idle_us = (etcd + sum(nodes)) / 100 * 1e6 / connected["connections_per_second"]
    return figures | {"connect_us": connected["cpu_ns_per_connection"] / 1000 - idle_us,
                      "filter_us": subscribed["cpu_ns_per_filter"] / 1000,
                      "bytes_per_filter": subscribed["bytes_per_filter"]}


def run_cluster(contender: Contender, site: Site, method: Method) -> dict[str, float]:
    os.sync()
    size = 30 if site.workload == "thirty" and contender.name != TENTH else 3
    run = (run_costs if site.workload == "thirty"
           else run_sessions if (site.workload, contender.name) == ("sessions", SWITCHYARD)
           else run_crossing if site.workload in CROSSING_WORKLOADS else run_replicating)
    with ExitStack() as stack:
        cluster = Cluster(contender, site, size, stack)
        figures = run(cluster, method)
        for pid in cluster.pids:
            require_pinned(pid, {method.broker_cpu})
    return figures
