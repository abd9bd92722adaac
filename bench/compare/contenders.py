"""The brokers under comparison: how each is started, and tuned for a workload."""

import ctypes.util
import re
import shutil
import subprocess
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Callable

from fleet_users import PASSWORD, write_fleet_rules, write_mosquitto_files
from logins import DEVICE_IDS, LOGIN, write_rules
from placement import id_flags

HOST = "127.0.0.1"
DPDK_HOST = "10.99.0.1"
SWITCHYARD = "switchyard"
BUSY_POLL = "switchyard-busy-poll"
CROSSING = "switchyard-crossing"
STAYING = "switchyard-staying"
ACL = "switchyard-acl"
STORM = "switchyard-login-storm"
MEMIF = "switchyard-memif"
AF_XDP = "switchyard-af-xdp"
PARTITIONED = "switchyard-256-partitions"
TENTH = "switchyard-tenth"
INTO_STREAM = "switchyard-replicate"
PATH_VIEW = "switchyard-path-view"
MQTT_JS = "mqtt-js"
JETSTREAM = "jetstream"
BARE_DISK = "bare-disk"
FLOOR = "floor"
SPINNING_FLOOR = "floor-spinning"
ANSWERING_FLOOR = "floor-answering"

# "tls" is "pairs" over TLS.
MESSAGE_WORKLOADS = ("pairs", "tls", "qos1", "fanin", "fanout", "wildcards", "devices")
GATEWAY_WORKLOADS = ("properties", "websocket", "gateways-qos1", "shared", "persistent",
                     "persistent-qos2", "retain")
# "storm-full" is "storm" without resumption.
DEVICE_WORKLOADS = ("fleet", "storm", "storm-full")
FLEET_WORKLOADS = (*GATEWAY_WORKLOADS, "retained-one", "large", "commands", "connects",
                   *DEVICE_WORKLOADS)
# "gateways-qos1" at that per cent of the most that Switchyard carries.
LOAD_WORKLOADS = ("load-1", "load-10", "load-50", "load-80")
# Switchyard writes these to the disk.
SYNCING_WORKLOADS = ("persistent", "persistent-qos2", "retain", "retained-one", *DEVICE_WORKLOADS)
MEMORY_WORKLOADS = ("subscribe", "idle")
ONE_CORE_WORKLOADS = (*FLEET_WORKLOADS, *MESSAGE_WORKLOADS, "latency", *LOAD_WORKLOADS,
                      *MEMORY_WORKLOADS)
NATS_WORKLOADS = ("large", "connects", "pairs", "tls", "fanin", "fanout", "wildcards", "devices",
                  "latency", *MEMORY_WORKLOADS, "cross", "cross-latency")
STORING_WORKLOADS = ("ingest", "ingest-1k", "commit")
STREAM_WORKLOADS = (*STORING_WORKLOADS, "consume")
BACKLOG_WORKLOADS = ("session-backlog", "stream-backlog")
DURABLE_WORKLOADS = (*STREAM_WORKLOADS, *BACKLOG_WORKLOADS)
EXPANDING_WORKLOADS = ("expand", "expand-retained")
SIDE_BY_SIDE_WORKLOADS = tuple(f"{scenario}-{feature}" for scenario in ("pairs", "fanin")
                               for feature in ("beside-views", "sampled", "enforced"))
FEATURE_WORKLOADS = (*EXPANDING_WORKLOADS, *SIDE_BY_SIDE_WORKLOADS)
# Three nodes share the broker's CPU. In "thirty" there are that many, and three in its floor.
# In "sessions", the floor and JetStream do what they do in "replicate".
CROSSING_WORKLOADS = ("cross", "cross-qos1", "cross-latency")
REPLICATING_WORKLOADS = ("replicate", "replicate-commit", "sessions")
CLUSTER_WORKLOADS = (*CROSSING_WORKLOADS, *REPLICATING_WORKLOADS, "thirty")
# "shards" is "pairs" on two shards, one on each CPU.
# "million" needs more connections than the kernel's sockets give.
WORKLOADS = (*ONE_CORE_WORKLOADS, "login-storm", "shards", "million", *FEATURE_WORKLOADS,
             *DURABLE_WORKLOADS, "link", *CLUSTER_WORKLOADS)


class Role(Enum):
    OURS = "ours"
    PEER = "peer"
    FLOOR = "floor"


