"""Turns trials into rows: medians, the ratio to the best peer, and each target's verdict."""

from dataclasses import dataclass
from enum import Enum
from statistics import median

from contenders import (ACL, AF_XDP, ANSWERING_FLOOR, BACKLOG_WORKLOADS, BARE_DISK, BUSY_POLL,
                        CROSSING, FLOOR, INTO_STREAM, LOAD_WORKLOADS, MEMIF, PARTITIONED, PATH_VIEW,
                        SPINNING_FLOOR, STAYING, STORM, SWITCHYARD, TENTH, Contender, Role)
from trial import Trial

# Within this factor of its floor, what is left of a cost is the kernel's or OpenSSL's.
NEAR_FLOOR = 1.15


class Bar(Enum):
    """What a target's number means."""

    BEST_PEER = "{:g}× the best peer"
    FLOOR = "at most {:g}× the floor"
    SHARE = "at least {:g}× the floor"
    ABSOLUTE = "{:,g} or fewer"
    NONE = ""


@dataclass(frozen=True)
class Metric:
    workload: str
    target: float
    key: str = "cpu_ns_per_message"
    unit: str = "CPU ns a message"
    bar: Bar = Bar.BEST_PEER
    higher_is_better: bool = False
    ours: str = SWITCHYARD
    floor: str = FLOOR


def rate(workload: str, target: float, bar: Bar, unit: str = "messages a second",
         ours: str = SWITCHYARD, floor: str = BARE_DISK) -> Metric:
    return Metric(workload, target, "messages_per_second", unit, bar, True, ours, floor)


def backlog_metrics(workload: str) -> list[Metric]:
    # A resident set varies by a few hundredths between two runs that are alike.
    return [Metric(workload, 1.05, "filled_mib", "MiB, filled", Bar.FLOOR, floor=TENTH),
            Metric(workload, 1.05, "restarted_mib", "MiB, restarted", Bar.FLOOR, floor=TENTH),
            Metric(workload, 1.05, "start_peak_mib", "peak MiB, restarted", Bar.FLOOR, floor=TENTH),
            Metric(workload, 1.05, "peak_mib", "peak MiB, restarted and drained", Bar.FLOOR,
                   floor=TENTH),
            Metric(workload, 2000, "start_ms", "ms to start", Bar.ABSOLUTE, floor=TENTH)]


def answered(workload: str, target: float, counted: str = "message") -> Metric:
    return Metric(workload, target, f"cpu_ns_per_{counted}", f"CPU ns a {counted}",
                  floor=ANSWERING_FLOOR)


def load_metrics(workload: str) -> list[Metric]:
    def metric(key: str, unit: str, target: float = 0, higher_is_better: bool = False) -> Metric:
        return Metric(workload, target, key, unit, Bar.BEST_PEER if target else Bar.NONE,
                      higher_is_better, floor=ANSWERING_FLOOR)

    return [metric("messages_per_second", "messages a second", higher_is_better=True),
            metric("held_percent", "% of the rate offered", higher_is_better=True),
            metric("cpu_ns_per_message", "CPU ns a message"),
            metric("latency_p50_us", "median µs", 1),
            *(metric(f"latency_p{rank}_us", f"p{rank} µs") for rank in ("99", "99.9", "99.99"))]


