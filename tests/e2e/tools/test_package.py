"""What scripts/package makes, unpacked and not installed, and what its files rely on."""
import gzip
import json
import os
import re
import socket

import pytest

from harness.backends import AUTOMATIC
from harness.broker import Broker
from harness.certificates import Certificates
from harness.programs import ROOT, SWITCHYARD, output_of, run
from harness.streams import Stream
from harness.waiting import DEADLINE_SECONDS, wait_until

PACKAGING = ROOT / "scripts" / "packaging"


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package") / "new"
    package = output_of(ROOT / "scripts" / "package", SWITCHYARD, folder).decode().strip()
    version = re.search(r"Switchyard VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert re.fullmatch(rf"{folder}/switchyard_{version}_\w+\.deb", package)
    output_of("dpkg-deb", "--raw-extract", package, folder / "tree")
    return folder / "tree"


def test_it_names_the_libraries_that_it_needs_and_keeps_its_configuration(tree):
    assert "liburing2" in (tree / "DEBIAN/control").read_text()
    kept, = (tree / "DEBIAN/conffiles").read_text().split()
    assert output_of(tree / "usr/bin/switchyard", "check", tree / kept[1:]) == (
        b"MQTT on 127.0.0.1:1883\n")


def test_the_configuration_is_sound_with_all_of_its_examples_in_force(tmp_path):
    Certificates(tmp_path)
    (tmp_path / "cluster.secret").write_text("s" * 32)
    text = re.sub(r"^# ", "", (PACKAGING / "switchyard.toml").read_text(), flags=re.MULTILINE)
    (tmp_path / "all.toml").write_text(text)
    assert b"0.0.0.0:8883" in output_of(SWITCHYARD, "check", tmp_path / "all.toml")


def test_the_manual_has_each_command_and_flag(tree):
    page = gzip.decompress((tree / "usr/share/man/man1/switchyard.1.gz").read_bytes()).decode()
    assert {"serve", "doctor", "node drain", "bench"} < set(re.findall(r"^\.SS (.*)", page, re.M))
    usage = output_of(SWITCHYARD, "serve", "--help").decode()
    for flag in re.findall(r"^  (--[\w-]+)", usage, re.M):
        assert flag.replace("-", r"\-") in page
    assert page.count(r"\fB\&\-\-ca\-file") == 1
    assert "switchyard stream set [OPTION...] [BROKER OPTION...] STREAM [FILE]\n" in page
    assert re.search(r"^  fanout +1 publisher", page, re.M)


@pytest.mark.parametrize("line, words", [
    ("switchyard do", ["doctor"]),
    ("switchyard node ", ["list", "get", "drain", "resume", "remove"]),
    ("switchyard serve --shards 2 --etcd-c", ["--etcd-ca", "--etcd-certificate"]),
    ("switchyard serve --config ", []),
    ("switchyard serve --overflow drop", ["drop_newest", "drop_oldest"]),
    ("switchyard serve --io epoll ", []),
    ("switchyard man", []),
])
def test_bash_completes(tree, monkeypatch, line, words):
    monkeypatch.setenv("PATH", f"{tree}/usr/bin:{os.environ['PATH']}")
    script = 'source "$0"; COMP_LINE=$1 COMP_POINT=${#1}; _switchyard; echo "${COMPREPLY[@]}"'
    completion = tree / "usr/share/bash-completion/completions/switchyard"
    assert output_of("bash", "-c", script, completion, line).decode().split() == words


def test_the_broker_tells_systemd_when_it_is_ready(tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0switchyard-{os.getpid()}")
        systemd.settimeout(DEADLINE_SECONDS)
        monkeypatch.setenv("NOTIFY_SOCKET", f"@switchyard-{os.getpid()}")
        broker = Broker(AUTOMATIC, tmp_path)
        try:
            assert systemd.recv(100) == b"READY=1"
            broker.wait_until_ready()
            broker.raw().ping()
        finally:
            broker.close()
        assert systemd.recv(100) == b"STOPPING=1"


def test_the_dashboard_and_the_alerts_parse_and_use_metrics_that_exist(cluster, tmp_path):
    node, = cluster.start("a")
    Stream(node).subscription()
    node.api.put("links/far", {"url": f"mqtt://{node.address}"})
    page = wait_until(lambda: node.get("/metrics").text, lambda text: "link_up" in text, "a link")
    dashboard = json.loads((PACKAGING / "dashboard.json").read_text())
    queries = [target["expr"].replace("$__rate_interval", "1m")
               for panel in dashboard["panels"] for target in panel["targets"]]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "all", "rules": [
        {"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]}]}))
    checked = run("promtool", "check", "rules", PACKAGING / "alerts.yml", tmp_path / "queries.yml")
    assert checked.returncode == 0, checked
    used = set(re.findall(r"switchyard_\w+", str(queries) + (PACKAGING / "alerts.yml").read_text()))
    absent = used - set(re.findall(r"^switchyard_\w+", page, re.M))
    assert len(used) > 20 and absent == {"switchyard_dpdk_port_up"}  # See test_dpdk_setup.py.


def test_the_doctor_reads_this_host_and_leaves_nothing(tmp_path):
    report = json.loads(output_of(SWITCHYARD, "doctor", "--json", "--data-dir", tmp_path / "a/b"))
    facts = {each["subject"]: each["fact"] for each in report["findings"]}
    assert facts["kernel"] == f"Linux {os.uname().release}"
    assert facts["disk"].startswith(f"{tmp_path} has ") and facts["sync"].endswith("ms for 4 KiB")
    assert not list(tmp_path.iterdir())
    assert b" to change, for " in output_of(SWITCHYARD, "doctor", "--data-dir", tmp_path)