@dataclass(frozen=True)
class Site:
    """Where one run of a broker lives. The folder is empty, and is removed afterwards."""

    workload: str
    folder: Path
    port: int
    admin_port: int
    broker_cpu: int

    @property
    def shards(self) -> int:
        return 2 if self.workload == "shards" else 1

    @property
    def uses_tls(self) -> bool:
        return self.workload in ("tls", *DEVICE_WORKLOADS)

    @property
    def uses_websocket(self) -> bool:
        return self.workload == "websocket"

    def write_certificate(self) -> tuple[Path, Path]:
        """A self-signed one and its key, which a broker that drops its rights can still read."""
        certificate, key = self.folder / "certificate.pem", self.folder / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost",
                        "-out", certificate, "-keyout", key], check=True, capture_output=True)
        self.folder.chmod(0o755)
        key.chmod(0o644)
        return certificate, key

    def tls_lines(self, *templates: str) -> list[str]:
        """Lines of configuration, with {0} for the certificate and {1} for its key."""
        if not self.uses_tls:
            return []
        files = self.write_certificate()
        return [template.format(*files) for template in templates]

    def login_lines(self, *templates: str) -> list[str]:
        """The same, with {0} for a file of passwords and {1} for an ACL."""
        if self.workload not in DEVICE_WORKLOADS:
            return ["allow_anonymous true"]
        files = write_mosquitto_files(self.folder)
        return ["allow_anonymous false", *(template.format(*files) for template in templates)]

    def write_config(self, *lines: str) -> str:
        path = self.folder / "broker.conf"
        path.write_text("\n".join(lines) + "\n")
        return str(path)


def no_environment(_: Site) -> dict[str, str]:
    return {}


def same_scenario(site: Site) -> list[str]:
    others = {"tls": ["pairs", "--tls"], "ingest-1k": ["ingest", "--payload-bytes", "1024"],
              "expand-retained": ["expand", "--retain"], "cross": ["pairs"], "cross-qos1": ["qos1"],
              "cross-latency": ["latency"], "replicate": ["ingest"], "replicate-commit": ["commit"],
              "sessions": ["ingest"], "login-storm": ["latency"],
              "storm-full": ["storm", "--no-resume"]}
    login = ["--password", PASSWORD] if site.workload in DEVICE_WORKLOADS else []
    keep = ["--keep"] if site.workload in (*SYNCING_WORKLOADS, "expand-retained") else []
    return [*others.get(site.workload, [site.workload]), *login, *keep]


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    role: Role
    program: Path
    arguments: Callable[[Site], list[str]]
    environment: Callable[[Site], dict[str, str]] = no_environment
    protocol: str = "mqtt"
    workloads: tuple[str, ...] = ONE_CORE_WORKLOADS
    scenario: Callable[[Site], list[str]] = same_scenario  # Once the broker is running.
    version_flag: str | None = "--version"
    host: str = HOST
    # Whether its other threads may share the generator's CPU. Their time counts all the same.
    spreads: bool = False

    def version(self) -> str | None:
        if self.version_flag is None:
            return None
        answer = subprocess.run([self.program, self.version_flag], capture_output=True, text=True,
                                check=False, timeout=10)
        found = re.search(r"\d+\.\d+\.\d+", answer.stdout)
        return found.group() if found else "of unknown version"


def switchyard_arguments(site: Site, host: str = HOST) -> list[str]:
    listener = ["--listen", f"{host}:{site.port}"]
    if site.uses_tls or site.uses_websocket:
        listener = ["--config", site.write_config(
            "[[listener]]", f'listen = "{host}:{site.port}"',
            f'protocol = "{"websocket" if site.uses_websocket else "mqtt"}"',
            *site.tls_lines("tls.certificate = '{0}'", "tls.key = '{1}'"))]
        listener += (["--initial-rules", write_fleet_rules(site.folder)]
                     if site.workload in DEVICE_WORKLOADS else ["--allow-anonymous"])
    # Ten million messages are just over the default.
    quota = ["--max-backlog-size", "4GiB"] if site.workload == "session-backlog" else []
    return ["serve", *listener, "--admin", f"{HOST}:{site.admin_port}", *quota,
            "--data-dir", str(site.folder / "data"), "--shards", str(site.shards)]


def guarded_arguments(site: Site) -> list[str]:
    return [*switchyard_arguments(site), "--initial-rules", write_rules(site.folder),
            "--allow-anonymous"]


def dpdk_flags(host: str, device: str) -> list[str]:
    return ["--dpdk-address", f"{host}/24",
            "--dpdk-eal", f"--no-huge -m 256 --no-pci --no-shconf --vdev={device}"]


def bypass_arguments(site: Site, device: str) -> list[str]:
    return [*switchyard_arguments(site, DPDK_HOST), "--io", "dpdk", "--busy-poll",
            "--cpus", str(site.broker_cpu), "--allow-anonymous", *dpdk_flags(DPDK_HOST, device)]