METRICS = (
    answered("properties", 8),
    answered("websocket", 5),
    answered("gateways-qos1", 4),
    answered("shared", 4),
    answered("persistent", 3),
    answered("persistent-qos2", 2),
    answered("retain", 5),
    answered("retained-one", 1.5, "lookup"),
    Metric("large", 1.1),
    answered("commands", 2.5),
    answered("connects", 1.5, "connection"),
    answered("fleet", 2),
    answered("storm", 2, "connection"),
    Metric("storm-full", 1.2, "cpu_ns_per_connection", "CPU ns a connection", Bar.FLOOR,
           floor=ANSWERING_FLOOR),
    Metric("pairs", 10),
    answered("tls", 3),
    answered("qos1", 7),
    Metric("fanin", 8),
    Metric("fanout", 9),
    answered("wildcards", 10),
    Metric("devices", 1.25),
    *(metric for workload in LOAD_WORKLOADS for metric in load_metrics(workload)),
    Metric("latency", 1, "latency_p50_us", "median µs"),
    Metric("latency", 1.25, "latency_p50_us", "median µs, spinning", Bar.FLOOR, ours=BUSY_POLL,
           floor=SPINNING_FLOOR),
    Metric("subscribe", 4, "bytes_per_filter", "bytes a filter"),
    Metric("subscribe", 3, "filters_per_second", "filters a second", higher_is_better=True),
    Metric("idle", 1000, "bytes_per_connection", "bytes a connection", Bar.ABSOLUTE),
    Metric("shards", 1.5, bar=Bar.FLOOR, ours=CROSSING, floor=STAYING),
    Metric("pairs", 1.15, unit="CPU ns, with an ACL", bar=Bar.FLOOR, ours=ACL, floor=SWITCHYARD),
    Metric("login-storm", 2, "latency_p99_us", "p99 µs", Bar.FLOOR, ours=STORM, floor=SWITCHYARD),
    Metric("devices", 10, unit="CPU ns, memif", ours=MEMIF),
    Metric("devices", 0, unit="CPU ns, AF_XDP", bar=Bar.NONE, ours=AF_XDP),
    Metric("latency", 10, "latency_p50_us", "median µs, memif", ours=MEMIF, floor=SPINNING_FLOOR),
    Metric("latency", 0, "latency_p50_us", "median µs, AF_XDP", Bar.NONE, ours=AF_XDP,
           floor=SPINNING_FLOOR),
    Metric("pairs", 0, unit="CPU ns, memif", bar=Bar.NONE, ours=MEMIF),
    Metric("qos1", 0, unit="CPU ns, memif", bar=Bar.NONE, ours=MEMIF),
    Metric("million", 1536, "bytes_per_connection", "bytes a client, memif", Bar.ABSOLUTE,
           ours=MEMIF),
    *(Metric(workload, 2, unit="CPU ns, through a path-only view", bar=Bar.FLOOR, ours=PATH_VIEW,
             floor=SWITCHYARD) for workload in ("pairs", "fanin")),
    Metric("expand", 10, unit="CPU ns a document"),
    Metric("expand-retained", 0, unit="CPU ns a document", bar=Bar.NONE),
    Metric("pairs-beside-views", 5, "slowdown_percent", "% more CPU", Bar.ABSOLUTE),
    Metric("pairs-sampled", 3, "slowdown_percent", "% more CPU", Bar.ABSOLUTE),
    Metric("pairs-enforced", 25, "slowdown_percent", "% more CPU", Bar.ABSOLUTE),
    *(Metric(f"fanin-{feature}", 0, "slowdown_percent", "% more CPU", Bar.NONE)
      for feature in ("beside-views", "sampled", "enforced")),
    rate("ingest", 12, Bar.BEST_PEER),
    rate("ingest", 0.5, Bar.SHARE, "messages a second, 256 partitions", PARTITIONED, SWITCHYARD),
    rate("ingest-1k", 0.5, Bar.SHARE),
    Metric("commit", 2, "latency_p50_us", "median µs", Bar.FLOOR, floor=BARE_DISK),
    rate("consume", 0, Bar.NONE),
    *(metric for workload in BACKLOG_WORKLOADS for metric in backlog_metrics(workload)),
    Metric("link", 2000, unit="CPU ns a message, both sites", bar=Bar.ABSOLUTE),
    Metric("cross", 2),
    Metric("cross-qos1", 0, bar=Bar.NONE),
    Metric("cross-latency", 0, "latency_p50_us", "median µs", Bar.NONE),
    Metric("cross-latency", 0, bar=Bar.NONE),
    rate("replicate", 1, Bar.BEST_PEER),
    Metric("replicate", 0, bar=Bar.NONE),
    Metric("replicate-commit", 0, "latency_p50_us", "median µs", Bar.NONE),
    rate("sessions", 5, Bar.BEST_PEER),
    rate("sessions", 0.5, Bar.SHARE, "messages a second, beside replicate", floor=INTO_STREAM),
    Metric("sessions", 0, bar=Bar.NONE, floor=INTO_STREAM),
    Metric("thirty", 1.5, "connect_us", "CPU µs a CONNECT, in all", Bar.FLOOR, floor=TENTH),
    *(Metric("thirty", 0, key, unit, Bar.NONE, floor=TENTH) for key, unit in (
        ("idle_percent", "% of a CPU, an idle node"), ("etcd_percent", "% of a CPU, etcd"),
        ("idle_mib", "MiB, an idle node"),
        ("filter_us", "CPU µs a filter, in all"), ("bytes_per_filter", "bytes a filter, in all"))),
)


