"""DPDK's drivers, its listeners beside the kernel's, and each mistake in setting it up."""

import dataclasses
import json
from pathlib import Path

import pytest

from harness import wire
from harness.admin import Admin
from harness.backends import AUTOMATIC, DPDK, eal
from harness.broker import serve_command
from harness.network import BROKER_HOST, BROKER_LINK, CLIENT_HOST, inside, ip, new_namespace
from harness.programs import ROOT, SWITCHYARD, error_of, output_of
from harness.raw_client import RawClient
from harness.waiting import wait_until

PACKET = f"net_af_packet0,iface={BROKER_LINK}"
NO_RIGHTS = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


@pytest.fixture(autouse=True)
def backend():
    if refusal := DPDK.refusal():
        pytest.skip(refusal)
    return DPDK


def assert_all_hear_each_other(clients):
    for client in clients:
        client.subscribe("all")
    for number, publisher in enumerate(clients):
        payload = bytes([number]) * 5000
        publisher.send(wire.publish("all", payload))
        assert [client.message().payload for client in clients] == [payload] * len(clients)


def test_clients_of_the_kernel_and_of_dpdk_talk_to_each_other(start):
    broker = start("--listen", "127.0.0.1:0")
    kernel_port, own_port = broker.ports
    clients = [broker.raw(f"own{number}", port=own_port) for number in range(4)]
    for number in range(4):
        clients.append(broker.own(RawClient("127.0.0.1", kernel_port)))
        assert clients[-1].connect(f"kernel{number}") == 0
    assert_all_hear_each_other(clients)
    assert broker.metric("tcp_connections") == 4


def test_the_metrics_of_the_port_and_of_a_link_pass_promtool_together(launch, backend):
    broker = launch(backend, shards=1)
    Admin(broker).put("links/far", {"url": f"mqtt://{broker.admin}"})
    page = wait_until(lambda: broker.get("/metrics").text, lambda text: '"far"' in text, "a link")
    output_of("promtool", "check", "metrics", stdin=page.encode())
    assert (broker.metric("dpdk_port_up"), broker.metric("link_up", link="far")) == (1, 0)


def test_connections_go_to_their_home_shard_and_leave_nothing_behind(launch, backend):
    broker = launch(backend, shards=2)
    clients = [broker.raw(f"client{number}") for number in range(32)]
    assert_all_hear_each_other(clients)
    for shard in range(2):
        broker.wait_for_metric("tcp_connections", broker.metric("clients_connected", shard=shard),
                               shard=shard)
    assert broker.metric("frames_steered_total") > 0
    for client in clients:
        client.close()
    broker.wait_for_metric("tcp_connections", 0)


def test_a_device_may_finish_and_check_the_checksums(launch, shards):
    if not Path("/dev/net/tun").exists():
        pytest.skip("there is no /dev/net/tun")
    with new_namespace() as namespace, inside(namespace):
        broker = launch(dataclasses.replace(DPDK, device="net_tap0,iface=tap"), shards=shards)
        broker.log.wait_for("checksums in the device")
        # The driver gives both ends of its link one hardware address.
        ip("link set tap address 02:00:00:00:00:02")
        ip(f"address add {CLIENT_HOST}/24 dev tap")
        assert_all_hear_each_other([broker.raw(f"client{number}") for number in range(8)])


@pytest.mark.parametrize("scenario, counted", [("qos1", "messages"), ("devices", "messages"),
                                               ("persistent", "messages"),
                                               ("million", "subscribers_served")])
def test_bench_runs_over_memif(launch, tmp_path, scenario, counted):
    memif = f"net_memif0,socket=/{tmp_path.name[:40]}"
    broker = launch(dataclasses.replace(DPDK, device=f"{memif},role=server"), shards=1)
    seconds = [] if scenario == "million" else ["--seconds", 0.03]
    report = json.loads(output_of(
        *broker.switchyard("bench"), scenario, "--scale", 0.002, *seconds, "--warm-up", 0,
        "--json", "--dpdk-address", f"{CLIENT_HOST}/24", "--dpdk-eal", eal(f"{memif},role=client")))
    assert 0 < report[counted] <= broker.metric("messages_sent_total")
    assert broker.metric("messages_dropped_total") == 0
    broker.wait_for_metric("clients_connected", 0)