def memif(site: Site, role: str) -> str:
    return f"net_memif0,role={role},socket={site.folder}/memif,socket-abstract=no"


def placed_pairs(crossing: bool) -> Callable[[Site], list[str]]:
    return lambda site: ["pairs", *id_flags(crossing, HOST, site.port, site.admin_port)]


def no_delay(site: Site) -> str:
    """Nagle's algorithm saves a peer CPU time by joining its writes, but costs it latency."""
    timed = ("latency", "subscribe", "retained-one", "connects", *LOAD_WORKLOADS)
    return "true" if site.workload in timed else "false"


def mosquitto_arguments(site: Site) -> list[str]:
    return ["-c", site.write_config(
        f"listener {site.port} {HOST}",
        *site.tls_lines("certfile {0}", "keyfile {1}", "ciphers_tls1.3 TLS_AES_128_GCM_SHA256"),
        f"protocol {'websockets' if site.uses_websocket else 'mqtt'}",
        *site.login_lines("password_file {0}", "acl_file {1}"),
        "persistence false",
        "log_type error",
        "connection_messages false",
        "sys_interval 0",
        "max_inflight_messages 0",
        "max_queued_messages 0",
        f"set_tcp_nodelay {no_delay(site)}")]


def flashmq_arguments(site: Site) -> list[str]:
    # Every client gets these buffers at once, so they stay small where the clients are many or
    # memory is the figure.
    batched = site.workload != "devices" and site.workload in (
        *MESSAGE_WORKLOADS, *GATEWAY_WORKLOADS, *LOAD_WORKLOADS, "large")
    return ["--config-file", site.write_config(
        "thread_count 1",
        *site.login_lines("mosquitto_password_file {0}", "mosquitto_acl_file {1}"),
        "log_level error",
        f"client_initial_buffer_size {262144 if batched else 1024}",
        "client_max_write_buffer_size 67108864",
        "max_qos_msg_pending_per_client 65535",
        "max_qos_bytes_pending_per_client 67108864",
        "listen {",
        f"  protocol {'websockets' if site.uses_websocket else 'mqtt'}",
        "  inet_protocol ip4",
        f"  inet4_bind_address {HOST}",
        f"  port {site.port}",
        *site.tls_lines("  fullchain {0}", "  privkey {1}"),
        f"  tcp_nodelay {no_delay(site)}",
        "}")]


def flashmq_environment(site: Site) -> dict[str, str]:
    # It keeps a lock file in its home.
    environment = {"HOME": str(site.folder)}
    # It allocates for each message, so Switchyard's allocator makes it faster, but no smaller.
    mimalloc = ctypes.util.find_library("mimalloc")
    if mimalloc and site.workload not in MEMORY_WORKLOADS:
        environment["LD_PRELOAD"] = mimalloc
    return environment


def nats_arguments(site: Site) -> list[str]:
    return ["--config", site.write_config(
        f"listen: {HOST}:{site.port}", "write_deadline: 60s",
        *site.tls_lines('tls {{ cert_file: "{0}", key_file: "{1}" }}'))]


def jetstream_arguments(site: Site) -> list[str]:
    return [*nats_arguments(site), "--jetstream", "--store_dir", str(site.folder / "data")]


def nats_environment(site: Site) -> dict[str, str]:
    # Collecting garbage less often trades memory for time, so not where memory is a figure.
    return {"GOMAXPROCS": "1", "GOGC": "100" if site.workload in MEMORY_WORKLOADS else "400"}


def floor_arguments(site: Site) -> list[str]:
    return [f"{HOST}:{site.port}"]


def answering_arguments(site: Site) -> list[str]:
    syncs = site.workload in ("persistent", "persistent-qos2", "fleet")
    return [*floor_arguments(site), "--answer", *site.tls_lines("--certificate={0}", "--key={1}"),
            *(["--websocket"] if site.uses_websocket else []),
            *(["--sync", str(site.folder / "journal")] if syncs else [])]


def installed(name: str) -> Path:
    """Debian puts servers in /usr/sbin, which is not on every user's PATH."""
    return Path(shutil.which(name) or f"/usr/sbin/{name}")


