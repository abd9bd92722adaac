"""The results as Markdown."""

from contenders import Contender, Role
from processes import Method
from scores import Row
from trial import Trial


def line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def row_line(row: Row, peers: list[Contender]) -> str:
    metric = row.metric
    names = [metric.ours, *(peer.name for peer in peers), metric.floor]
    advantage = row.advantage()
    return line([metric.workload, metric.unit,
                 *(row.cells[name].text() if name in row.cells else "" for name in names),
                 "" if advantage is None else f"{advantage:.2f}×",
                 metric.bar.value.format(metric.target), row.verdict()])


def markdown(rows: list[Row], trials: list[Trial], contenders: list[Contender], method: Method,
             setting: dict[str, str]) -> str:
    peers = [contender for contender in contenders if contender.role is Role.PEER]
    lines = [
        "# Comparison",
        "",
        f"Each figure is the median of the interleaved rounds ({method.rounds}), of "
        f"{method.seconds:g} s after {method.warm_up_seconds:g} s of warm-up, at scale "
        f"{method.scale:g}. The broker has CPU {method.broker_cpu}, and the generator CPU "
        f"{method.generator_cpu}. A ratio above 1 is in Switchyard's favour.",
        "",
        line(["Workload", "Figure", "Switchyard", *(peer.title for peer in peers), "Floor",
              "Ratio to the best peer", "Target", "Verdict"]),
        line(["---"] * 2 + ["---:"] * (len(peers) + 3) + ["---"] * 2),
        *(row_line(row, peers) for row in rows),
    ]
    failures = [f"- {trial.contender}, {trial.workload}, round {trial.round}: {trial.failure}"
                for trial in trials if trial.failure is not None]
    if failures:
        lines += ["", "## Failures", "", *failures]
    lines += ["", "## Machine and versions", "",
              *(f"- {name}: {value}" for name, value in setting.items())]
    return "\n".join(lines) + "\n"