def test_the_demo_passes_a_message_and_cleans_up():
    links = ip("-brief link")
    assert b"ship/nl42/rotterdam/berth 7" in output_of(ROOT / "scripts" / "dpdk-demo", SWITCHYARD)
    assert ip("-brief link") == links


def test_without_io_dpdk_the_broker_needs_no_rights(launch):
    launch(AUTOMATIC, shards=1, wrapper=NO_RIGHTS).raw().ping()


def failure_of(tmp_path, arguments, *flags, wrapper=()):
    return error_of(*wrapper, SWITCHYARD, "serve", *DPDK.flags, "--shards", 2, "--data-dir",
                    tmp_path, "--admin", "127.0.0.1:0", "--dpdk-eal", arguments, *flags)


@pytest.mark.parametrize("arguments, advice", [
    ("--no-pci --no-shconf --huge-dir /nowhere", "reserve huge pages"),
    (eal(), "bind a card to vfio-pci"),
    (eal("net_af_packet0,iface=nowhere"), "check the interface's name"),
    (eal("net_nothing0"), "check the driver's name"),
    (eal(PACKET), "has 1 queue, and 2 shards need one each: pass --shards 1"),
    (eal("net_null0", "net_null1"), "choose one with -a"),
    (eal(PACKET + ",qpairs=2") + " -m 16", "24 MiB for each shard"),
    (eal() + " -l 0-1", "use --shards and --cpus"),
    (eal() + " --help", "--help"),
    (eal() + " --lots", "'--lots'"),
    (eal() + " stray", '"stray" is not an argument'),
])
def test_a_mistake_in_the_eal_arguments_gets_one_line_of_advice(tmp_path, arguments, advice):
    assert advice in failure_of(tmp_path, arguments)


def test_a_lack_of_rights_gets_one_line_of_advice(tmp_path):
    assert "run as root" in failure_of(tmp_path, eal(PACKET + ",qpairs=2"), wrapper=NO_RIGHTS)


@pytest.mark.parametrize("flags, named", [
    (["--listen", "127.0.0.1:0"], f"add --listen {BROKER_HOST}:1883"),
    (["--listen", f"{BROKER_HOST}:1", "--listen", f"{BROKER_HOST}:1"], "in use"),
    (["--dpdk-gateway", "10.1.1.1"], f"not another host in {BROKER_HOST}/24"),
    (["--dpdk-gateway", "router"], "not an IPv4 address"),
    (["--dpdk-vlan", "4095"], "from 1 to 4094"),
])
def test_a_mistake_in_the_addresses_gets_one_line(tmp_path, flags, named):
    assert named in failure_of(tmp_path, eal(PACKET + ",qpairs=2"), *flags)


@pytest.mark.parametrize("flags, named", [
    (["--dpdk-address", "10.99.0.1"], "IP/PREFIX"),
    (["--dpdk-address", "10.99.0.1/33"], "IP/PREFIX"),
    (["--dpdk-address", "10.99.0.0/24"], "a whole network"),
    (["--dpdk-address", "127.0.0.1/8"], "not an address that a host can have"),
    (["--dpdk-address", "10.99.0.1/24"], "needs --io dpdk"),
    (["--dpdk-eal", "--no-pci"], "--dpdk-address"),
])
def test_a_flag_that_is_wrong_or_alone_gets_one_line(tmp_path, flags, named):
    assert named in error_of(*serve_command(AUTOMATIC, tmp_path, *flags))


def test_io_dpdk_needs_an_address():
    assert "needs --dpdk-address" in error_of(SWITCHYARD, "serve", "--io", "dpdk")