def contenders(build: Path, flashmq: Path | None, drivers: list[str]) -> list[Contender]:
    ours, floor = build / "switchyard", build / "switchyard-floor"
    everyone = [
        Contender(SWITCHYARD, "Switchyard", Role.OURS, ours, switchyard_arguments,
                  workloads=(*ONE_CORE_WORKLOADS, *FEATURE_WORKLOADS, *DURABLE_WORKLOADS,
                             "login-storm", "link", *CLUSTER_WORKLOADS)),
        Contender(BUSY_POLL, "Switchyard, busy poll", Role.OURS, ours,
                  lambda site: [*switchyard_arguments(site), "--busy-poll"],
                  workloads=("latency",), version_flag=None),
        Contender(ACL, "Switchyard, ACL", Role.OURS, ours, guarded_arguments, workloads=("pairs",),
                  scenario=lambda site: ["pairs", *LOGIN, *DEVICE_IDS], version_flag=None),
        Contender(STORM, "Switchyard, login storm", Role.OURS, ours, guarded_arguments,
                  workloads=("login-storm",), version_flag=None),
        Contender("nats", "NATS", Role.PEER, installed("nats-server"), nats_arguments,
                  nats_environment, protocol="nats", workloads=NATS_WORKLOADS),
        Contender("mosquitto", "Mosquitto", Role.PEER, installed("mosquitto"), mosquitto_arguments,
                  version_flag="--help"),
        Contender(FLOOR, "Floor", Role.FLOOR, floor, floor_arguments, protocol="relay",
                  workloads=("pairs", "fanin", "fanout", "devices", "latency", "large"),
                  version_flag=None),
        Contender(ANSWERING_FLOOR, "Floor, answering", Role.FLOOR, floor, answering_arguments,
                  workloads=(*(name for name in FLEET_WORKLOADS if name != "large"), "tls", "qos1",
                             "wildcards", *LOAD_WORKLOADS), version_flag=None),
        Contender(SPINNING_FLOOR, "Floor, spinning", Role.FLOOR, floor,
                  lambda site: [*floor_arguments(site), "--spin"], protocol="relay",
                  workloads=("latency",), version_flag=None),
        Contender(CROSSING, "Switchyard, crossing", Role.OURS, ours, switchyard_arguments,
                  workloads=("shards",), scenario=placed_pairs(True), version_flag=None),
        Contender(STAYING, "Switchyard, staying", Role.FLOOR, ours, switchyard_arguments,
                  workloads=("shards",), scenario=placed_pairs(False), version_flag=None),
        Contender(PATH_VIEW, "Switchyard, path-only view", Role.OURS, ours, switchyard_arguments,
                  workloads=("pairs", "fanin"),
                  scenario=lambda site: [site.workload, "--through-view"], version_flag=None),
        Contender(MQTT_JS, "MQTT.js", Role.PEER, ours, switchyard_arguments, workloads=("expand",),
                  version_flag=None),
        Contender(PARTITIONED, "Switchyard, 256 partitions", Role.OURS, ours, switchyard_arguments,
                  workloads=("ingest",), version_flag=None),
        Contender(TENTH, "Switchyard, a tenth", Role.FLOOR, ours, switchyard_arguments,
                  workloads=(*BACKLOG_WORKLOADS, "thirty"), version_flag=None),
        Contender(INTO_STREAM, "Switchyard, replicate", Role.FLOOR, ours, switchyard_arguments,
                  workloads=("sessions",), version_flag=None),
        Contender(JETSTREAM, "JetStream", Role.PEER, installed("nats-server"), jetstream_arguments,
                  nats_environment, protocol="nats",
                  workloads=(*STREAM_WORKLOADS, *REPLICATING_WORKLOADS)),
        Contender(BARE_DISK, "Bare disk", Role.FLOOR, ours, lambda site: [],
                  workloads=STORING_WORKLOADS, version_flag=None),
    ]
    if "memif" in drivers:
        # When the generator leaves, the driver's thread unmaps the rings. On the shard's CPU it
        # could do that in the middle of a receive.
        everyone.append(Contender(
            MEMIF, "Switchyard, memif", Role.OURS, ours,
            lambda site: bypass_arguments(site, memif(site, "server")),
            workloads=("pairs", "qos1", "devices", "latency", "million"),
            scenario=lambda site: [site.workload, *dpdk_flags("10.99.0.2", memif(site, "client"))],
            version_flag=None, host=DPDK_HOST, spreads=True))
    if "af-xdp" in drivers:
        everyone.append(Contender(
            AF_XDP, "Switchyard, AF_XDP", Role.OURS, ours,
            lambda site: bypass_arguments(site, "net_af_xdp0,iface=vs"),
            workloads=("devices", "latency"), version_flag=None, host=DPDK_HOST))
    if flashmq:
        everyone.insert(4, Contender("flashmq", "FlashMQ", Role.PEER, flashmq, flashmq_arguments,
                                     flashmq_environment))
    return everyone