@dataclass(frozen=True)
class Cell:
    contender: Contender
    samples: list[float]
    failed: bool

    @property
    def value(self) -> float | None:
        """A broker that failed any round has no figure."""
        return None if self.failed else median(self.samples)

    def text(self) -> str:
        if self.value is None:
            return "failed"
        return f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.1f}"


@dataclass(frozen=True)
class Row:
    metric: Metric
    cells: dict[str, Cell]  # By the contender's name; only those that ran.

    @property
    def title(self) -> str:
        return f"{self.metric.workload}: {self.metric.unit}"

    def value_of(self, name: str) -> float | None:
        return self.cells[name].value if name in self.cells else None

    def advantage(self) -> float | None:
        """How many times better than the best peer; above 1 is better, whatever the unit."""
        # A peer's good rounds count even when another failed, so a failure cannot flatter us.
        peers = [median(cell.samples) for cell in self.cells.values()
                 if cell.contender.role is Role.PEER and cell.samples]
        ours = self.value_of(self.metric.ours)
        if ours is None or not peers or min(ours, *peers) <= 0:
            return None
        return ours / max(peers) if self.metric.higher_is_better else min(peers) / ours

    def target_met(self) -> bool | None:
        """None when this run lacks a figure that the target needs."""
        metric = self.metric
        if metric.ours not in self.cells or metric.bar is Bar.NONE:
            return None
        ours = self.value_of(metric.ours)
        if ours is None:
            return False
        if metric.bar is Bar.ABSOLUTE:
            return ours <= metric.target
        if metric.bar in (Bar.FLOOR, Bar.SHARE):
            if (floor := self.value_of(metric.floor)) is None:
                return None
            bound = metric.target * floor
            return ours <= bound if metric.bar is Bar.FLOOR else ours >= bound
        advantage = self.advantage()
        return None if advantage is None else advantage >= metric.target

    def is_near_floor(self) -> bool:
        metric = self.metric
        ours, floor = self.value_of(metric.ours), self.value_of(metric.floor)
        return (metric.bar is Bar.BEST_PEER and metric.key.startswith("cpu_ns") and ours is not None
                and floor is not None and ours <= NEAR_FLOOR * floor)

    def verdict(self) -> str:
        if self.target_met() is False and self.is_near_floor():
            return "at the floor"
        return {True: "met", False: "missed", None: "not judged"}[self.target_met()]


def rows_of(trials: list[Trial], contenders: list[Contender]) -> list[Row]:
    rows = []
    for metric in METRICS:
        cells = {}
        for contender in contenders:
            own = [trial for trial in trials
                   if (trial.workload, trial.contender) == (metric.workload, contender.name)]
            if own and (contender.role is Role.PEER
                        or contender.name in (metric.ours, metric.floor)):
                samples = [trial.figures[metric.key] for trial in own if trial.failure is None]
                cells[contender.name] = Cell(contender, samples, len(samples) < len(own))
        # The peers' figures stand in Switchyard's plain row, even where that did not run.
        if metric.ours in cells or (cells and metric.ours == SWITCHYARD):
            rows.append(Row(metric, cells))
    return rows
